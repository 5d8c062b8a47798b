//! The Schur complement S = A₂₂ − A₂₁A₁₁⁻¹A₁₂ on the *kept* unknowns.
//!
//! They are the border of the last front, so S is its contribution. A solve leaves them at zero,
//! and so is one with A₁₁.

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;
use ndarray::{Array2, ArrayView2};

use super::Factors;
use super::refine::{Refined, require_finite};
use crate::Result;
use crate::analysis::{Plan, Scales, Symmetry};
use crate::factorization::Contribution;
use crate::matrix::Form;
use crate::support::{CancelCheck, entries, entries_mut, fill_columns, scaled, zeros};

impl Plan {
    /// S, from the contribution of the last front if any unknowns are kept.
    pub(crate) fn complement<T: Scalar>(
        &self,
        last: Option<Contribution<T>>,
        scales: &Scales,
    ) -> Result<Array2<T>> {
        let (kept, len) = (self.kept(), self.kept().len());
        let (mut complement, values) =
            (zeros([len; 2])?, last.as_ref().map_or(&[][..], |last| &last.values));
        fill_columns(&mut complement, |row, col| {
            let value = match self.symmetry {
                Symmetry::Hermitian if row == col => T::from_real(values[col * len + row].re()),
                Symmetry::Hermitian if row < col => values[row * len + col].conj(),
                Symmetry::ComplexSymmetric if row < col => values[row * len + col],
                _ => values[col * len + row],
            };
            let both = [scales.rows[kept[row] as usize], scales.cols[kept[col] as usize]];
            scaled(value, both.map(f64::recip))
        });
        require_finite("the Schur complement", complement.view()).map(|()| complement)
    }
}

impl<T: Scalar> Factors<T> {
    /// B₂ − A₂₁A₁₁⁻¹B₁, for a column-major B with a row for each unknown.
    pub fn reduce(&self, engine: &Engine, b: ArrayView2<T>) -> Result<(Array2<T>, Usage)> {
        require_finite("B", b)?;
        let (kept, mut b1) = (self.plan.kept(), zeros(b.dim().into())?);
        fill_columns(&mut b1, |row, col| b[[row, col]]);
        let (Refined { x, .. }, usage) = self.solve_rest(engine, Form::Plain, b1)?;
        let (left, mut reduced) = (self.less_product(b, &x)?, zeros([kept.len(), b.ncols()])?);
        fill_columns(&mut reduced, |row, col| left[[kept[row] as usize, col]]);
        require_finite("the reduced right-hand side", reduced.view()).map(|()| (reduced, usage))
    }

    /// All unknowns from the kept ones, with X₁ = A₁₁⁻¹(B₁ − A₁₂X₂). Both are column-major.
    pub fn expand(
        &self,
        engine: &Engine,
        b: ArrayView2<T>,
        x2: ArrayView2<T>,
    ) -> Result<(Refined<T>, Usage)> {
        require_finite("B", b)?;
        require_finite("X", x2)?;
        let put_kept = |x: &mut Array2<T>| {
            let rows = self.plan.kept().iter().zip(x2.rows());
            rows.for_each(|(&row, values)| x.row_mut(row as usize).assign(&values));
        };
        let mut known = zeros(b.dim().into())?;
        put_kept(&mut known);
        let (mut solution, usage) =
            self.solve_rest(engine, Form::Plain, self.less_product(b, &known)?)?;
        put_kept(&mut solution.x);
        Ok((solution, usage))
    }

    /// B − AX, with all of A.
    fn less_product(&self, b: ArrayView2<T>, x: &Array2<T>) -> Result<Array2<T>> {
        let (mut left, len) = (zeros(b.dim().into())?, b.nrows().max(1));
        let columns = entries(&b).chunks_exact(len).zip(entries(x).chunks_exact(len));
        let cancel = CancelCheck::new();
        for (left, (b, x)) in entries_mut(&mut left).chunks_exact_mut(len).zip(columns) {
            cancel.check();
            self.plan.bands.fold_residuals(
                (&self.whole, Form::Plain),
                |col| x[col].to_coefficient(),
                |row| b[row].to_coefficient(),
                left,
                |_, residual, _| T::from_coefficient(residual),
            );
        }
        Ok(left)
    }
}
