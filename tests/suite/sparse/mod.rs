//! The sparse solver.

mod device;
mod draws;
mod input;
mod properties;
mod refusals;
mod schur;
mod shapes;

use hybla::num_complex::Complex64;
use hybla::sparse::{Analysis, Factors, Options, SparseMatrix};

use crate::harness::{Matrix, Number, Rig};

fn sparse<T: Number>(dense: &Matrix) -> SparseMatrix<T> {
    let entries = dense.indexed_iter().filter(|(_, value)| **value != Complex64::ZERO);
    from_entries(dense.nrows(), entries.map(|((row, col), &value)| (row, col, T::narrow(value))))
}

fn from_entries<T: Number>(
    order: usize,
    entries: impl IntoIterator<Item = (usize, usize, T)>,
) -> SparseMatrix<T> {
    let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.into_iter().collect();
    SparseMatrix::from_triplets(order, &rows, &cols, &values).unwrap()
}

fn factor<T: Number>(
    rig: &Rig,
    a: &SparseMatrix<T>,
    options: &Options,
) -> hybla::Result<Factors<T>> {
    Analysis::new(a, options)?.factor_on(rig, a)
}

fn largest(matrix: &Matrix) -> f64 {
    assert!(matrix.iter().all(|entry| entry.is_finite()));
    matrix.iter().map(|entry| entry.norm()).fold(0.0, f64::max)
}
