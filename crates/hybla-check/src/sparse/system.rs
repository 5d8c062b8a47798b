//! A sparse matrix as plain entries, and a check of a solution that depends on no solver.

use hybla::Scalar;
use hybla::sparse::SparseMatrix;

use crate::residual::largest;

pub struct System<T> {
    pub order: usize,
    /// The row, column and value of each entry of both triangles, sorted and with none twice.
    pub entries: Vec<(usize, usize, T)>,
    norm: f64,
}

impl<T: Scalar> System<T> {
    /// Entries in one place are added up.
    pub fn new(order: usize, mut entries: Vec<(usize, usize, T)>) -> Self {
        entries.sort_unstable_by_key(place);
        entries.dedup_by(|later, kept| {
            let is_duplicate = place(later) == place(kept);
            if is_duplicate {
                kept.2 += later.2;
            }
            is_duplicate
        });
        let rows = entries.chunk_by(|one, next| one.0 == next.0);
        let norm = largest(rows.map(|row| row.iter().map(|entry| modulus(&entry.2)).sum()));
        Self { order, entries, norm }
    }

    /// The same for Hybla, in any precision.
    pub fn matrix<U: Scalar>(&self) -> hybla::Result<SparseMatrix<U>> {
        let convert =
            |&(row, col, x): &(_, _, T)| (row, col, U::from_coefficient(x.to_coefficient()));
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
            self.entries.iter().map(convert).collect();
        SparseMatrix::from_triplets(self.order, &rows, &cols, &values)
    }

    /// Whether it equals its transpose, unconjugated.
    pub fn is_symmetric(&self) -> bool {
        self.entries.iter().all(|&(row, col, value)| {
            let mirror = self.entries.binary_search_by_key(&(col, row), place);
            value == mirror.map_or(T::zero(), |index| self.entries[index].2)
        })
    }

    /// b − Ax, and the backward error ‖b − Ax‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞). NaN stays NaN.
    pub fn residual(&self, x: &[T], b: &[T]) -> (Vec<T>, f64) {
        let mut residual = b.to_vec();
        self.entries.iter().for_each(|&(row, col, value)| residual[row] -= value * x[col]);
        let [error, x, b] = [&residual, x, b].map(|vector| largest(vector.iter().map(modulus)));
        (residual, error / (self.norm * x + b))
    }
}

fn place<T>(entry: &(usize, usize, T)) -> (usize, usize) {
    (entry.0, entry.1)
}

fn modulus<T: Scalar>(value: &T) -> f64 {
    T::from_real(value.abs()).to_coefficient().re
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wrong_solution_fails_the_check() {
        let [ones, b, nan] = [1.0, 3.0, f64::NAN].map(|entry| [entry; 8]);
        let grid = crate::sparse::DIFFUSION.system(2);
        assert_eq!(grid.residual(&ones, &b).1, 0.0);
        assert_eq!(grid.residual(&b, &b).1, 6.0 / 30.0);
        assert!(grid.residual(&nan, &b).1.is_nan());
    }
}
