//! `hybla bench`: the speed of routines on random matrices.
//!
//! To add a routine, implement [`Workload`] in a file beside this one and name it in [`Op`].

mod gemm;
mod lu;
mod workload;

use std::num::NonZeroUsize;

use clap::ValueEnum;
use hybla::num_complex::{Complex32, Complex64};
use hybla::{ExecutorKind, Report, Runtime, Scalar};
use serde_json::json;

use self::workload::{Measurement, Order, Plan, Workload};
use crate::console::Console;
use crate::failure::Result;
use crate::memory;

const EMULATION_NOTE: &str =
    "note: the devices are emulated on the CPU, so these speeds mean nothing";

#[derive(clap::Args)]
pub struct Options {
    /// The routines to time
    #[arg(value_name = "OP", required = true)]
    ops: Vec<Op>,
    /// The sizes of the square matrices
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "2048")]
    n: Vec<NonZeroUsize>,
    /// Timed runs after the warm-up; the median is reported
    #[arg(long, value_name = "COUNT", default_value = "5")]
    repeats: NonZeroUsize,
    /// The type of the entries
    #[arg(long, value_enum, default_value_t = Precision::F64)]
    precision: Precision,
    /// How the matrices lie in memory
    #[arg(long, value_enum, default_value_t = Order::Row)]
    order: Order,
    /// Print one JSON object for each routine and size
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Op {
    /// The product C = AB
    Gemm,
    /// In-place LU with partial pivoting
    Lu,
}

impl Op {
    fn routine<T: Scalar>(self) -> Routine {
        match self {
            Self::Gemm => Routine::of::<T, gemm::Product<T>>(),
            Self::Lu => Routine::of::<T, lu::Factorization<T>>(),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    /// Single precision
    F32,
    /// Double precision
    F64,
    /// Pairs of f32, which NumPy calls complex64
    Complex32,
    /// Pairs of f64, which NumPy calls complex128
    Complex64,
}

impl Precision {
    fn routine(self, op: Op) -> Routine {
        match self {
            Self::F32 => op.routine::<f32>(),
            Self::F64 => op.routine::<f64>(),
            Self::Complex32 => op.routine::<Complex32>(),
            Self::Complex64 => op.routine::<Complex64>(),
        }
    }
}

/// A [`Workload`] in one precision, as a value, so that different ones fit in a list.
struct Routine {
    name: &'static str,
    /// Its memory, divided by n².
    bytes_per_entry: usize,
    measure: fn(Plan) -> Result<Measurement>,
}

impl Routine {
    fn of<T: Scalar, W: Workload<T>>() -> Self {
        Self {
            name: W::NAME,
            bytes_per_entry: W::MATRICES * size_of::<T>(),
            measure: workload::measure::<T, W>,
        }
    }
}

pub fn run(options: &Options, console: &mut Console) -> Result {
    let runtime = Runtime::global()?;
    let routines: Vec<_> = options.ops.iter().map(|&op| options.precision.routine(op)).collect();
    let cases =
        || routines.iter().flat_map(|routine| options.n.iter().map(move |n| (routine, n.get())));
    for (routine, n) in cases() {
        let bytes = routine.bytes_per_entry as f64 * (n as f64).powi(2);
        memory::require(&format!("{} with n = {n}", routine.name), bytes)?;
    }

    introduce(options, runtime.threads(), &runtime.warm_up()?, console)?;
    for (routine, n) in cases() {
        if console.is_closed() {
            break;
        }
        let plan = Plan { n, order: options.order, repeats: options.repeats };
        let Measurement { seconds, gflops, gpu_share, residual } = (routine.measure)(plan)?;
        let op = routine.name;
        if options.json {
            console.print(json!({
                "op": op,
                "n": n,
                "seconds": seconds,
                "gflops": gflops,
                "gpu_share": gpu_share,
                "residual": residual,
            }))?;
        } else {
            console.print(format_args!(
                "{op:<9}{n:>7}{seconds:>12.6}{gflops:>11.1}{gpu_share:>11.2}{residual:>10.3}"
            ))?;
        }
    }
    Ok(())
}

/// Says what the figures will be of. With `--json`, standard output is kept for the objects.
fn introduce(options: &Options, threads: usize, started: &Report, console: &mut Console) -> Result {
    let devices = started.executors().iter().filter(|executor| executor.kind != ExecutorKind::Cpu);
    let is_emulated = devices.clone().any(|device| device.kind == ExecutorKind::Emulated);
    let fallback = started.fallback().map(|cause| format!("note: GPU not used: {cause}"));
    let mut notes = fallback.into_iter().chain(is_emulated.then(|| EMULATION_NOTE.into()));
    if options.json {
        notes.for_each(|note| console.remark(note));
        return Ok(());
    }
    let devices: String = devices.map(|device| format!(", {}", device.name)).collect();
    console.print(format_args!(
        "{}, {}-major, median of {} run(s), on {threads} CPU worker(s){devices}",
        spelling(&options.precision),
        spelling(&options.order),
        options.repeats
    ))?;
    notes.try_for_each(|note| console.print(note))?;
    console.print(format_args!(
        "{:<9}{:>7}{:>12}{:>11}{:>11}{:>10}",
        "op", "n", "seconds", "Gflop/s", "GPU share", "residual"
    ))
}

fn spelling(choice: &impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
