//! The `hybla` program as an executable of its own.

use std::process::ExitCode;

fn main() -> ExitCode {
    hybla_cli::run(std::env::args_os()).into()
}
