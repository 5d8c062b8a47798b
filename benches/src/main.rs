//! Times Hybla beside its peers in one run: random data, pageable memory in and out.
//!
//! Peers are loaded at run time, and skipped with a line when absent. Every timed result is checked.

mod contest;
mod operands;
mod ops;
mod peers;
mod shape;
mod table;

use std::cell::RefCell;
use std::process::ExitCode;

use clap::Parser;
use hybla::Runtime;
use hybla::num_complex::{Complex32, Complex64};
use hybla_check::Precision;

use crate::ops::Op;
use crate::peers::Peers;
use crate::shape::Shape;
use crate::table::Table;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Times Hybla beside its peers. The HYBLA_* variables apply as usual.
#[derive(Parser)]
struct Options {
    /// The routines to time.
    #[arg(required = true)]
    ops: Vec<Op>,
    /// The sizes: N for square matrices, MxNxK for gemm, or MxN for gemm (with K = N), LU and QR.
    #[arg(long, value_delimiter = ',', default_value = "4096")]
    n: Vec<Shape>,
    /// The types of the entries.
    #[arg(long, value_delimiter = ',', default_value = "f64")]
    precision: Vec<Precision>,
    /// Turns for each contender, taken in rotation. The median of all their runs is reported.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The fewest timed runs in a turn, after its warm-up. Brief calls get many more.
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
    /// A library that exports MAGMA's LU, such as PyTorch's `libtorch_cuda_linalg.so`.
    #[arg(long, default_value = "libmagma.so")]
    magma: String,
}

/// What every contest shares.
struct Bench {
    options: Options,
    runtime: Runtime,
    /// Hybla with other settings. Each starts when it is first timed.
    variants: [(&'static str, Runtime); 2],
    peers: Peers,
    table: RefCell<Table>,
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

    let peers = Peers::new(&options.cpu_peers, runtime.threads());
    let variants = [
        ("Hybla, without recovery", hybla::internal::without_recovery(Runtime::builder()).build()?),
        ("Hybla, reproducible", Runtime::builder().reproducible(true).build()?),
    ];
    let bench = Bench { peers, options, runtime, variants, table: RefCell::default() };
    for precision in &bench.options.precision {
        match precision {
            Precision::F32 => run_all::<f32>(&bench),
            Precision::F64 => run_all::<f64>(&bench),
            Precision::C32 => run_all::<Complex32>(&bench),
            Precision::C64 => run_all::<Complex64>(&bench),
        }?;
    }
    Ok(())
}

fn run_all<T: hybla::Scalar>(bench: &Bench) -> Outcome {
    for op in &bench.options.ops {
        for &shape in &bench.options.n {
            bench.table.take();
            for round in 1..=bench.options.rounds {
                bench.table.borrow_mut().is_last_round = round == bench.options.rounds;
                op.run::<T>(bench, shape)?;
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run(Options::parse()).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
