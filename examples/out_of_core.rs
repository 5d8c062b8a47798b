//! Multiplies and factors matrices that are each larger than the device's memory, and shows the
//! traffic that this takes. The calls are the usual ones: only the runtime knows of the limit.
//!
//! Run it with `cargo run --release --example out_of_core`.

use std::error::Error;

use hybla::ndarray::{Array1, Array2};
use hybla::{Devices, Report, Runtime, Triangle};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const N: usize = 2048;
const MIB: usize = 1 << 20;
const MATRIX_BYTES: usize = N * N * size_of::<f64>();
const DEVICE_MEMORY: usize = 16 * MIB;

fn main() -> Result<(), Box<dyn Error>> {
    // Left to itself, Hybla might find the CPU faster than so small a device.
    let builder = || Runtime::builder().device_memory(DEVICE_MEMORY).gpu_share(1.0);
    let mut runtime = builder().build()?;
    if runtime.warm_up()?.executors().len() == 1 {
        println!("There is no GPU, so an emulated device shows the traffic. Ignore its speed.");
        runtime = builder().devices(Devices::Emulated(1)).build()?;
    }
    let (each, cap) = (MATRIX_BYTES / MIB, DEVICE_MEMORY / MIB);
    println!("Each matrix takes {each} MiB, and the device may use {cap} MiB.\n");

    let mut rng = SmallRng::seed_from_u64(1);
    let mut random = || rng.random_range(-1.0..1.0);
    let a = Array2::from_shape_simple_fn((N, N), &mut random);
    let v = Array1::from_shape_simple_fn(N, &mut random);

    let mut c = Array2::eye(N);
    let report = runtime.gemm(1.0 / N as f64, &a, &a.t(), 1.0, &mut c)?;
    show("C = AAᵀ/n + I", &report, 4 * MATRIX_BYTES);
    let cv = a.dot(&a.t().dot(&v)) / N as f64 + &v;
    check("Cv", &c.dot(&v), &cv)?;

    let cholesky = runtime.cholesky_in_place(&mut c, Triangle::Lower)?;
    show("C = LLᵀ", cholesky.report(), MATRIX_BYTES);
    check("C⁻¹(Cv)", &cholesky.solve(&cv)?, &v)
}

/// `least_bytes` would move if each operand went up once and the result came down once.
fn show(title: &str, report: &Report, least_bytes: usize) {
    let executors = report.executors().iter();
    let moved: u64 = executors.map(|one| one.bytes_uploaded + one.bytes_downloaded).sum();
    println!("{title}: {report}");
    println!(
        "traffic: {:.1} times that of moving everything once",
        moved as f64 / least_bytes as f64
    );
}

/// Fails unless rounding can explain the difference. C is well conditioned.
fn check(name: &str, found: &Array1<f64>, expected: &Array1<f64>) -> Result<(), Box<dyn Error>> {
    let error = ((found - expected).pow2().sum() / expected.pow2().sum()).sqrt();
    println!("relative error of {name}: {error:.1e}\n");
    if error <= N as f64 * f64::EPSILON { Ok(()) } else { Err(format!("{name} is wrong").into()) }
}
