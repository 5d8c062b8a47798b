//! `hybla solve`: AX = B from files.

mod least_squares;
mod method;
mod summary;
mod verify;

use std::path::{Path, PathBuf};

use hybla::ndarray::{Array2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Runtime, Scalar};
use hybla_io::{Element, MatrixFile};

use self::method::Method;
use self::summary::Summary;
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::{memory, output_path};

#[derive(clap::Args)]
pub struct Options {
    /// The matrix: Matrix Market, Harwell/Rutherford-Boeing or .npy, plain or gzipped
    a: PathBuf,
    /// A vector, or a matrix with one right-hand side in each column [default: A times ones]
    #[arg(long, value_name = "B")]
    rhs: Option<PathBuf>,
    /// Write the solution to this .mtx or .npy file
    #[arg(long, value_name = "X")]
    out: Option<PathBuf>,
    /// The factorization
    #[arg(long, value_enum, default_value_t = Method::Auto)]
    method: Method,
    /// Factor A as a dense matrix even if its file is sparse, as every method does at present
    #[arg(long)]
    dense: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, console: &mut Console) -> Result {
    // Reading a large file takes long too, so what needs no file is checked first.
    Runtime::global()?;
    if let Some(out) = &options.out {
        output_path::check(out, [&options.a].into_iter().chain(&options.rhs))?;
    }
    let a = hybla_io::read_matrix(&options.a)?;
    options.method.check_shape(&options.a, a.shape())?;
    let b = options.rhs.as_deref().map(|path| read_sides(path, a.shape())).transpose()?;

    if a.is_complex() || b.as_ref().is_some_and(MatrixFile::is_complex) {
        solve_as::<Complex64>(options, a, b, console)
    } else {
        solve_as::<f64>(options, a, b, console)
    }
}

fn read_sides(path: &Path, (rows, cols): (usize, usize)) -> Result<MatrixFile> {
    let b = hybla_io::read_matrix(path)?;
    match b.shape() {
        (b_rows, _) if b_rows == rows => Ok(b),
        (b_rows, sides) => Err(Failure::BadInput(format!(
            "{}: A is {rows}x{cols}, so B must have {rows} rows, but it is {b_rows}x{sides}",
            path.display()
        ))),
    }
}

fn solve_as<T: Scalar + Element>(
    options: &Options,
    a: MatrixFile,
    b: Option<MatrixFile>,
    console: &mut Console,
) -> Result {
    check_memory::<T>(&a, b.as_ref())?;
    let is_vector = b.as_ref().is_none_or(MatrixFile::is_vector);
    let a = a.into_dense::<T>()?;
    let b = match b {
        Some(file) => file.into_dense()?,
        None => times_ones(&a)?,
    };

    let solution = options.method.solve(&options.a, &a, &b)?;
    if solution.rcond < f64::EPSILON {
        console.remark(format_args!(
            "warning: A is ill-conditioned (rcond is about {:.1e}), so the solution may have no \
             correct digit",
            solution.rcond
        ));
    }
    let accuracy = verify::verify(&a, &solution.x, &b)?;
    match &options.out {
        Some(out) if is_vector => hybla_io::write_matrix(out, solution.x.column(0))?,
        Some(out) => hybla_io::write_matrix(out, solution.x.view())?,
        None => {}
    }
    let summary = Summary { m: (!a.is_square()).then_some(a.nrows()), solution, accuracy };
    if options.json {
        console.print(summary.as_json())
    } else {
        console.print(summary.as_text(options.out.as_deref()))
    }
}

/// Each operand is held twice: as it was read, for the check, and as factors or solution.
/// A rectangular A also needs a copy of R, and a wide one a solution that is longer than B.
fn check_memory<T: Scalar>(a: &MatrixFile, b: Option<&MatrixFile>) -> Result {
    let bytes_to_come = |file: &MatrixFile| {
        let is_held = !file.is_coordinate()
            && file.is_complex() == (size_of::<T>() == size_of::<Complex64>());
        let (copies, (rows, cols)) = (if is_held { 1.0 } else { 2.0 }, file.shape());
        copies * rows as f64 * cols as f64 * size_of::<T>() as f64
    };
    let ((rows, cols), sides) = (a.shape(), b.map_or(1, |b| b.shape().1));
    let r_entries = if rows == cols { 0.0 } else { (rows.min(cols) as f64).powi(2) };
    let more_entries = r_entries + cols.saturating_sub(rows) as f64 * sides as f64;
    memory::require(
        &format!("a dense solve with this {rows}x{cols} matrix"),
        bytes_to_come(a) + b.map_or(0.0, bytes_to_come) + more_entries * size_of::<T>() as f64,
    )
}

fn times_ones<T: Scalar>(a: &Array2<T>) -> Result<Array2<T>> {
    let b = a.sum_axis(Axis(1));
    match b.iter().position(|sum| !sum.is_finite()) {
        None => Ok(b.insert_axis(Axis(1))),
        Some(row) => Err(Failure::BadInput(format!(
            "the default right-hand side, A times ones, overflows in row {}; give one with --rhs",
            row + 1
        ))),
    }
}
