//! Judges from QR's factors whether a matrix's columns are independent to working precision.
//!
//! Rounding errs in each column by a few ε of that column's length, whatever its unit. So the
//! columns of R are scaled to length 1, and its smallest singular value is compared with that error.
//!
//! If the last rows of A are far smaller than the first, so are the errors in R's last rows, and a
//! tiny singular value may be accurate. Before a matrix is refused, its rows are weighed for that.

use hybla_tile::{Block, Coefficient, Element, Norm, Scalar};
use ndarray::{ArrayView2, s};

use super::epsilon;
use crate::allocate::collected;
use crate::{Computation, Factors, Form, MatrixRef, Result};

impl Computation<'_> {
    /// For the QR of a matrix that is not wide. `tolerance` replaces the whole estimate of rounding
    /// errors, so with 0 only an exact zero in R counts. NaN and infinity are left to spread.
    pub fn first_dependent_column<T: Scalar>(
        &mut self,
        qr: MatrixRef,
        tolerance: Option<f64>,
    ) -> Result<Option<usize>> {
        let ([m, n], zero) = (qr.shape(), qr.first_on_diagonal(|pivot: T| pivot.is_zero()));
        let level = tolerance.unwrap_or_else(|| rounding_level(m, T::ELEMENT));
        if zero.is_some() || n == 0 || level <= 0.0 {
            return Ok(zero);
        }
        let lengths = self.column_norms(Norm::Euclidean, qr.part(..n, ..).with(Factors::UPPER))?;
        if !lengths.iter().all(|length| length.is_finite()) {
            return Ok(None);
        }
        let mut is_independent = |cols: usize, weights: Option<&[f64]>| -> Result<bool> {
            Ok(self.smallest_singular_value::<T>(qr, &lengths[..cols], weights)? > level)
        };
        if is_independent(n, None)? {
            return Ok(None);
        }
        let weights =
            if tolerance.is_none() { row_weights(qr.view::<T>(), &lengths)? } else { None };
        if weights.is_some() && is_independent(n, weights.as_deref())? {
            return Ok(None);
        }
        let (mut independent, mut dependent) = (0, n);
        while dependent - independent > 1 {
            let cols = independent.midpoint(dependent);
            match is_independent(cols, weights.as_deref())? {
                true => independent = cols,
                false => dependent = cols,
            }
        }
        Ok(Some(independent))
    }

    /// Of R's leading square, with its columns divided by their lengths and its rows by their
    /// weights. It is an estimate from above by inverse iteration, or NaN if that overflows.
    fn smallest_singular_value<T: Scalar>(
        &mut self,
        qr: MatrixRef,
        lengths: &[f64],
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        const SOLVES: usize = 3;
        let n = lengths.len();
        let r = Factors::R(qr.part(.., ..n));
        let weight = |row: usize| weights.map_or(1.0, |all| all[row]);
        // Halfway between 1 and R's own size, both sides of a solve are in range.
        let [shortest, longest] =
            [f64::min, f64::max].map(|pick| lengths.iter().copied().fold(lengths[0], pick));
        let size = shortest.sqrt().sqrt() * longest.sqrt().sqrt();

        // No pattern of columns is orthogonal to this start.
        let mut x = collected((0..n).map(|i| Coefficient::from(((i + 1) as f64).powi(2).sin())))?;
        let mut growth = 0.0;
        for solve in 0..SOLVES {
            let is_adjoint = solve % 2 == 0;
            let [before, after] = [is_adjoint, !is_adjoint].map(|by_columns| {
                move |i: usize| if by_columns { lengths[i] / size } else { weight(i) * size }
            });
            let length = length_of(x.iter().copied());
            let mut side =
                collected((0..n).map(|i| T::from_coefficient(x[i] / length * before(i))))?;
            let form = if is_adjoint { Form::Adjoint } else { Form::Plain };
            self.solve::<T>(&r, form, Block::of_columns_mut(&mut side, [n, 1]).into())?;
            (0..n).for_each(|i| x[i] = side[i].to_coefficient() * after(i));
            growth = length_of(x.iter().copied());
        }
        Ok(growth.recip())
    }
}

/// About ten times what rounding may leave of a dependent column of length 1.
pub(super) fn rounding_level(rows: usize, element: Element) -> f64 {
    4.0 * (rows as f64).sqrt() * epsilon(element)
}

/// A Euclidean length, whose squares are kept in range by the largest term so far.
#[derive(Clone, Copy, Default)]
struct Length {
    scale: f64,
    squares: f64,
}

impl Length {
    fn add(&mut self, term: Coefficient) {
        for part in [term.re.abs(), term.im.abs()] {
            if part > self.scale {
                *self =
                    Self { scale: part, squares: 1.0 + self.squares * (self.scale / part).powi(2) };
            } else if part != 0.0 {
                self.squares += (part / self.scale).powi(2);
            }
        }
    }

    fn value(self) -> f64 {
        self.scale * self.squares.sqrt()
    }
}

fn length_of(terms: impl Iterator<Item = Coefficient>) -> f64 {
    let mut length = Length::default();
    terms.for_each(|term| length.add(term));
    length.value()
}

/// For each row of the scaled R, the size of its entries and of the terms that have cancelled in
/// it, to which its errors are in proportion. `None` if the rows are all of a size.
///
/// Reflector k carries row k, and what is left of each column, into the rows from i on. It does so
/// in proportion to the length of its vector in those rows.
fn row_weights<T: Scalar>(factors: ArrayView2<T>, lengths: &[f64]) -> Result<Option<Vec<f64>>> {
    const ALIKE: f64 = 0.25;
    let n = factors.ncols();
    let tail_below = |k: usize| {
        let mut tail = Length::default();
        factors.slice(s![n.., k]).iter().for_each(|entry| tail.add(entry.to_coefficient()));
        tail
    };
    if tail_below(0).value() >= ALIKE {
        return Ok(None);
    }
    let mut weights = collected(std::iter::repeat_n(0.0f64, n))?;
    // The length of each scaled column from row k down.
    let mut remainders = collected(std::iter::repeat_n(Length::default(), n))?;
    for k in (0..n).rev() {
        let scaled = |col: usize| factors[[k, col]].to_coefficient() / lengths[col];
        weights[k] = (k..n).map(|col| scaled(col).l1_norm()).fold(0.0, f64::max);
        let (row_size, mut tail) = (weights[k], tail_below(k));
        remainders[k].add(scaled(k));
        for i in (k + 1..n).rev() {
            tail.add(factors[[i, k]].to_coefficient());
            remainders[i].add(scaled(i));
            weights[i] = weights[i].max(tail.value() * row_size.max(remainders[i].value()));
        }
    }
    // What a heavy row has left in row k, that row's own reflector passes on.
    for k in 0..n {
        let mut tail = tail_below(k);
        for i in (k + 1..n).rev() {
            tail.add(factors[[i, k]].to_coefficient());
            weights[i] = weights[i].max(tail.value().min(1.0) * weights[k]);
        }
    }
    Ok(Some(collected(weights.iter().map(|weight| weight.min(1.0)))?))
}
