//! The Schur complement S = A₂₂ − A₂₁A₁₁⁻¹A₁₂ on the *kept* unknowns.
//!
//! They are the border of the last front, so S is its contribution. A solve leaves them at zero,
//! and so is one with A₁₁.

use std::sync::Arc;

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;
use ndarray::{Array2, ArrayView2};

use crate::analysis::marked;
use crate::bulk::fill_columns;
use crate::front::Contribution;
use crate::interrupt::Lookout;
use crate::refine::require_finite;
use crate::scalar::{magnitude, scale_for_both_sides, scaled};
use crate::scaling::Scales;
use crate::storage::{entries, entries_mut, vector, zeros};
use crate::symmetry::Symmetry;
use crate::{Error, Factors, Form, Matrix, Plan, Refined, Result, headroom};

/// A₁₁ in A's numbering, with the identity in the kept rows and columns.
pub(crate) fn interior<T: Scalar>(a: &Arc<Matrix<T>>, kept: &[u32]) -> Result<Arc<Matrix<T>>> {
    if kept.is_empty() {
        return Ok(Arc::clone(a));
    }
    let is_kept = marks(kept, a.order());
    let is_kept = &is_kept;
    let column = |col: usize| {
        let inside = a.column(col).filter(move |&(row, _)| !is_kept[row] && !is_kept[col]);
        inside.chain(is_kept[col].then_some((col, T::one())))
    };
    let interior = Matrix::of_columns(a.order(), a.stored() + kept.len(), column)?;
    Ok(Arc::new(Matrix { is_symmetric: a.is_symmetric, is_hermitian: a.is_hermitian, ..interior }))
}

/// The kept unknowns, unless one is out of range or comes twice.
pub(crate) fn checked(kept: &[usize], order: usize) -> Result<Vec<u32>> {
    let mut is_taken = vec![false; if kept.is_empty() { 0 } else { order }];
    let check = |&index: &usize| match is_taken.get_mut(index).map(|is| std::mem::replace(is, true))
    {
        Some(false) => Ok(index as u32),
        Some(true) => Err(Error::Invalid(format!("the kept index {index} is listed twice"))),
        None => Err(Error::Invalid(format!(
            "the kept index {index} is outside a matrix of order {order}"
        ))),
    };
    kept.iter().map(check).collect()
}

fn marks(kept: &[u32], order: usize) -> Vec<bool> {
    headroom::require(order);
    marked(order, kept)
}

impl Plan {
    /// Brings the kept rows and columns near 1 too, given the scales of the others. Larger entries
    /// there would delay good pivots, and much smaller ones would underflow in S.
    pub(crate) fn scale_kept<T: Scalar>(&self, a: &Matrix<T>, scales: &mut Scales) -> Result {
        if self.kept().is_empty() {
            return Ok(());
        }
        let is_kept = marks(self.kept(), a.order());
        let mut sizes = [vector::<f64>(a.order())?, vector(a.order())?];
        a.for_each(Form::Plain, |row, col, value| {
            let size = magnitude(value);
            let [in_row, in_col] = match [is_kept[row], is_kept[col]] {
                [false, false] => return,
                [true, true] => [size.sqrt(); 2],
                _ => [size * scales.cols[col], size * scales.rows[row]],
            };
            sizes[0][row] = sizes[0][row].max(in_row);
            sizes[1][col] = sizes[1][col].max(in_col);
        });
        for (scales, sizes) in [&mut scales.rows, &mut scales.cols].into_iter().zip(sizes) {
            for index in self.kept().iter().map(|&index| index as usize) {
                let size = sizes[index].min(f64::MAX);
                let scale = scale_for_both_sides(size).powi(2);
                scales[index] = scale.clamp(f64::MIN_POSITIVE, f64::MIN_POSITIVE.recip());
            }
        }
        Ok(())
    }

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
        let lookout = Lookout::new();
        for (left, (b, x)) in entries_mut(&mut left).chunks_exact_mut(len).zip(columns) {
            lookout.check();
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
