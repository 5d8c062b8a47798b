//! The `hybla` program, for the wheel's command of that name.

use std::ffi::OsString;
use std::{panic, process};

use pyo3::prelude::*;

/// Rust's own. An exception would end Python with 1, which means a numerical failure.
const STATUS_OF_A_PANIC: u8 = 101;

/// Runs the program, whose name is the first argument, and ends the process with its status.
#[pyfunction]
pub fn run_program(arguments: Vec<OsString>) {
    let status = panic::catch_unwind(|| hybla_cli::run(arguments));
    process::exit(status.unwrap_or(STATUS_OF_A_PANIC).into())
}
