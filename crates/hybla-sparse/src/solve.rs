//! Forward and backward substitution through the fronts.

use hybla_tile::{Block, Diagonal, Scalar, Structure, Triangle};
use ndarray::{Array2, ArrayViewMut2, ShapeBuilder};

use crate::dense::Dense;
use crate::front::{Front, entries, entries_mut, zeros};
use crate::matrix::scaled;
use crate::plan::Symmetry;
use crate::{Factors, Form, Method, Result};

/// A front's columns of L, or of Uᵀ.
struct Columns<'f> {
    triangle: Block<'f>,
    delayed: Block<'f>,
    border: Block<'f>,
    /// The unknowns of the triangle's rows and the delayed ones.
    summed: &'f [u32],
}

impl<T: Scalar> Factors<T> {
    /// One solve with no refinement. B is column-major.
    pub(crate) fn substitute(
        &self,
        form: Form,
        b: &Array2<T>,
        dense: &mut Dense,
    ) -> Result<Array2<T>> {
        // Every other form is the conjugate of a system with A or, for LU, with Aᵀ.
        let is_transposed = self.method == Method::Lu && form != Form::Plain;
        let is_conjugated = form
            == if self.plan.symmetry == Symmetry::Hermitian {
                Form::Transposed
            } else {
                Form::Adjoint
            };
        let mut sides =
            [(&self.plan.row_order, &self.scales.rows), (&self.plan.tree.order, &self.scales.cols)];
        sides.rotate_left(usize::from(is_transposed));
        let convert = |value: T, scale: f64| {
            scaled(if is_conjugated { value.conj() } else { value }, [scale, 1.0])
        };
        let ([(order, scales), (x_order, x_scales)], shape) = (sides, b.dim().into());

        let (mut y, mut x, mut work) = (zeros::<T>(shape)?, zeros::<T>(shape)?, Vec::new());
        for (mut y, b) in y.columns_mut().into_iter().zip(b.columns()) {
            y.iter_mut()
                .zip(order)
                .for_each(|(y, &old)| *y = convert(b[old as usize], scales[old as usize]));
        }
        for index in 0..self.fronts.len() {
            self.forward(index, self.columns(index, is_transposed), &mut y, &mut work, dense)?;
        }
        for index in (0..self.fronts.len()).rev() {
            let solved =
                &self.columns(index, is_transposed).summed[..self.fronts[index].eliminated];
            self.backward(
                index,
                self.columns(index, !is_transposed),
                (solved, &y),
                &mut x,
                &mut work,
                dense,
            )?;
        }
        for (mut result, x) in y.columns_mut().into_iter().zip(x.columns()) {
            x.iter()
                .zip(x_order)
                .for_each(|(&x, &old)| result[old as usize] = convert(x, x_scales[old as usize]));
        }
        Ok(y)
    }

    fn columns(&self, index: usize, of_u: bool) -> Columns<'_> {
        let Front { eliminated, rows, cols, panel, upper, .. } = &self.fronts[index];
        let (pivots, summed, panel) = (*eliminated, rows.len(), Block::of(panel));
        let (source, border, unknowns) = match (of_u, self.method) {
            (true, Method::Lu) => (panel.t(), Block::of(upper).t(), cols),
            (true, _) if self.plan.symmetry == Symmetry::Hermitian => {
                (panel.conj(), panel.conj().part(summed.., ..), cols)
            }
            _ => (panel, panel.part(summed.., ..), rows),
        };
        let has_pivots = self.method == Method::Cholesky || self.method == Method::Lu && of_u;
        let diagonal = if has_pivots { Diagonal::NonUnit } else { Diagonal::Unit };
        Columns {
            triangle: source
                .part(..pivots, ..pivots)
                .with(Structure::Triangular(Triangle::Lower, diagonal)),
            delayed: source.part(pivots..summed, ..pivots),
            border: border.part(.., ..pivots),
            summed: unknowns,
        }
    }

    fn forward(
        &self,
        index: usize,
        l: Columns,
        y: &mut Array2<T>,
        work: &mut Vec<T>,
        dense: &mut Dense,
    ) -> Result {
        let (unknowns, order) = ([l.summed, self.plan.tree.border(index)], y.nrows());
        work.clear();
        for column in entries(y).chunks_exact(order) {
            unknowns
                .iter()
                .for_each(|part| work.extend(part.iter().map(|&row| column[row as usize])));
        }
        with_parts(work, &l, |[solved, delayed, border]| {
            dense.solve(l.triangle, solved)?;
            dense.subtract(l.delayed, solved, delayed)?;
            dense.subtract(l.border, solved, border)
        })?;
        let (height, is_hermitian) =
            (l.summed.len() + l.border.rows(), self.plan.symmetry == Symmetry::Hermitian);
        for (column, values) in
            entries_mut(y).chunks_exact_mut(order).zip(work.chunks_exact_mut(height))
        {
            self.fronts[index].pivots.solve(values, is_hermitian);
            unknowns
                .into_iter()
                .flatten()
                .zip(values)
                .for_each(|(&row, value)| column[row as usize] = *value);
        }
        Ok(())
    }

    /// `rows` are where the forward pass left this front's pivot rows in `y`.
    fn backward(
        &self,
        index: usize,
        u: Columns,
        (rows, y): (&[u32], &Array2<T>),
        x: &mut Array2<T>,
        work: &mut Vec<T>,
        dense: &mut Dense,
    ) -> Result {
        let ((pivots, delayed), order) = (u.summed.split_at(rows.len()), y.nrows());
        work.clear();
        for (y, x) in entries(y).chunks_exact(order).zip(entries(x).chunks_exact(order)) {
            for (unknowns, column) in [(rows, y), (delayed, x), (self.plan.tree.border(index), x)] {
                work.extend(unknowns.iter().map(|&row| column[row as usize]));
            }
        }
        with_parts(work, &u, |[solved, delayed, border]| {
            dense.subtract(u.delayed.t(), delayed, solved)?;
            dense.subtract(u.border.t(), border, solved)?;
            dense.solve(u.triangle.t(), solved)
        })?;
        let height = u.summed.len() + u.border.rows();
        for (column, values) in
            entries_mut(x).chunks_exact_mut(order).zip(work.chunks_exact(height))
        {
            pivots.iter().zip(values).for_each(|(&col, &value)| column[col as usize] = value);
        }
        Ok(())
    }
}

/// Calls `apply` with the rows of `work` that belong to the triangle, the delayed pivots and the border.
fn with_parts<T: Scalar>(
    work: &mut [T],
    factor: &Columns,
    apply: impl FnOnce([Block; 3]) -> Result,
) -> Result {
    let height = factor.summed.len() + factor.border.rows();
    let mut all = ArrayViewMut2::from_shape((height, work.len() / height).f(), work)
        .expect("it holds whole columns");
    let (summed, border) = Block::of_mut(&mut all).split_rows(factor.summed.len());
    let (solved, delayed) = summed.split_rows(factor.triangle.rows());
    apply([solved, delayed, border])
}
