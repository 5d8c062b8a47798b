//! The Schur complement S = A₂₂ − A₂₁A₁₁⁻¹A₁₂ on the *kept* unknowns.
//!
//! They are the border of the last front, so S is its contribution. A solve leaves them at zero,
//! and so is one with A₁₁.

use hybla_tile::Scalar;
use ndarray::{Array2, ArrayView2};

use super::Factors;
use super::refine::{Refined, require_finite};
use crate::Result;
use crate::analysis::Symmetry;
use crate::factorization::{Context, Input, Numeric};
use crate::matrix::Op;
use crate::support::{CancelCheck, entries, entries_mut, from_fn, scaled, zeros};

/// S, from the contribution of the last front if any unknowns are kept.
pub(super) fn complement<T: Scalar>(numeric: &mut Numeric<T>) -> Result<Array2<T>> {
    let (last, Input { analysis, scales, .. }) = (numeric.schur.take(), &numeric.input);
    let (kept, len) = (analysis.kept(), analysis.kept().len());
    let values = last.as_ref().map_or(&[][..], |last| &last.values);
    let complement = from_fn([len; 2], |row, col| {
        let value = match analysis.symmetry {
            Symmetry::Hermitian if row == col => T::from_real(values[col * len + row].re()),
            Symmetry::Hermitian if row < col => values[row * len + col].conj(),
            Symmetry::ComplexSymmetric if row < col => values[row * len + col],
            _ => values[col * len + row],
        };
        let both = [scales.rows[kept[row] as usize], scales.cols[kept[col] as usize]];
        scaled(value, both.map(f64::recip))
    })?;
    require_finite("the Schur complement", complement.view()).map(|()| complement)
}

impl<T: Scalar> Factors<T> {
    /// B₂ − A₂₁A₁₁⁻¹B₁, for a column-major B with a row for each unknown.
    pub(crate) fn reduce(&self, context: &mut Context, b: ArrayView2<T>) -> Result<Array2<T>> {
        require_finite("B", b)?;
        let (kept, b1) = (self.analysis.kept(), from_fn(b.dim().into(), |row, col| b[[row, col]])?);
        let left = self.less_product(b, &self.solve_rest(context, Op::Plain, b1)?.x)?;
        let reduced = from_fn([kept.len(), b.ncols()], |row, col| left[[kept[row] as usize, col]])?;
        require_finite("the reduced right-hand side", reduced.view()).map(|()| reduced)
    }

    /// All unknowns from the kept ones, with X₁ = A₁₁⁻¹(B₁ − A₁₂X₂). Both are column-major.
    pub(crate) fn expand(
        &self,
        context: &mut Context,
        b: ArrayView2<T>,
        x2: ArrayView2<T>,
    ) -> Result<Refined<T>> {
        require_finite("B", b)?;
        require_finite("X", x2)?;
        let put_kept = |x: &mut Array2<T>| {
            let rows = self.analysis.kept().iter().zip(x2.rows());
            rows.for_each(|(&row, values)| x.row_mut(row as usize).assign(&values));
        };
        let mut known = zeros(b.dim().into())?;
        put_kept(&mut known);
        let mut solution = self.solve_rest(context, Op::Plain, self.less_product(b, &known)?)?;
        put_kept(&mut solution.x);
        Ok(solution)
    }

    /// B − AX, with all of A.
    fn less_product(&self, b: ArrayView2<T>, x: &Array2<T>) -> Result<Array2<T>> {
        let (mut left, len) = (zeros(b.dim().into())?, b.nrows().max(1));
        let columns = entries(&b).chunks_exact(len).zip(entries(x).chunks_exact(len));
        let cancel = CancelCheck::new();
        for (left, (b, x)) in entries_mut(&mut left).chunks_exact_mut(len).zip(columns) {
            cancel.check();
            self.analysis.bands.fold_residuals(
                (&self.whole, Op::Plain),
                |col| x[col].to_coefficient(),
                |row| b[row].to_coefficient(),
                left,
                |_, residual, _| T::from_coefficient(residual),
            );
        }
        Ok(left)
    }
}
