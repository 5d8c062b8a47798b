//! `hybla convert`: one matrix file into another.

use std::path::PathBuf;

use hybla::num_complex::Complex64;
use hybla_io::Role;

use crate::console;
use crate::failure::Result;
use crate::{input, output_path};

#[derive(clap::Args)]
pub struct Options {
    /// A table of numbers, Matrix Market, Harwell/Rutherford-Boeing, .npy, .npz, .mat or tar
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A name ending in .mtx, which keeps a sparse matrix sparse, .npy, .csv or .txt; - prints it
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The matrix to take, if IN holds several
    #[arg(long)]
    name: Option<String>,
}

pub fn run(Options { input, output, name }: &Options) -> Result {
    output_path::check_matrix(output, [input])?;
    let file = input::read(input, name.as_deref(), Role::Any)?;
    if !output_path::is_standard_output(output) {
        Ok(hybla_io::write_matrix_file(output, file)?)
    } else if file.is_complex() {
        console::print_matrix(file.into_dense::<Complex64>()?.view())
    } else {
        console::print_matrix(file.into_dense::<f64>()?.view())
    }
}
