//! B ← αA + βB, which also copies, scales, conjugates, and fills in a structured matrix.

use std::ops::Range;

use super::Team;
use super::team::for_each_range;
use crate::interruption::checkpoint_in;
use crate::{Block, Coefficient, Order, Scalar, Structure};

const SMALLEST_PIECE_ENTRIES: usize = 1 << 15;
/// A source in the other order is walked in bands of this many rows, whose cache lines stay put.
const BAND_ROWS: usize = 64;

pub(super) fn combine<T: Scalar>(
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
    let (alpha, beta) = (T::from_coefficient(alpha), T::from_coefficient(beta));
    let band = if a.order() == Order::ColumnMajor { b.rows() } else { BAND_ROWS };
    for_each_range(team, b.cols(), SMALLEST_PIECE_ENTRIES / b.rows(), |cols| {
        for top in (0..b.rows()).step_by(band) {
            for col in cols.clone() {
                checkpoint_in(&b);
                let stored = b.stored_rows(col);
                combine_in_column(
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

fn combine_in_column<T: Scalar>(
    alpha: T,
    a: Block,
    beta: T,
    b: Block,
    rows: Range<usize>,
    col: usize,
) {
    let (source, target) = (a.entries::<T>(), b.entries_mut::<T>());
    let stored = a.stored_rows(col);
    let is_plain_copy = alpha.is_one() && beta.is_zero() && !a.is_conjugated();
    let has_real_diagonal =
        |x: Block| matches!(x.structure(), Structure::Hermitian(_)) && rows.contains(&col);
    let real = |x: T| T::from_coefficient(x.to_coefficient().re.into());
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
        (0..rows.len()).for_each(|row| unsafe { *to.add(row) += from.add(row).read() });
    } else if is_plain_copy && (is_contiguous || has_columns && is_triangular) {
        let kept = stored.start.max(rows.start)..stored.end.min(rows.end);
        // SAFETY: the rows are inside both blocks and contiguous, and operands do not overlap.
        unsafe {
            if !is_contiguous && !rows.is_empty() {
                target.at(rows.start, col).write_bytes(0, rows.len());
            }
            if !kept.is_empty() {
                let (from, to) = (source.at(kept.start, col), target.at(kept.start, col));
                from.copy_to_nonoverlapping(to, kept.len());
            }
        }
        if rows.contains(&col) && !stored.contains(&col) {
            target.set(col, col, T::one());
        }
    } else {
        let entry = |row: usize| match a.structure() {
            Structure::Hermitian(_) if row == col => real(source.get(row, col)),
            _ if stored.contains(&row) => source.value(row, col),
            Structure::Symmetric(_) => source.value(col, row),
            Structure::Hermitian(_) => source.value(col, row).conj(),
            _ if row == col => T::one(),
            _ => T::zero(),
        };
        rows.clone().for_each(|row| {
            target.set(row, col, term(alpha, || entry(row)) + term(beta, || target.get(row, col)))
        });
    }
    if has_real_diagonal(b) || (is_plain_copy && has_real_diagonal(a)) {
        target.set(col, col, real(target.get(col, col)));
    }
}

/// Factors of 0 and 1 are not multiplied by, so that NaN and infinity stay where they are.
#[inline(always)]
fn term<T: Scalar>(factor: T, value: impl FnOnce() -> T) -> T {
    match factor {
        _ if factor.is_zero() => factor,
        _ if factor.is_one() => value(),
        _ => factor * value(),
    }
}
