//! The 7-point operator on a cubic grid, and a check that shares no arithmetic with the solver.

use hybla::Scalar;
use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::sparse::SparseMatrix;

const DIAGONAL: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct Grid {
    side: usize,
    below: f64,
    above: f64,
}

impl Grid {
    pub fn diffusion(side: usize) -> Self {
        Self { side, below: -1.0, above: -1.0 }
    }

    pub fn convection_diffusion(side: usize) -> Self {
        Self { side, below: -1.3, above: -0.7 }
    }

    pub fn unknowns(self) -> usize {
        self.side.pow(3)
    }

    pub fn matrix<T: Scalar>(self) -> hybla::Result<SparseMatrix<T>> {
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = (0..self.unknowns())
            .flat_map(|row| {
                self.row(row).map(move |(col, value)| (row, col, T::from_coefficient(value.into())))
            })
            .collect();
        SparseMatrix::from_triplets(self.unknowns(), &rows, &cols, &values)
    }

    /// ‖Ax − b‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) for one column each, or NaN if x is not finite.
    pub fn backward_error<T: Scalar>(self, x: &Array2<T>, b: &Array2<T>) -> f64 {
        if !x.iter().all(|entry| entry.is_finite()) {
            return f64::NAN;
        }
        let [x, b] = [x, b].map(|column| column.column(0).mapv(T::to_coefficient));
        let largest =
            |of_row: &dyn Fn(usize) -> f64| (0..self.unknowns()).map(of_row).fold(0.0, f64::max);
        let product = |row| self.row(row).map(|(col, value)| x[col] * value).sum::<Complex64>();
        let norm_of_a = largest(&|row| self.row(row).map(|(_, value)| value.abs()).sum());
        largest(&|row| (product(row) - b[row]).norm())
            / (norm_of_a * largest(&|row| x[row].norm()) + largest(&|row| b[row].norm()))
    }

    /// Columns and values.
    fn row(self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let Self { side, below, above } = self;
        let neighbours = [1, side, side * side].into_iter().flat_map(move |stride| {
            let position = row / stride % side;
            [
                (position > 0).then(|| (row - stride, below)),
                (position + 1 < side).then(|| (row + stride, above)),
            ]
        });
        neighbours.flatten().chain([(row, DIAGONAL)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_coupled_to_its_neighbours_inside_the_grid() {
        let row = |row| Grid::convection_diffusion(3).row(row).collect::<Vec<_>>();
        assert_eq!(row(2), [(1, -1.3), (5, -0.7), (11, -0.7), (2, 6.0)]);
        assert_eq!(row(13).len(), 7);
    }

    #[test]
    fn a_wrong_solution_fails_the_check() {
        let [ones, b, nan] = [1.0, 3.0, f64::NAN].map(|entry| Array2::from_elem((8, 1), entry));
        let grid = Grid::diffusion(2);
        assert_eq!(grid.backward_error(&ones, &b), 0.0);
        assert_eq!(grid.backward_error(&b, &b), 6.0 / 30.0);
        assert!(grid.backward_error(&nan, &b).is_nan());
    }
}
