//! A sparse operator that is known row by row, and a check that shares no arithmetic with the solver.

use hybla::Scalar;
use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::sparse::SparseMatrix;

pub trait Stencil {
    fn unknowns(&self) -> usize;

    /// Columns and values.
    fn row(&self, row: usize) -> Vec<(usize, f64)>;

    /// The positive, negative and zero eigenvalues of a symmetric operator.
    fn inertia(&self) -> Option<[usize; 3]>;
}

impl dyn Stencil {
    pub fn matrix<T: Scalar>(&self) -> hybla::Result<SparseMatrix<T>> {
        let (mut starts, mut cols, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..self.unknowns() {
            for (col, value) in self.row(row) {
                cols.push(col);
                values.push(T::from_coefficient(value.into()));
            }
            starts.push(cols.len());
        }
        SparseMatrix::from_csr(self.unknowns(), &starts, &cols, &values)
    }

    /// ‖Ax − b‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) for one column each, or NaN if x is not finite.
    pub fn backward_error<T: Scalar>(&self, x: &Array2<T>, b: &Array2<T>) -> f64 {
        if !x.iter().all(|entry| entry.is_finite()) {
            return f64::NAN;
        }
        let [x, b] = [x, b].map(|column| column.column(0).mapv(T::to_coefficient));
        let (mut residual, mut norm_of_a) = (0.0, 0.0);
        for row in 0..self.unknowns() {
            let entries = self.row(row);
            let product: Complex64 = entries.iter().map(|&(col, value)| x[col] * value).sum();
            residual = (product - b[row]).norm().max(residual);
            norm_of_a = entries.iter().map(|(_, value)| value.abs()).sum::<f64>().max(norm_of_a);
        }
        let [norm_of_x, norm_of_b] =
            [x, b].map(|column| column.fold(0.0, |most, entry| entry.norm().max(most)));
        residual / (norm_of_a * norm_of_x + norm_of_b)
    }
}

#[cfg(test)]
mod tests {
    use super::super::grid::Grid;
    use super::*;

    #[test]
    fn a_wrong_solution_fails_the_check() {
        let [ones, b, nan] = [1.0, 3.0, f64::NAN].map(|entry| Array2::from_elem((8, 1), entry));
        let grid: &dyn Stencil = &Grid::diffusion(2);
        assert_eq!(grid.backward_error(&ones, &b), 0.0);
        assert_eq!(grid.backward_error(&b, &b), 6.0 / 30.0);
        assert!(grid.backward_error(&nan, &b).is_nan());
    }
}
