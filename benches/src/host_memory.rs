//! Measures the host memory that a routine takes beyond its operands and CUDA's own libraries.

use clap::Parser;
use hybla::ndarray::Array2;
use hybla::{Runtime, Triangle};
use hybla_check::{FACTOR_BOUND, PRODUCT_BOUND};
use hybla_device::cuda::CudaDevice;
use hybla_device::{Context, Role, Stream};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Later calls may find the first one's buffers too small, and add their own.
const CALLS: usize = 3;

/// Prints how far CUDA and then Hybla raise the process's peak resident size. It needs a GPU.
#[derive(Parser)]
struct Options {
    /// The routine. Factorizations work in place.
    op: Op,
    /// The order of the square matrices.
    n: usize,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Op {
    Gemm,
    Lu,
    Cholesky,
    Qr,
}

fn peak_mebibytes() -> f64 {
    // SAFETY: all zeros is a `rusage`, which the call only fills.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    usage.ru_maxrss as f64 / 1024.0
}

/// Overwrites `result`, which starts as a copy of `a`. Returns the residual as a part of its bound.
fn run(runtime: &Runtime, op: Op, a: &Array2<f64>, result: &mut Array2<f64>) -> Outcome<f64> {
    Ok(match op {
        Op::Gemm => {
            runtime.gemm(1.0, a, &a.t(), 0.0, result)?;
            hybla_check::gemm_residual(a, &a.t(), result) / PRODUCT_BOUND
        }
        Op::Lu => {
            let pivots = runtime.lu_factor_in_place(result)?.pivots().to_vec();
            hybla_check::lu_residual(a, result, &pivots) / FACTOR_BOUND
        }
        Op::Cholesky => {
            runtime.cholesky_in_place(result, Triangle::Lower)?;
            hybla_check::cholesky_residual(a, result) / FACTOR_BOUND
        }
        Op::Qr => {
            let tau = runtime.qr_in_place(result)?.tau()?;
            hybla_check::qr_residual(a, result, &tau) / FACTOR_BOUND
        }
    })
}

fn main() -> Outcome {
    let Options { op, n } = Options::parse();
    let random = || hybla_check::random_matrix((n, n), true, 1).ok_or("there is no memory for it");
    let (mut a, mut result) = (random()?, random()?);
    if let Op::Cholesky = op {
        hybla_check::strengthen_diagonal(&mut a);
    }
    let with_operands = peak_mebibytes();

    // The kernels that cuBLAS loads on their first use come later, and so count as Hybla's.
    let context = Context::new(CudaDevice::open(0, None).map_err(|cause| cause.to_string())?);
    let guard = context.push()?;
    drop(Stream::new(&guard, Role::Bulk)?.kernels(&guard)?);
    drop(guard);
    let with_cuda = peak_mebibytes();

    let runtime = Runtime::builder().build()?;
    runtime.warm_up()?;
    for _ in 0..CALLS {
        hybla_check::copy_entries(&a, &mut result);
        let error = run(&runtime, op, &a, &mut result)?;
        if error.is_nan() || error > 1.0 {
            return Err(format!("a wrong result: its residual is {error:.3e} of the bound").into());
        }
    }
    let (cuda, hybla) = (with_cuda - with_operands, peak_mebibytes() - with_cuda);
    println!("{op:?}, n = {n}: CUDA {cuda:.0} MiB, Hybla {hybla:.0} MiB");
    Ok(())
}
