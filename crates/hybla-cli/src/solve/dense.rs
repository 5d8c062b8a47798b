//! A solve with A held as a dense matrix.

use std::path::Path;

use hybla::ndarray::{Array1, Array2, Axis};
use hybla::{Matrix, Scalar};
use hybla_io::{Element, MatrixFile};

use super::method::Method;
use super::sparse::System;
use super::summary::{self, Summary};
use super::{default_side, verify};
use crate::failure::Result;
use crate::{console, memory};

pub enum Outcome<T> {
    Solved(Summary<T>),
    /// For the solver that scales its matrix, and has stricter pivoting to fall back on.
    ForSparseSolver(System<T>),
}

/// `path` is A's, for messages.
pub fn solve<T: Scalar + Element>(
    method: Method,
    path: &Path,
    a: MatrixFile,
    b: Option<MatrixFile>,
) -> Result<Outcome<T>> {
    check_memory::<T>(&a, b.as_ref())?;
    let a = a.into_dense::<T>()?;
    let b = match b {
        Some(file) => file.into_dense()?,
        None => default_side(row_sums(&a)?)?,
    };

    let solution = method.solve(path, &a, &b)?;
    if solution.componentwise_error.is_some_and(|error| error > verify::bound(&a)) {
        drop(solution);
        return System::of_arrays(&a, b).map(Outcome::ForSparseSolver);
    }
    let is_fit = a.nrows() > a.ncols() || solution.rank.is_some();
    let accuracy = verify::verify(&a, &solution.x, &b, is_fit)?;
    let most = a.nrows().min(a.ncols());
    if let Some(rank) = solution.rank.filter(|&rank| rank < most) {
        console::remark(format_args!(
            "warning: A has rank {rank} and not {most}, so of the best fits this is the one of least norm"
        ));
    }
    Ok(Outcome::Solved(summary::of_dense(
        (!a.is_square()).then_some(a.nrows()),
        solution,
        accuracy,
    )))
}

/// Unlike `sum_axis`, this fails without an abort if its memory is refused.
fn row_sums<T: Scalar>(a: &Array2<T>) -> Result<Array1<T>> {
    let mut sums = Matrix::zeros(a.nrows(), 1)?.into_array()?.index_axis_move(Axis(1), 0);
    if a.is_standard_layout() {
        sums.iter_mut().zip(a.rows()).for_each(|(sum, row)| *sum = row.sum());
    } else {
        a.columns().into_iter().for_each(|column| sums.zip_mut_with(&column, |sum, &x| *sum += x));
    }
    Ok(sums)
}

/// Each operand is held twice: as it was read, for the check, and as factors or solution.
/// A rectangular A also needs a copy of R, and a wide one a solution that is longer than B.
fn check_memory<T: Scalar>(a: &MatrixFile, b: Option<&MatrixFile>) -> Result {
    let bytes_to_come =
        |file: &MatrixFile| memory::to_make_dense::<T>(file) + memory::of_dense::<T>(file.shape());
    let ((rows, cols), sides) = (a.shape(), b.map_or(1, |b| b.shape().1));
    let r_entries = if rows == cols { 0.0 } else { (rows.min(cols) as f64).powi(2) };
    let default_entries = if b.is_none() { 2.0 * rows as f64 } else { 0.0 };
    // A residual, a candidate for X, and its moduli.
    let refinement_entries = if rows == cols { 3.0 * rows as f64 * sides as f64 } else { 0.0 };
    let more_entries = r_entries
        + default_entries
        + refinement_entries
        + cols.saturating_sub(rows) as f64 * sides as f64;
    memory::require(
        &format!("a dense solve with this {rows}x{cols} matrix"),
        bytes_to_come(a) + b.map_or(0.0, bytes_to_come) + more_entries * size_of::<T>() as f64,
    )
}
