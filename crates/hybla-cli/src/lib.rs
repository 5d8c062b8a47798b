//! The `hybla` program. `docs/program.md` is its manual.
//!
//! It is a library so that the Python package can hold it too.

#![forbid(unsafe_code)]

mod bench;
mod console;
mod convert;
mod doctor;
mod failure;
mod input;
mod memory;
mod output_path;
mod progress;
#[cfg(unix)]
mod signals;
mod solve;
mod spectral;
mod symmetry;
mod timeline;

use std::ffi::OsString;

use clap::Parser;

/// Linear algebra on the GPU and every CPU core.
#[derive(Parser)]
#[command(name = "hybla", version)]
#[command(after_help = "Exit status: 0 success, 1 numerical failure, 2 bad input or usage.")]
enum Command {
    /// Solve AX = B, with A and B from files
    Solve(solve::Options),
    /// Find the eigenvalues and eigenvectors of a symmetric or Hermitian matrix in a file
    Eig(spectral::eig::Options),
    /// Find the singular values and vectors of a matrix in a file
    Svd(spectral::svd::Options),
    /// Time routines on random matrices, and check every result
    Bench(bench::Options),
    /// Write a matrix file again as Matrix Market, .npy or a table
    Convert(convert::Options),
    /// Draw one call of a HYBLA_TRACE file as a Gantt chart
    Timeline(timeline::Options),
    /// Show what was found on this machine, what was not, why, and what to do
    Doctor,
}

/// Runs the program, whose name is the first argument, and gives its exit status.
///
/// It takes over the process: it handles signals from now on, and exits on bad usage or `--help`.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    #[cfg(unix)]
    signals::handle();
    let outcome = match Command::parse_from(arguments) {
        Command::Solve(options) => solve::run(&options),
        Command::Eig(options) => spectral::eig::run(&options),
        Command::Svd(options) => spectral::svd::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Convert(options) => convert::run(&options),
        Command::Timeline(options) => timeline::run(&options),
        Command::Doctor => doctor::run(),
    };
    match outcome {
        Ok(()) => 0,
        Err(failure) => {
            console::remark(format_args!("error: {failure}"));
            failure.exit_code()
        }
    }
}
