//! B ← αA + βB, which also copies, scales, conjugates, converts, and fills in a structured matrix.

use std::ops::Range;

use num_complex::{Complex32, Complex64};

use super::pack::copy;
use super::scratch::{Scratch, padded_pitch};
use super::simd::with_vectors;
use super::team::for_each_range;
use super::{Alone, CpuKernels, Outcome, Team};
use crate::interruption::checkpoint_in;
use crate::scalar::with_scalar;
use crate::{Block, Coefficient, Element, ElementwiseKernels, Order, Scalar, Structure, spans};

const SMALLEST_PIECE_ENTRIES: usize = 1 << 15;
/// A source in the other order is walked in bands of this many rows, whose cache lines stay put.
const BAND_ROWS: usize = 64;
/// A source in the other order and precision is converted in squares of this order, which fit L2.
const SQUARE: usize = 256;

impl ElementwiseKernels for CpuKernels<'_> {
    fn combine(&mut self, alpha: Coefficient, a: Block, beta: Coefficient, b: Block) -> Outcome {
        assert_eq!((a.rows(), a.cols()), (b.rows(), b.cols()));
        assert!(a.starts_on_diagonal() && b.starts_on_diagonal());
        let convert = match (a.element(), b.element()) {
            (Element::F64, Element::F32) => combine_from::<f64, f32>,
            (Element::F32, Element::F64) => combine_from::<f32, f64>,
            (Element::C64, Element::C32) => combine_from::<Complex64, Complex32>,
            (Element::C32, Element::C64) => combine_from::<Complex32, Complex64>,
            (_, same) => {
                with_scalar!(same, combine(self.team, alpha, a, beta, b));
                return Ok(());
            }
        };
        convert(self.team, alpha, a, beta, b);
        Ok(())
    }
}

pub(super) fn combine<T: Scalar>(
    team: &dyn Team,
    alpha: Coefficient,
    a: Block,
    beta: Coefficient,
    b: Block,
) {
    combine_from::<T, T>(team, alpha, a, beta, b);
}

fn combine_from<S: Scalar, T: Scalar>(
    team: &dyn Team,
    alpha: Coefficient,
    a: Block,
    beta: Coefficient,
    b: Block,
) {
    if b.is_empty() {
        return;
    }
    let (a, b) = if b.order() == Order::ColumnMajor { (a, b) } else { (a.t(), b.t()) };
    let is_large = b.rows() * b.cols() > SQUARE * SQUARE;
    let is_general = [a, b].iter().all(|x| x.structure() == Structure::General);
    if is_large && is_general && S::ELEMENT != T::ELEMENT {
        return convert_in_parts::<S, T>(team, alpha, a, beta, b);
    }
    let (alpha, beta) = (T::from_coefficient(alpha), T::from_coefficient(beta));
    let band = if a.order() == Order::ColumnMajor { b.rows() } else { BAND_ROWS };
    for_each_range(team, b.cols(), SMALLEST_PIECE_ENTRIES / b.rows(), |cols| {
        for top in (0..b.rows()).step_by(band) {
            for col in cols.clone() {
                checkpoint_in(&b);
                let stored = b.stored_rows(col);
                combine_in_column::<S, T>(
                    alpha,
                    a,
                    beta,
                    b,
                    stored.start.max(top)..stored.end.min(top + band),
                    col,
                );
            }
        }
    });
}

/// For large general blocks, which are cut both ways so that any shape keeps the team busy.
fn convert_in_parts<S: Scalar, T: Scalar>(
    team: &dyn Team,
    alpha: Coefficient,
    a: Block,
    beta: Coefficient,
    b: Block,
) {
    let is_turned = a.order() != b.order() && alpha != Coefficient::ZERO;
    let height = b.rows().min(if is_turned { SQUARE } else { SQUARE * SQUARE });
    let width = if is_turned { SQUARE } else { SQUARE * SQUARE / height };
    let is_tall = b.rows() / height > b.cols() / width;
    for_each_range(team, if is_tall { b.rows() } else { b.cols() }, SQUARE, |range| {
        let share = |x| Block::part(x, range.clone(), ..);
        let [a, b] = [a, b].map(|x| if is_tall { share(x) } else { share(x.t()).t() });
        let pitch = padded_pitch::<T>(SQUARE);
        let scratch = is_turned.then(|| Scratch::new::<T>(pitch * SQUARE));
        for cols in spans(b.cols(), width) {
            for rows in spans(b.rows(), height) {
                let [a, b] = [a, b].map(|x| x.part(rows.clone(), cols.clone()));
                let Some(scratch) = &scratch else {
                    combine_from::<S, T>(&Alone, alpha, a, beta, b);
                    continue;
                };
                let square = scratch.block(T::ELEMENT, [a.cols(), a.rows()], pitch).t();
                combine_from::<S, T>(&Alone, Coefficient::ONE, a, Coefficient::ZERO, square);
                match (alpha, beta) {
                    (Coefficient::ONE, Coefficient::ZERO) => {
                        with_vectors!(T::ELEMENT, copy(&square, &b))
                    }
                    _ => combine::<T>(&Alone, alpha, square, beta, b),
                }
            }
        }
    });
}

fn combine_in_column<S: Scalar, T: Scalar>(
    alpha: T,
    a: Block,
    beta: T,
    b: Block,
    rows: Range<usize>,
    col: usize,
) {
    let (source, target) = (a.entries::<S>(), b.entries_mut::<T>());
    let stored = a.stored_rows(col);
    let is_plain_copy = alpha.is_one() && beta.is_zero() && !a.is_conjugated();
    let has_real_diagonal =
        |x: Block| matches!(x.structure(), Structure::Hermitian(_)) && rows.contains(&col);
    let (real, convert) =
        (|x: T| T::from_real(x.re()), |x: S| T::from_coefficient(x.to_coefficient()));
    if !beta.is_zero() && has_real_diagonal(b) {
        target.set(col, col, real(target.get(col, col)));
    }

    let has_columns = a.row_stride() == 1 && b.row_stride() == 1;
    let is_contiguous = has_columns && stored.start <= rows.start && rows.end <= stored.end;
    let is_triangular = matches!(a.structure(), Structure::Triangular(..));
    let is_plain_sum = alpha.is_one()
        && beta.is_one()
        && a.structure() == Structure::General
        && !a.is_conjugated();
    if is_contiguous && is_plain_sum {
        let (from, to) = (source.at(rows.start, col), target.at(rows.start, col));
        // SAFETY: the rows are inside both blocks and contiguous.
        (0..rows.len()).for_each(|row| unsafe { *to.add(row) += convert(from.add(row).read()) });
    } else if is_plain_copy && (is_contiguous || has_columns && is_triangular) {
        let kept = stored.start.max(rows.start)..stored.end.min(rows.end);
        // SAFETY: the rows are inside both blocks and contiguous, and operands do not overlap.
        unsafe {
            if !is_contiguous && !rows.is_empty() {
                target.at(rows.start, col).write_bytes(0, rows.len());
            }
            if !kept.is_empty() {
                let (from, to) = (source.at(kept.start, col), target.at(kept.start, col));
                if S::ELEMENT == T::ELEMENT {
                    from.copy_to_nonoverlapping(to.cast(), kept.len());
                } else {
                    (0..kept.len()).for_each(|row| *to.add(row) = convert(from.add(row).read()));
                }
            }
        }
        if rows.contains(&col) && !stored.contains(&col) {
            target.set(col, col, T::one());
        }
    } else if is_plain_copy && a.structure() == Structure::General {
        // SAFETY: the rows are inside both blocks.
        (rows.clone())
            .for_each(|row| unsafe { *target.at(row, col) = convert(*source.at(row, col)) });
    } else {
        let entry = |row| convert(source.implied(row, col));
        rows.clone().for_each(|row| {
            // Adding a zero for an absent term would lose the sign of a zero.
            let sum = match (term(alpha, || entry(row)), term(beta, || target.get(row, col))) {
                (Some(x), Some(y)) => x + y,
                (x, y) => x.or(y).unwrap_or(T::zero()),
            };
            target.set(row, col, sum)
        });
    }
    if has_real_diagonal(b) || (is_plain_copy && has_real_diagonal(a)) {
        target.set(col, col, real(target.get(col, col)));
    }
}

/// Factors of 0 and ±1 are not multiplied by, so that NaN and infinity stay where they are.
#[inline(always)]
fn term<T: Scalar>(factor: T, value: impl FnOnce() -> T) -> Option<T> {
    match factor {
        _ if factor.is_zero() => None,
        _ if factor.is_one() => Some(value()),
        _ if T::ELEMENT.is_complex() && factor == -T::one() => Some(-value()),
        _ => Some(factor * value()),
    }
}
