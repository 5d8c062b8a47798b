//! `hybla solve`: AX = B from files.

mod dense;
mod least_squares;
mod method;
mod sparse;
mod sparse_summary;
mod summary;
mod verify;

use std::path::PathBuf;

use hybla::ndarray::{Array1, Array2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Runtime, Scalar};
use hybla_io::{Element, MatrixFile, Role};

use self::method::{Method, no_dense_ldlt};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::{input, output_path};

#[derive(clap::Args)]
pub struct Options {
    /// The matrix: a table of numbers, Matrix Market, Harwell/Rutherford-Boeing, .npy, .npz, .mat or tar
    a: PathBuf,
    /// The matrix to take, if A's file holds several
    #[arg(long)]
    name: Option<String>,
    /// A vector, or a matrix with one right-hand side in each column [default: A times ones]
    #[arg(long, value_name = "B")]
    rhs: Option<PathBuf>,
    /// The matrix to take, if B's file holds several
    #[arg(long, value_name = "NAME", requires = "rhs")]
    rhs_name: Option<String>,
    /// Write the solution to this .mtx, .npy, .csv or .txt file; - prints it
    #[arg(long, value_name = "X")]
    out: Option<PathBuf>,
    /// The factorization
    #[arg(long, value_enum, default_value_t = Method::Auto)]
    method: Method,
    /// Factor A as a dense matrix even if its file is sparse
    #[arg(long)]
    dense: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, console: &mut Console) -> Result {
    // Reading a large file takes long too, so what needs no file is checked first.
    Runtime::global()?;
    if options.dense && matches!(options.method, Method::Ldlt) {
        return Err(no_dense_ldlt());
    }
    if let Some(out) = &options.out {
        output_path::check_matrix(out, [&options.a].into_iter().chain(&options.rhs))?;
    }
    let a = input::read(&options.a, options.name.as_deref(), Role::Coefficients)?;
    options.method.check_shape(&options.a, a.shape())?;
    let read_sides = |path| input::read_sides(path, options.rhs_name.as_deref(), a.shape());
    let b = options.rhs.as_deref().map(read_sides).transpose()?;

    if a.is_complex() || b.as_ref().is_some_and(MatrixFile::is_complex) {
        solve_as::<Complex64>(options, a, b, console)
    } else {
        solve_as::<f64>(options, a, b, console)
    }
}

fn solve_as<T: Scalar + Element>(
    options: &Options,
    a: MatrixFile,
    b: Option<MatrixFile>,
    console: &mut Console,
) -> Result {
    let is_vector = b.as_ref().is_none_or(MatrixFile::is_vector);
    let prints_x = options.out.as_deref().is_some_and(output_path::is_standard_output);
    let write = |x: &Array2<T>, console: &mut Console| match &options.out {
        Some(_) if prints_x => console.print_matrix(x.view()),
        Some(out) if is_vector => Ok(hybla_io::write_matrix(out, x.column(0))?),
        Some(out) => Ok(hybla_io::write_matrix(out, x.view())?),
        None => Ok(()),
    };
    let (json, mut lines) = match sparse_method(options, &a) {
        Some(method) => {
            let summary = sparse::solve(method, &options.a, a, b)?;
            write(&summary.x, console)?;
            (summary.as_json(), summary.as_lines())
        }
        None => {
            let summary = dense::solve(options.method, &options.a, a, b, console)?;
            write(&summary.solution.x, console)?;
            (summary.as_json(), summary.as_lines())
        }
    };
    if prints_x {
        console.remark(if options.json { json.to_string() } else { lines.join("\n") });
        return Ok(());
    }
    lines.extend(options.out.as_ref().map(|out| format!("solution written to {}", out.display())));
    if options.json { console.print(json) } else { console.print(lines.join("\n")) }
}

/// `None` if A is for the dense solver.
fn sparse_method(options: &Options, a: &MatrixFile) -> Option<sparse::Method> {
    let (rows, cols) = a.shape();
    match options.method {
        Method::Ldlt => Some(sparse::Method::Ldlt),
        _ if options.dense || !a.is_coordinate() || rows != cols => None,
        Method::Auto => Some(sparse::Method::Auto),
        Method::Lu => Some(sparse::Method::Lu),
        Method::Cholesky => Some(sparse::Method::Cholesky),
        Method::Qr => None,
    }
}

/// Checks B = A times ones.
fn default_side<T: Scalar>(row_sums: Array1<T>) -> Result<Array2<T>> {
    match row_sums.iter().position(|sum| !sum.is_finite()) {
        None => Ok(row_sums.insert_axis(Axis(1))),
        Some(row) => Err(Failure::BadInput(format!(
            "the default right-hand side, A times ones, overflows in row {}; give one with --rhs",
            row + 1
        ))),
    }
}
