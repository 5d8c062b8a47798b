//! A solve with the multifrontal solver.

use std::path::Path;
use std::time::Instant;

use hybla::Scalar;
use hybla::ndarray::Array1;
pub use hybla::sparse::Method;
use hybla::sparse::{Analysis, Options, SparseMatrix};
use hybla_io::{Coordinates, Element, MatrixFile};

use super::default_side;
use super::sparse_summary::SparseSummary;
use crate::failure::{Failure, Result};
use crate::{memory, progress};

const PROGRESS_STEPS: u64 = 1000;
/// B, X, and the residual and correction of a refinement.
const COPIES_OF_B: f64 = 4.0;

/// A must be square. `path` is A's, for messages.
pub fn solve<T: Scalar + Element>(
    method: Method,
    path: &Path,
    a: MatrixFile,
    b: Option<MatrixFile>,
) -> Result<SparseSummary<T>> {
    let blame = |error| blame_file(path, error);
    let (n, sides) = (a.shape().0, b.as_ref().map_or(1, |b| b.shape().1));
    let a = assemble(n, a.into_coordinates::<T>()?, path)?;
    let task = format!("a sparse solve with this {n}x{n} matrix");
    let bytes_of_sides = COPIES_OF_B * n as f64 * sides as f64 * size_of::<T>() as f64;
    memory::require(&task, bytes_of_sides)?;
    let b = match b {
        Some(file) => file.into_dense()?,
        None => default_side(a.multiply(&Array1::<T>::ones(n))?)?,
    };

    let bar = progress::bar(PROGRESS_STEPS);
    let shared_bar = bar.downgrade();
    let options = Options::default().method(method).on_progress(move |done: f64| {
        if let Some(bar) = shared_bar.upgrade() {
            bar.set_position((done * PROGRESS_STEPS as f64) as u64);
        }
    });

    bar.set_message("analysing");
    let started = Instant::now();
    let analysis = Analysis::new(&a, &options).map_err(blame)?;
    let analyse_seconds = started.elapsed().as_secs_f64();
    memory::require(&task, analysis.forecast().peak_bytes as f64 + bytes_of_sides)?;

    bar.set_message("factoring");
    let factors = analysis.factor(&a).map_err(blame)?;

    bar.set_message("solving");
    let solve_started = Instant::now();
    let solution = factors.solve(&b)?;
    Ok(SparseSummary {
        seconds: started.elapsed().as_secs_f64(),
        analyse_seconds,
        solve_seconds: solve_started.elapsed().as_secs_f64(),
        entries: a.entries(),
        method: factors.method(),
        inertia: factors.inertia(),
        report: factors.report().clone(),
        statistics: factors.statistics().clone(),
        backward_error: solution.backward_error,
        refinements: solution.refinements,
        x: solution.x,
    })
}

fn assemble<T: Scalar>(n: usize, entries: Coordinates<T>, path: &Path) -> Result<SparseMatrix<T>> {
    let Coordinates { rows, mut columns, values } = entries;
    // A file of three lines can claim two billion rows, which must not be allocated for.
    if columns.len() < n {
        columns.sort_unstable();
        columns.dedup();
        let filled = columns.iter().enumerate().take_while(|&(index, &column)| index == column);
        return Err(Failure::Numerical(format!(
            "the matrix is structurally singular: column {} has no entry",
            filled.count() + 1
        )));
    }
    SparseMatrix::from_triplets(n, &rows, &columns, &values)
        .map_err(|error| blame_file(path, error))
}

fn blame_file(path: &Path, error: hybla::Error) -> Failure {
    match error {
        hybla::Error::InvalidSparse { .. } | hybla::Error::NonFinite { .. } => {
            Failure::BadInput(format!("{}: {error}", path.display()))
        }
        _ => error.into(),
    }
}
