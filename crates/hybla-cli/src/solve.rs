//! `hybla solve`: AX = B from files.

use std::fs;
use std::path::{Path, PathBuf};

use hybla::ndarray::{Array2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Report, Runtime, Scalar};
use hybla_io::{Element, MatrixFile};
use serde_json::json;

use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::memory;

/// The most backward error that a dense solution may have, in units of nε.
const DENSE_SOLVE_BOUND: f64 = 16.0;

#[derive(clap::Args)]
pub struct Options {
    /// The matrix: Matrix Market or .npy, plain or gzipped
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    /// Choose from the matrix
    Auto,
    /// LU with partial pivoting
    Lu,
}

impl Method {
    fn check_shape(self, path: &Path, (rows, cols): (usize, usize)) -> Result {
        match self {
            Self::Auto | Self::Lu if rows == cols => Ok(()),
            Self::Auto | Self::Lu => Err(Failure::BadInput(format!(
                "{}: LU needs a square matrix, but this one is {rows}x{cols}",
                path.display()
            ))),
        }
    }

    fn solve<T: Scalar>(self, a: &Array2<T>, b: &Array2<T>) -> Result<Solution<T>> {
        match self {
            Self::Auto | Self::Lu => solve_by_lu(a, b),
        }
    }
}

struct Solution<T> {
    x: Array2<T>,
    method: &'static str,
    steps: Vec<(&'static str, Report)>,
}

fn solve_by_lu<T: Scalar>(a: &Array2<T>, b: &Array2<T>) -> Result<Solution<T>> {
    let lu = hybla::lu_factor(a)?;
    let mut x = b.clone();
    let solved = lu.solve_in_place(&mut x)?;
    Ok(Solution {
        x,
        method: "lu",
        steps: vec![("factor", lu.report().clone()), ("solve", solved)],
    })
}

pub fn run(options: &Options, console: &mut Console) -> Result {
    // Reading a large file takes long too, so what needs no file is checked first.
    Runtime::global()?;
    if let Some(out) = &options.out {
        check_output(out, options)?;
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

fn check_output(out: &Path, options: &Options) -> Result {
    let is_out = |input: &&PathBuf| matches!((fs::canonicalize(input), fs::canonicalize(out)), (Ok(a), Ok(b)) if a == b);
    if let Some(input) = [&options.a].into_iter().chain(&options.rhs).find(is_out) {
        return Err(Failure::BadInput(format!(
            "--out {} would overwrite the input {}",
            out.display(),
            input.display()
        )));
    }
    Ok(hybla_io::check_output_path(out)?)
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

    let solution = options.method.solve(&a, &b)?;
    let backward_error = verify(&a, &solution.x, &b)?;
    match &options.out {
        Some(out) if is_vector => hybla_io::write_matrix(out, solution.x.column(0))?,
        Some(out) => hybla_io::write_matrix(out, solution.x.view())?,
        None => {}
    }
    if options.json {
        console.print(as_json(&solution, backward_error))
    } else {
        console.print(as_text(&solution, backward_error, options.out.as_deref()))
    }
}

/// Each operand is held twice: as it was read, for the check, and as factors or solution.
fn check_memory<T: Scalar>(a: &MatrixFile, b: Option<&MatrixFile>) -> Result {
    let bytes_to_come = |file: &MatrixFile| {
        let is_held = !file.is_coordinate()
            && file.is_complex() == (size_of::<T>() == size_of::<Complex64>());
        let (copies, (rows, cols)) = (if is_held { 1.0 } else { 2.0 }, file.shape());
        copies * rows as f64 * cols as f64 * size_of::<T>() as f64
    };
    let (rows, cols) = a.shape();
    memory::require(
        &format!("a dense solve with this {rows}x{cols} matrix"),
        bytes_to_come(a) + b.map_or(0.0, bytes_to_come),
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

/// The backward error of a solution that is fit to be used.
fn verify<T: Scalar>(a: &Array2<T>, x: &Array2<T>, b: &Array2<T>) -> Result<f64> {
    if !x.iter().all(|entry| entry.is_finite()) {
        return Err(Failure::Numerical(
            "the solution is not finite: A is nearly singular, or the system is badly scaled"
                .into(),
        ));
    }
    let bound = DENSE_SOLVE_BOUND * a.ncols() as f64 * f64::EPSILON;
    match hybla_check::backward_error(a, x, b) {
        error if error <= bound => Ok(error),
        error if error.is_nan() => Err(Failure::Numerical(
            "the solution cannot be checked, because its backward error overflows; scale A and B"
                .into(),
        )),
        error => Err(Failure::Numerical(format!(
            "the solution is inaccurate: its backward error is {error:.2e}, above the bound of \
             {bound:.2e}"
        ))),
    }
}

fn as_json<T>(solution: &Solution<T>, backward_error: f64) -> serde_json::Value {
    let total = |part: fn(&Report) -> f64| -> f64 {
        solution.steps.iter().map(|(_, report)| part(report)).sum()
    };
    let (flops, on_devices) = (total(Report::flops), total(|step| step.flops() * step.gpu_share()));
    json!({
        "n": solution.x.nrows(),
        "method": solution.method,
        "seconds": total(Report::seconds),
        "gpu_share": if flops > 0.0 { on_devices / flops } else { 0.0 },
        "backward_error": backward_error,
    })
}

fn as_text<T: Scalar>(solution: &Solution<T>, backward_error: f64, out: Option<&Path>) -> String {
    let ((n, sides), precision) = (solution.x.dim(), T::ELEMENT.name());
    let mut lines = vec![format!(
        "n = {n}, {sides} right-hand side(s), {precision}, method {}",
        solution.method
    )];
    lines.extend(solution.steps.iter().map(|(step, report)| format!("{step}: {report}")));
    lines.push(format!("backward error: {backward_error:.2e}"));
    lines.extend(out.map(|out| format!("solution written to {}", out.display())));
    lines.join("\n")
}
