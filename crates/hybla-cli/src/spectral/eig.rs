//! `hybla eig`: Av = λv or Av = λBv, for Hermitian matrices.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use hybla::Triangle::Lower;
use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::{Eigh, EighOptions, Pencil, Scalar};
use hybla_check::SpectralErrors;
use hybla_io::{Element, MatrixFile};
use serde_json::json;

use super::hermitian::lower_triangle;
use super::results::{Output, Results, bound, verify};
use super::subset::{Indices, parse_range};
use crate::failure::{Failure, Result};
use crate::symmetry::Triangle;
use crate::{console, memory, output_path};

/// No conditioning of B excuses an error above this.
const MOST_EXCUSED_ERROR: f64 = 1e-4;

#[derive(clap::Args)]
pub struct Options {
    /// The matrix: a table of numbers, Matrix Market, Harwell/Rutherford-Boeing, .npy, .npz, .mat or tar
    a: PathBuf,
    /// The matrix to take, if A's file holds several
    #[arg(long)]
    name: Option<String>,
    /// Solve Av = λBv with this positive definite B
    #[arg(long)]
    b: Option<PathBuf>,
    /// The matrix to take, if B's file holds several
    #[arg(long, value_name = "NAME", requires = "b")]
    b_name: Option<String>,
    /// Only this triangle of each file counts
    #[arg(long, value_enum)]
    triangle: Option<Triangle>,
    /// Only the eigenvalues at these places; 1:3 are the three smallest, and -3: the three largest
    #[arg(long, value_name = "FIRST:LAST", allow_hyphen_values = true)]
    index: Option<Indices>,
    /// Only the eigenvalues from LOW to HIGH; either may be left out
    #[arg(long, value_name = "LOW:HIGH", allow_hyphen_values = true, value_parser = parse_range)]
    #[arg(conflicts_with = "index")]
    range: Option<RangeInclusive<f64>>,
    /// Write the eigenvectors to this file, one in each column
    #[arg(long, value_name = "V")]
    vectors: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(options: &Options) -> Result {
    let inputs = Vec::from_iter([&options.a].into_iter().chain(&options.b));
    options.output.check(&[("--vectors", &options.vectors)], &inputs)?;
    let is_one_file = options.b.as_ref().is_some_and(|b| output_path::are_same(b, &options.a));
    if is_one_file && options.name == options.b_name {
        return Err(Failure::BadInput(
            "A and B would be the same matrix; choose them with --name and --b-name".into(),
        ));
    }
    let a = super::read(&options.a, options.name.as_deref(), "--name")?;
    let (n, cols) = a.shape();
    if n != cols {
        return Err(Failure::BadInput(format!(
            "{}: eigenvalues need a square matrix, but this one is {n}x{cols}; `hybla svd` takes \
             any shape",
            options.a.display()
        )));
    }
    let b = options.b.as_deref().map(|path| read_b(path, options.b_name.as_deref(), n));
    match b.transpose()? {
        b if a.is_complex() || b.as_ref().is_some_and(MatrixFile::is_complex) => {
            run_as::<Complex64>(options, a, b)
        }
        b => run_as::<f64>(options, a, b),
    }
}

fn read_b(path: &Path, name: Option<&str>, n: usize) -> Result<MatrixFile> {
    let b = super::read(path, name, "--b-name")?;
    match b.shape() {
        shape if shape == (n, n) => Ok(b),
        (rows, cols) => Err(Failure::BadInput(format!(
            "{}: A is {n}x{n}, so B must be too, but it is {rows}x{cols}",
            path.display()
        ))),
    }
}

fn run_as<T: Scalar + Element>(options: &Options, a: MatrixFile, b: Option<MatrixFile>) -> Result {
    let n = a.shape().0;
    let indices = options.index.map(|indices| indices.among(n)).transpose()?;
    // A's invariants check only its whole spectrum. Anything else is checked by its vectors.
    let needs_vectors =
        options.vectors.is_some() || b.is_some() || indices.is_some() || options.range.is_some();
    let most_vectors = needs_vectors.then(|| indices.as_ref().map_or(n, ExactSizeIterator::len));
    check_memory::<T>(&a, b.as_ref(), most_vectors)?;
    let a = lower_triangle::<T>(&options.a, a, options.triangle)?;
    let b = options.b.as_deref().zip(b);
    let b = b.map(|(path, b)| lower_triangle::<T>(path, b, options.triangle)).transpose()?;

    let mut problem = match (indices, options.range.clone()) {
        (Some(indices), _) => EighOptions::new().subset_by_index(indices),
        (_, Some(range)) => EighOptions::new().subset_by_value(range),
        _ if needs_vectors => EighOptions::new(),
        _ => EighOptions::new().values_only(),
    };
    if let Some(b) = &b {
        problem = problem.generalized(b, Pencil::AxBx);
    }
    let Eigh { values, vectors, report, .. } =
        hybla::eigh_with(&a, Lower, problem).map_err(|error| blame_b(options, error))?;

    let (values, b_view) = (values.to_vec(), b.as_ref().map(|b| b.view()));
    let errors = match needs_vectors {
        true => SpectralErrors::of_eigenpairs(a.view(), b_view, &values, vectors.view()),
        false => SpectralErrors::of_eigenvalues(a.view(), &values),
    };
    match &b {
        Some(b) if errors.worst() > bound(n) => verify_with_conditioning(b, &values, errors)?,
        _ => verify(&values, errors, bound(n))?,
    }
    let kind = if b.is_some() { "generalized " } else { "" };
    let words = format!("n = {n}, {}, {} {kind}eigenvalue(s)", T::ELEMENT.name(), values.len());
    let heading = (words, json!({ "n": n, "count": values.len() }));
    let vectors = vec![("vectors", options.vectors.as_deref(), vectors)];
    options.output.deliver(Results { heading, values, vectors, report, errors })
}

fn blame_b(options: &Options, error: hybla::Error) -> Failure {
    match (&options.b, &error) {
        (Some(b), hybla::Error::NotPositiveDefinite { .. }) => {
            Failure::Numerical(format!("{}: {error}", b.display()))
        }
        (Some(_), hybla::Error::NonFinite { .. }) => {
            Failure::Numerical("the eigenvalues overflow; scale A or B".into())
        }
        _ => error.into(),
    }
}

/// The reduction by B's Cholesky factor loses as many digits as B's condition number has.
fn verify_with_conditioning<T: Scalar + Element>(
    b: &Array2<T>,
    values: &[f64],
    errors: SpectralErrors,
) -> Result {
    let rcond = hybla::cholesky(b, Lower)?.rcond()?;
    let cause = format!("B is ill-conditioned (rcond is about {rcond:.1e})");
    let excused = bound(b.nrows()) / rcond;
    verify(values, errors, excused.min(MOST_EXCUSED_ERROR)).map_err(|failure| match failure {
        _ if errors.worst() <= excused => Failure::Numerical(format!("{failure}; {cause}")),
        _ => failure,
    })?;
    console::remark(format_args!(
        "warning: {cause}, so the error is {:.1e}, and small eigenvalues may have few correct digits",
        errors.worst()
    ));
    Ok(())
}

/// The solver takes up to three matrices like A, or two for values alone. B adds its factor and
/// the reduced A.
fn check_memory<T: Scalar>(
    a: &MatrixFile,
    b: Option<&MatrixFile>,
    most_vectors: Option<usize>,
) -> Result {
    let n = a.shape().0;
    let column = n as f64 * size_of::<T>() as f64;
    let columns = most_vectors.map_or(2.0 * n as f64, |count| 3.0 * n as f64 + count as f64);
    let for_b = b.map_or(0.0, |b| memory::to_make_dense::<T>(b) + 2.0 * n as f64 * column);
    memory::require(
        &format!("the dense eigenproblem of this {n}x{n} matrix"),
        memory::to_make_dense::<T>(a) + columns * column + for_b,
    )
}
