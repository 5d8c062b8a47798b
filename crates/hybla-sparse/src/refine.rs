//! Iterative refinement, and the check that every solution must pass.

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;
use ndarray::{Array2, ArrayView2};

use crate::backward_error::{Errors, Row};
use crate::bulk::{all, largest, update};
use crate::dense::Dense;
use crate::scalar::{epsilon, exponent_of, magnitude, power_of_two, scaled, smallest_normal};
use crate::storage::{entries, entries_mut, vector};
use crate::{Error, Factors, Form, Result, headroom};

const MOST_REFINEMENTS: usize = 20;
/// Backward errors, in ε: one that is not worth improving, and the most that counts as a solution.
const PERFECT: f64 = 2.0;
pub(crate) const ACCEPTABLE: f64 = 256.0;

/// A solution.
pub struct Refined<T> {
    /// Its columns.
    pub x: Array2<T>,
    /// The largest ‖b − Ax‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) among them.
    pub backward_error: f64,
    /// The largest [componentwise backward error](crate::backward_error) among them.
    pub componentwise_error: f64,
    /// The most corrections that any of them was given.
    pub refinements: usize,
}

impl<T: Scalar> Factors<T> {
    /// B must be column-major, with a row for each unknown.
    pub fn solve(
        &self,
        engine: &Engine,
        form: Form,
        b: ArrayView2<T>,
    ) -> Result<(Refined<T>, Usage)> {
        require_finite("B", b)?;
        match self.dependent.is_empty() {
            true => self.refine(engine, form, b),
            false => self.solve_singular(engine, form, b),
        }
    }

    /// x ← A⁻¹x for one form of A, with no refinement and no check.
    pub fn apply_inverse(&self, engine: &Engine, form: Form, x: &mut [T]) -> Result<Usage> {
        let ([equations, unknowns], mut dense) = (self.scales.of(form), Dense::on_cpu(engine));
        let weight = weight_for(x, equations);
        update(x, |row, entry| *entry = scaled(*entry, [weight, equations[row]]));
        let solved = self.numeric.substitute(engine, form, x, 1, &mut dense)?;
        let solved = entries(&solved);
        update(x, |row, entry| *entry = scaled(solved[row], [unknowns[row], weight.recip()]));
        Ok(dense.usage)
    }

    pub(crate) fn refine(
        &self,
        engine: &Engine,
        form: Form,
        b: ArrayView2<T>,
    ) -> Result<(Refined<T>, Usage)> {
        let ((len, sides), b, mut dense) = (b.dim(), entries(&b), Dense::on_cpu(engine));
        let ([equations, unknowns], column) =
            (self.scales.of(form), |col: usize| col * len..(col + 1) * len);
        headroom::require(48 * sides);
        let weights = Vec::from_iter((0..sides).map(|col| weight_for(&b[column(col)], equations)));
        // The scaled residuals of the open columns, with no gaps.
        let (mut residuals, mut open) = (vector(b.len())?, Vec::from_iter(0..sides));
        for (col, &weight) in weights.iter().enumerate() {
            let b = &b[column(col)];
            update(&mut residuals[column(col)], |row, entry| {
                *entry = scaled(b[row], [weight, equations[row]]);
            });
        }
        let mut x = self.numeric.substitute(engine, form, &residuals, sides, &mut dense)?;
        let (mut errors, mut rows) = (vec![Errors::UNKNOWN; sides], Row::list(len)?);
        let (mut corrections, mut refinements) = (None, 0);
        loop {
            for (slot, col) in std::mem::take(&mut open).into_iter().enumerate() {
                dense.lookout.check();
                let (best, weight) = (&mut entries_mut(&mut x)[column(col)], weights[col]);
                let unscaled = |row: usize, entry| scaled(entry, [unknowns[row], weight.recip()]);
                let candidate = corrections.as_mut().map(|corrections| {
                    let candidate = &mut entries_mut::<T>(corrections)[column(slot)];
                    update(candidate, |row, entry| *entry = best[row] + unscaled(row, *entry));
                    &*candidate
                });
                if candidate.is_none() {
                    update(best, |row, entry| *entry = unscaled(row, *entry));
                }
                let vectors = [candidate.unwrap_or(best), &b[column(col)]];
                let (old, new) = (errors[col], self.measure((form, weight), vectors, &mut rows)?);
                if !new.replaces::<T>(old) {
                    continue;
                }
                errors[col] = new;
                candidate.inspect(|better| update(best, |row, entry| *entry = better[row]));
                if new.is_worth_refining::<T>(old) {
                    // Correcting the rows that are as good as they can be would only bring fresh
                    // rounding errors into those whose terms are tiny.
                    let is_done = |row: &Row<T>| {
                        refinements > 0 && f64::from(row.strict_error) <= epsilon::<T>()
                    };
                    update(&mut residuals[column(open.len())], |row, entry| {
                        *entry = if is_done(&rows[row]) { T::zero() } else { rows[row].residual };
                    });
                    open.push(col);
                }
            }
            if open.is_empty() || refinements == MOST_REFINEMENTS {
                break;
            }
            let residuals = &residuals[..open.len() * len];
            corrections =
                Some(self.numeric.substitute(engine, form, residuals, open.len(), &mut dense)?);
            refinements += 1;
        }
        let worst = |measure: fn(&Errors) -> f64| errors.iter().map(measure).fold(0.0, f64::max);
        let (backward_error, componentwise_error) =
            (worst(|errors| errors.normwise), worst(|errors| errors.componentwise));
        match backward_error.max(componentwise_error) {
            error if error > ACCEPTABLE * epsilon::<T>() => Err(Error::Inaccurate(error)),
            _ => Ok((Refined { x, backward_error, componentwise_error, refinements }, dense.usage)),
        }
    }
}

impl Errors {
    /// Until a solution is acceptable, its errors need not fall with each step: a row that holds
    /// only rounding errors stays near 1 while they shrink.
    fn replaces<T: Scalar>(self, old: Self) -> bool {
        let bound = old.componentwise.max(PERFECT * epsilon::<T>());
        self.componentwise.is_finite()
            && (self.componentwise <= bound || bound > ACCEPTABLE * epsilon::<T>())
    }

    fn is_worth_refining<T: Scalar>(self, old: Self) -> bool {
        let is_falling = |new: f64, old: f64| new > PERFECT * epsilon::<T>() && new < old / 2.0;
        is_falling(self.strict, old.strict)
            || is_falling(self.componentwise, old.componentwise)
            || self.componentwise > ACCEPTABLE * epsilon::<T>()
    }
}

/// A power of two that keeps a scaled right-hand side and its corrections clear of underflow and
/// overflow. It is 1 for any ordinary one.
pub(crate) fn weight_for<T: Scalar>(b: &[T], scales: &[f64]) -> f64 {
    let size = largest(b.len(), |row| magnitude(b[row]) * scales[row]);
    let range = -exponent_of(smallest_normal::<T>());
    let exponent = exponent_of(size);
    let shift = exponent.clamp(-range / 4, range * 3 / 4) - exponent;
    power_of_two(if size == 0.0 { 0 } else { shift })
}

pub(crate) fn require_finite<T: Scalar>(operand: &'static str, matrix: ArrayView2<T>) -> Result {
    let (len, entries) = (matrix.nrows(), entries(&matrix));
    if all(entries.len(), entries.len(), |index| entries[index].is_finite()) {
        return Ok(());
    }
    let index = entries.iter().take_while(|entry| entry.is_finite()).count();
    Err(Error::NonFinite { operand, row: index % len, col: index / len })
}
