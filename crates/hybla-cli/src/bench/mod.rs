//! `hybla bench`: the speed of routines on random matrices.

mod dense;
mod lineup;
mod options;
mod output;
mod plot;
mod results;
mod routines;
mod shape;
mod sparse;
mod tasks;
mod timing;
mod workload;

use hybla::num_complex::{Complex32, Complex64};
use hybla::{ExecutorKind, Scalar};
use hybla_check::{Precision, spelling};

use self::lineup::{Lineup, devices};
pub use self::options::Options;
use self::output::Output;
use self::routines::Op;
use crate::console::Console;
use crate::failure::Result;

const EMULATION_NOTE: &str = "the devices are emulated on the CPU, so these speeds mean nothing";

pub fn run(options: &Options, console: &mut Console) -> Result {
    if options.ops.iter().all(|op| *op == Op::Tasks) {
        return tasks::run(options, console);
    }
    match options.precision {
        Precision::F32 => run_as::<f32>(options, console),
        Precision::F64 => run_as::<f64>(options, console),
        Precision::C32 => run_as::<Complex32>(options, console),
        Precision::C64 => run_as::<Complex64>(options, console),
    }
}

fn run_as<T: Scalar>(options: &Options, console: &mut Console) -> Result {
    if options.ops.iter().all(|op| op.is_sparse()) {
        sparse::run::<T>(options, console)
    } else {
        dense::run::<T>(options, console)
    }
}

/// Says if a GPU could not be used, and returns whether the devices are emulated.
fn note_devices(output: &mut Output, lineup: &Lineup) -> Result<bool> {
    if let Some(cause) = lineup.started.fallback() {
        output.note(format_args!("note: GPU not used: {cause}"))?;
    }
    let is_emulated = devices(&lineup.started).any(|device| device.kind == ExecutorKind::Emulated);
    if is_emulated {
        output.note(format_args!("note: {EMULATION_NOTE}"))?;
    }
    Ok(is_emulated)
}

/// What the figures are of.
fn conditions(options: &Options, matrices: &str, lineup: &Lineup) -> String {
    let devices: String =
        devices(&lineup.started).map(|device| format!(", {}", device.name)).collect();
    format!(
        "{}, {matrices}, {}, on {} CPU worker(s){devices}",
        spelling(&options.precision),
        options.describe_runs(),
        lineup.threads
    )
}
