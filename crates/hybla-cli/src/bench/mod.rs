//! `hybla bench`: the speed of routines on random matrices.

mod routines;
mod timing;
mod workload;

use std::num::NonZeroUsize;

use clap::ValueEnum;
use hybla::num_complex::{Complex32, Complex64};
use hybla::{ExecutorKind, Report, Runtime, Scalar};
use serde_json::json;

use self::routines::Op;
use self::timing::Measurement;
use self::workload::Order;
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

pub fn run(options: &Options, console: &mut Console) -> Result {
    match options.precision {
        Precision::F32 => run_as::<f32>(options, console),
        Precision::F64 => run_as::<f64>(options, console),
        Precision::Complex32 => run_as::<Complex32>(options, console),
        Precision::Complex64 => run_as::<Complex64>(options, console),
    }
}

fn run_as<T: Scalar>(options: &Options, console: &mut Console) -> Result {
    let runtime = Runtime::global()?;
    let cases = || options.ops.iter().flat_map(|op| options.n.iter().map(move |n| (op, n.get())));
    let name = |op: &Op, n| format!("{} with n = {n}", spelling(op));
    for (op, n) in cases() {
        memory::require(&name(op, n), op.workload::<T>().bytes(n))?;
    }

    introduce(options, runtime.threads(), &runtime.warm_up()?, console)?;
    for (op, n) in cases() {
        if console.is_closed() {
            break;
        }
        let Measurement { seconds, gflops, gpu_share, residual } =
            op.workload::<T>().measure(&name(op, n), n, options.order, options.repeats.get())?;
        let op = spelling(op);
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
