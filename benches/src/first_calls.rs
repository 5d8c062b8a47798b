//! Times a process's first calls, with nothing started beforehand.

use hybla::Runtime;
use hybla_check::dense::{Case, Routine, Size};
use hybla_check::{Precision, Run, Samples};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Options {
    /// The size, as for `hybla bench`.
    n: Size,
    /// The routine.
    #[arg(long, default_value = "gemm")]
    op: Routine,
    /// How many calls to time.
    #[arg(long, default_value_t = 3)]
    calls: usize,
}

pub fn run(Options { n, op, calls }: Options) -> Outcome {
    let case = Case::new(op, n, Precision::F64)?;
    let (mut problem, mut samples) = (case.make([true; 3], 0)?, Samples::new(&case, op.bound));
    samples.time(calls, 0.0, || problem.run(Runtime::global()?, 0))?;
    for (Run { seconds, gpu_share, .. }, call) in samples.runs.iter().zip(1..) {
        println!("{case}, call {call}: {seconds:.4} s, GPU share {gpu_share:.2}");
    }
    Ok(())
}
