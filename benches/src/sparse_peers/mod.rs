//! Times Hybla's sparse solver beside MUMPS and CHOLMOD in one run.
//!
//! Peers are loaded at run time, and skipped with a line when absent. Every solver runs in child
//! processes of its own, so that its memory can be measured, no other's threads are spinning, and
//! a crash costs one row. Every timed solution is checked.

mod child;
mod contest;
mod memory;
mod problem;
mod record;
mod settings;
mod solvers;
mod table;
mod trial;
mod tuning;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hybla::Runtime;

use crate::contest::Contest;
use crate::problem::Source;
use crate::settings::Package;
use crate::table::Table;
use crate::trial::Trial;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Times Hybla's sparse solver beside MUMPS and CHOLMOD. The HYBLA_* variables apply as usual, and
/// the peers get as many threads as Hybla.
#[derive(Parser)]
struct Options {
    /// Matrix files, real or complex.
    #[arg(required_unless_present = "n")]
    files: Vec<PathBuf>,
    /// The sides of 7-point grids, each factored by Cholesky and by LU.
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=600))]
    n: Vec<u32>,
    /// Turns for each solver, taken in rotation. The median is reported.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Also print every setting that is tried for the peers.
    #[arg(long)]
    verbose: bool,
}

fn run(Options { files, n, rounds, verbose }: Options) -> Outcome {
    let threads = describe_hybla()?;
    let mut peers = vec![Package::Mumps, Package::Cholmod];
    peers.retain(|&peer| {
        let found = child::probe(peer, threads);
        let (Ok(line) | Err(line)) = &found;
        println!("{peer}: {line}");
        found.is_ok()
    });
    println!("Each peer has the settings that factored fastest. Solves include refinement.");

    let contest = Contest { peers, threads, rounds, verbose };
    let grids = n.iter().flat_map(|&side| [Source::Laplacian(side), Source::Convection(side)]);
    let groups: [(_, Vec<_>); 2] =
        [("grids", grids.collect()), ("files", files.into_iter().map(Source::File).collect())];
    let mut failures = 0;
    for (group, sources) in groups {
        let mut table = Table::default();
        for source in sources {
            if let Err(error) = contest.run(&source, &mut table) {
                println!("\n{source}: FAILED: {error}");
                failures += 1;
            }
        }
        table.print_means(group);
    }
    if failures > 0 { Err(format!("{failures} of the problems failed").into()) } else { Ok(()) }
}

/// Prints what Hybla runs on, and returns its number of threads.
fn describe_hybla() -> Outcome<usize> {
    let runtime = Runtime::builder().build()?;
    let start = runtime.warm_up()?;
    let names: Vec<&str> = start.executors().iter().map(|executor| &*executor.name).collect();
    println!("Hybla: {} threads, on {}", runtime.threads(), names.join(" + "));
    Ok(runtime.threads())
}

fn main() -> ExitCode {
    let arguments = || std::env::args_os().skip(1);
    let outcome = if arguments().next().is_some_and(|first| first == child::FLAG) {
        Trial::parse_from(arguments()).run()
    } else {
        run(Options::parse())
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
