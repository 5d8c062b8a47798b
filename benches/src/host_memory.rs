//! Measures the host memory that a routine takes beyond its operands and CUDA's own libraries.

use hybla::Runtime;
use hybla_check::dense::{Case, Routine, Size};
use hybla_check::{Precision, Samples};
use hybla_device::cuda::CudaDevice;
use hybla_device::{Context, Role, Stream};

use crate::Outcome;
use crate::memory::{MIB, peak};

/// Later calls may find the first one's buffers too small, and add their own.
const CALLS: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// The routine.
    op: Routine,
    /// The size, as for `hybla bench`.
    n: Size,
}

pub fn run(Options { op, n }: Options) -> Outcome {
    let case = Case::new(op, n, Precision::F64)?;
    let mut problem = case.make([true; 3], 0)?;
    let with_operands = peak();

    // The kernels that cuBLAS loads on their first use come later, and so count as Hybla's.
    let context = Context::new(CudaDevice::open(0, None).map_err(|cause| cause.to_string())?);
    let guard = context.push()?;
    drop(Stream::new(&guard, Role::Bulk)?.kernels(&guard)?);
    drop(guard);
    let with_cuda = peak();

    let runtime = Runtime::builder().build()?;
    runtime.warm_up()?;
    Samples::new(&case, op.bound).time(CALLS, 0.0, || problem.run(&runtime, 0))?;
    let [cuda, hybla] = [with_cuda - with_operands, peak() - with_cuda].map(|bytes| bytes / MIB);
    println!("{case}: CUDA {cuda:.0} MiB, Hybla {hybla:.0} MiB");
    if op.spectrum.is_some() {
        let entries = hybla * MIB / size_of::<f64>() as f64 - case.vector_entries() as f64;
        println!("  beyond the results: {:.2} times A", entries / (case.m * case.n) as f64);
    }
    Ok(())
}
