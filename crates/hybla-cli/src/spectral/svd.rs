//! `hybla svd`: A = UΣVᴴ.

use std::path::PathBuf;

use hybla::num_complex::Complex64;
use hybla::{Scalar, Svd};
use hybla_check::{RightVectors, SpectralErrors};
use hybla_io::{Element, MatrixFile};
use serde_json::json;

use super::results::{Output, Results, bound, verify};
use crate::failure::Result;
use crate::memory;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("vectors").multiple(true))]
pub struct Options {
    /// The matrix: a table of numbers, Matrix Market, Harwell/Rutherford-Boeing, .npy, .npz, .mat or tar
    a: PathBuf,
    /// The matrix to take, if A's file holds several
    #[arg(long)]
    name: Option<String>,
    /// Write U to this file; its columns are the left singular vectors
    #[arg(long, value_name = "U", group = "vectors")]
    left: Option<PathBuf>,
    /// Write V, not its transpose, to this file; its columns are the right singular vectors
    #[arg(long, value_name = "V", group = "vectors")]
    right: Option<PathBuf>,
    /// Make U and V square [default: one column for each singular value]
    #[arg(long, requires = "vectors")]
    full: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(options: &Options) -> Result {
    options
        .output
        .check(&[("--left", &options.left), ("--right", &options.right)], &[&options.a])?;
    let a = super::read(&options.a, options.name.as_deref(), "--name")?;
    if a.is_complex() { run_as::<Complex64>(options, a) } else { run_as::<f64>(options, a) }
}

fn run_as<T: Scalar + Element>(options: &Options, a: MatrixFile) -> Result {
    let ((m, n), wants_vectors) = (a.shape(), options.left.is_some() || options.right.is_some());
    // The square basis of the longer side may be far larger than A, and is formed only if it is wanted.
    let is_full = options.full && (if m > n { &options.left } else { &options.right }).is_some();
    check_memory::<T>(&a, wants_vectors, is_full)?;
    let a = a.into_dense::<T>()?;

    let (values, report, errors, vectors) = if wants_vectors {
        let Svd { u, values, vh, report, .. } =
            if is_full { hybla::svd_full(&a)? } else { hybla::svd(&a)? };
        let (values, right) = (values.to_vec(), RightVectors::Rows(vh.view()));
        let errors = SpectralErrors::of_svd(a.view(), u.view(), &values, right);
        let v = vh.reversed_axes().mapv_into(T::conj);
        let vectors = vec![("U", options.left.as_deref(), u), ("V", options.right.as_deref(), v)];
        (values, report, errors, vectors)
    } else {
        let (values, report) = hybla::svdvals_with_report(&a)?;
        let values = values.to_vec();
        let errors = SpectralErrors::of_singular_values(a.view(), &values);
        (values, report, errors, Vec::new())
    };
    verify(&values, errors, bound(m.max(n)))?;
    let words = format!("m = {m}, n = {n}, {}, {} singular value(s)", T::ELEMENT.name(), m.min(n));
    let heading = (words, json!({ "m": m, "n": n }));
    options.output.deliver(Results { heading, values, vectors, report, errors })
}

/// The solver takes a copy of A, and for vectors up to four squares of the shorter side.
fn check_memory<T: Scalar>(a: &MatrixFile, wants_vectors: bool, is_full: bool) -> Result {
    let (rows, cols) = a.shape();
    let [m, n, k] = [rows, cols, rows.min(cols)].map(|side| side as f64);
    let (what, more) = match wants_vectors {
        false => ("SVD", k * k),
        true if is_full => ("full SVD", 4.0 * k * k + m * m + n * n),
        true => ("SVD", 4.0 * k * k + (m + n) * k),
    };
    memory::require(
        &format!("the dense {what} of this {rows}x{cols} matrix"),
        memory::to_make_dense::<T>(a) + (m * n + more) * size_of::<T>() as f64,
    )
}
