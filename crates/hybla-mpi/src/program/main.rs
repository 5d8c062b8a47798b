//! The `hybla-mpi` program. `docs/mpi.md` is its manual.

#![forbid(unsafe_code)]

mod bench;
mod problem;

use std::process::ExitCode;

use clap::Parser;
use hybla_mpi::mpi::traits::Communicator;
use hybla_mpi::mpi::{self, Threading};

/// Linear algebra on the GPUs and cores of MPI ranks. Start it with mpirun.
#[derive(Parser)]
#[command(name = "hybla-mpi", version)]
#[command(after_help = "Exit status: 0 success, 1 numerical failure, 2 bad input or usage.")]
enum Command {
    /// Time routines on random block-cyclic matrices, and check every result
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts only here");
    let world = universe.world();
    let is_speaker = world.rank() == 0;
    match Command::try_parse().map(|Command::Bench(options)| bench::run(&options, &world)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(failure)) => {
            if is_speaker {
                eprintln!("error: {failure}");
            }
            failure.exit_code()
        }
        Err(usage) => {
            if is_speaker {
                drop(usage.print());
            }
            ExitCode::from(usage.exit_code() as u8)
        }
    }
}
