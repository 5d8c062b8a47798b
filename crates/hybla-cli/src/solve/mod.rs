//! `hybla solve`: AX = B from files.

mod dense;
mod least_squares;
mod method;
mod refine;
mod sparse;
mod sparse_summary;
mod summary;
mod verify;

use std::path::PathBuf;

use hybla::ndarray::{Array1, Array2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Runtime, Scalar};
use hybla_io::{Element, MatrixFile, Role};

use self::dense::Outcome;
use self::method::Method;
use self::sparse::System;
use self::summary::Summary;
use crate::console;
use crate::failure::{Failure, Result};
use crate::symmetry::Triangle;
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
    /// A is Hermitian, and only this triangle of its file counts
    #[arg(long, value_enum, conflicts_with = "dense")]
    triangle: Option<Triangle>,
    /// With --triangle: a complex A is symmetric, not Hermitian
    #[arg(long, requires = "triangle")]
    symmetric: bool,
    /// Solve a singular system if B is compatible with it, and give its rank
    #[arg(long, conflicts_with = "dense")]
    allow_singular: bool,
    /// With --allow-singular: write an orthonormal basis of the null space to this file
    #[arg(long, value_name = "N", requires = "allow_singular")]
    null_space: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Options {
    /// Whether they ask for something that the dense solver does not have.
    fn needs_sparse_solver(&self) -> bool {
        self.triangle.is_some() || self.allow_singular
    }
}

pub fn run(options: &Options) -> Result {
    // Reading a large file takes long too, so what needs no file is checked first.
    Runtime::global()?;
    let inputs = Vec::from_iter([&options.a].into_iter().chain(&options.rhs));
    let basis = ("--null-space", &options.null_space);
    output_path::check_matrices(options.out.as_deref(), &[basis], &inputs)?;
    let a = input::read(&options.a, options.name.as_deref(), Role::Coefficients)?;
    options.method.check_shape(&options.a, a.shape())?;
    if options.needs_sparse_solver() && !takes_sparse_solver(options, &a) {
        return Err(Failure::BadInput(format!(
            "{}: --triangle and --allow-singular need a square matrix, and another method than qr",
            options.a.display()
        )));
    }
    let read_sides = |path| input::read_sides(path, options.rhs_name.as_deref(), a.shape());
    let b = options.rhs.as_deref().map(read_sides).transpose()?;

    if a.is_complex() || b.as_ref().is_some_and(MatrixFile::is_complex) {
        solve_as::<Complex64>(options, a, b)
    } else {
        solve_as::<f64>(options, a, b)
    }
}

fn solve_as<T: Scalar + Element>(
    options: &Options,
    a: MatrixFile,
    b: Option<MatrixFile>,
) -> Result {
    let is_vector = b.as_ref().is_none_or(MatrixFile::is_vector);
    let prints_x = options.out.as_deref().is_some_and(output_path::is_standard_output);
    let outcome = match takes_sparse_solver(options, &a) {
        true => Outcome::ForSparseSolver(System::<T>::of_files(a, b)?),
        false => dense::solve(options.method, &options.a, a, b)?,
    };
    let Summary { x, null_space, rcond, json, mut lines } = match outcome {
        Outcome::ForSparseSolver(system) => sparse::solve(options, system)?,
        Outcome::Solved(summary) => summary,
    };
    match &options.out {
        Some(_) if prints_x => console::print_matrix(x.view())?,
        Some(out) if is_vector => hybla_io::write_matrix(out, x.column(0))?,
        Some(out) => hybla_io::write_matrix(out, x.view())?,
        None => {}
    }
    if let Some((path, basis)) = options.null_space.as_ref().zip(null_space) {
        hybla_io::write_matrix(path, basis.view())?;
    }
    if let Some(rcond) = rcond.filter(|&rcond| rcond < f64::EPSILON) {
        console::remark(format_args!(
            "warning: A is ill-conditioned (rcond is about {rcond:.1e}), so the solution may have \
             no correct digit"
        ));
    }
    if prints_x {
        console::remark(if options.json { json.to_string() } else { lines.join("\n") });
        return Ok(());
    }
    lines.extend(options.out.as_ref().map(|out| format!("solution written to {}", out.display())));
    if options.json { console::print(json) } else { console::print(lines.join("\n")) }
}

fn takes_sparse_solver(options: &Options, a: &MatrixFile) -> bool {
    let (rows, cols) = a.shape();
    let is_possible = rows == cols && !options.dense && !matches!(options.method, Method::Qr);
    is_possible && (a.is_coordinate() || options.needs_sparse_solver())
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
