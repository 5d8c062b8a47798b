//! Iterative refinement, and the backward error that every solution must pass.

use hybla_runtime::Engine;
use hybla_tile::{Coefficient, Scalar};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis};

use crate::dense::Dense;
use crate::matrix::epsilon;
use crate::storage::zeros;
use crate::{Error, Factors, Form, Result};

const MOST_REFINEMENTS: usize = 20;
/// Backward errors, in ε: one that cannot be improved on, and the most that counts as a solution.
const PERFECT: f64 = 1.0;
const ACCEPTABLE: f64 = 256.0;

/// A solution.
pub struct Refined<T> {
    /// Its columns.
    pub x: Array2<T>,
    /// The largest ‖b − Ax‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) among them.
    pub backward_error: f64,
    /// The most corrections that any of them was given.
    pub refinements: usize,
}

impl<T: Scalar> Factors<T> {
    /// B must have a row for each unknown. Each column is corrected while that halves its error.
    pub fn solve(&self, engine: &Engine, form: Form, b: ArrayView2<T>) -> Result<Refined<T>> {
        if let Some(((row, col), _)) = b.indexed_iter().find(|(_, entry)| !entry.is_finite()) {
            return Err(Error::NonFinite { operand: "B", row, col });
        }
        let (mut x, mut residuals) = (zeros::<T>(b.dim().into())?, zeros::<T>(b.dim().into())?);
        residuals.assign(&b);
        let (norm, mut dense) = (self.norm(form), Dense::on_cpu(engine));
        let mut errors = vec![if b.is_empty() { 0.0 } else { f64::INFINITY }; b.ncols()];
        let (mut open, mut solves): (Vec<usize>, usize) =
            ((0..b.ncols()).filter(|_| !b.is_empty()).collect(), 0);
        while !open.is_empty() && solves <= MOST_REFINEMENTS {
            let mut candidates =
                self.substitute(form, &residuals.select(Axis(1), &open), &mut dense)?;
            let mut candidates = candidates.columns_mut().into_iter();
            open.retain(|&col| {
                let mut candidate = candidates.next().expect("there is one for each open column");
                candidate += &x.column(col);
                let error = self.residual(
                    form,
                    norm,
                    [candidate.view(), b.column(col)],
                    residuals.column_mut(col),
                );
                let before = errors[col];
                if error < before {
                    errors[col] = error;
                    x.column_mut(col).assign(&candidate);
                }
                error > PERFECT * epsilon::<T>() && error < before / 2.0
            });
            solves += 1;
        }
        let backward_error = errors.into_iter().fold(0.0, f64::max);
        if backward_error > ACCEPTABLE * epsilon::<T>() {
            return Err(Error::Inaccurate(backward_error));
        }
        Ok(Refined { x, backward_error, refinements: solves.saturating_sub(1) })
    }

    fn norm(&self, form: Form) -> f64 {
        let mut sums = vec![0.0; self.matrix.order()];
        self.matrix.for_each(form, |row, _, value| sums[row] += modulus(value.to_coefficient()));
        // Too small a norm only overstates the error, where an infinite one would hide it.
        sums.into_iter().fold(0.0, f64::max).min(f64::MAX)
    }

    /// Fills in b − Ax, and returns the backward error, which is infinite if anything overflowed.
    /// The sums are compensated, or a long row's rounding would hide how good x is.
    fn residual(
        &self,
        form: Form,
        norm: f64,
        [x, b]: [ArrayView1<T>; 2],
        mut residual: ArrayViewMut1<T>,
    ) -> f64 {
        let mut sums: Vec<[Coefficient; 2]> =
            b.iter().map(|b| [b.to_coefficient(), Coefficient::ZERO]).collect();
        self.matrix.for_each(form, |row, col, value| {
            let ([sum, lost], term) =
                (sums[row], -value.to_coefficient() * x[col].to_coefficient());
            let (total, kept) = (sum + term, sum + term - sum);
            sums[row] = [total, lost + (sum - (total - kept)) + (term - kept)];
        });
        residual
            .iter_mut()
            .zip(sums)
            .for_each(|(entry, [sum, lost])| *entry = T::from_coefficient(sum + lost));
        let largest = |vector: ArrayView1<T>| {
            vector
                .iter()
                .map(|entry| {
                    if entry.is_finite() { modulus(entry.to_coefficient()) } else { f64::INFINITY }
                })
                .fold(0.0, f64::max)
        };
        let (size, x_size) = (largest(residual.view()), largest(x));
        match size {
            _ if size.max(x_size).is_infinite() => f64::INFINITY,
            0.0 => 0.0,
            // An overflowed scale would make any residual look small.
            _ => size / (norm * x_size + largest(b)).min(f64::MAX),
        }
    }
}

fn modulus(value: Coefficient) -> f64 {
    if value.im == 0.0 { value.re.abs() } else { value.norm() }
}
