//! Times Hybla beside its peers in one run: f64, random data, pageable memory in and out.
//!
//! Peers are loaded at run time, and skipped with a line when absent. Every timed result is checked.

mod contest;
mod ops;
mod peers;

use std::process::ExitCode;

use clap::Parser;
use hybla::Runtime;

use crate::ops::Op;
use crate::peers::Peers;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Times Hybla beside its peers. The HYBLA_* variables apply as usual.
#[derive(Parser)]
struct Options {
    /// The routines to time.
    #[arg(required = true)]
    ops: Vec<Op>,
    /// The orders of the square matrices.
    #[arg(long, value_delimiter = ',', default_value = "4096", value_parser = clap::value_parser!(u32).range(1..=46340))]
    n: Vec<u32>,
    /// Timed runs after the warm-up; the median is reported.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Run only the contenders whose names contain one of these words. Column-major Hybla always runs.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Also time Hybla with this many MiB of device memory.
    #[arg(long)]
    cap: Option<u32>,
    /// Libraries that export the Fortran BLAS and LAPACK.
    #[arg(long, value_delimiter = ',', default_value = "libopenblas.so.0")]
    cpu_peers: Vec<String>,
}

/// What every contest shares.
struct Bench {
    options: Options,
    runtime: Runtime,
    peers: Peers,
}

fn run(options: Options) -> Outcome {
    let runtime = Runtime::builder().build()?;
    let start = runtime.warm_up()?;
    let names: Vec<&str> = start.executors().iter().map(|executor| &*executor.name).collect();
    println!(
        "Hybla: {} threads, on {}, started in {:.2} s",
        runtime.threads(),
        names.join(" + "),
        start.seconds()
    );

    let bench =
        Bench { peers: Peers::new(&options.cpu_peers, runtime.threads()), options, runtime };
    for op in &bench.options.ops {
        bench.options.n.iter().try_for_each(|&n| op.run(&bench, n as usize))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(Options::parse()).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
