//! Multiplies, factors and solves, then shows the speed, the residuals and what ran where.
//!
//! Run it with `cargo run --release --example quickstart`.

use std::error::Error;

use hybla::Runtime;
use hybla::ndarray::{Array1, Array2};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const N: usize = 3072;

fn main() -> Result<(), Box<dyn Error>> {
    // This is optional. Without it, the first large call's time includes starting the GPU.
    Runtime::global()?.warm_up()?;

    let mut rng = SmallRng::seed_from_u64(1);
    let mut random = || rng.random_range(-1.0..1.0);
    let a = Array2::from_shape_simple_fn((N, N), &mut random);
    let b = Array2::from_shape_simple_fn((N, N), &mut random);
    let v = Array1::from_shape_simple_fn(N, &mut random);

    let mut c = Array2::zeros((N, N));
    let report = hybla::gemm(1.0, &a, &b, 0.0, &mut c)?;
    println!("C = AB, n = {N}: {report}");
    let expected = a.dot(&b.dot(&v));
    check("Cv - A(Bv)", largest(&(c.dot(&v) - &expected)) / largest(&expected))?;

    let lu = hybla::lu_factor(&a)?;
    println!("PA = LU, n = {N}: {}", lu.report());
    let x = lu.solve(&v)?;
    let norm_of_a = largest(&a.rows().into_iter().map(|row| row.abs().sum()).collect());
    check("Ax - v", largest(&(a.dot(&x) - &v)) / (norm_of_a * largest(&x) + largest(&v)))
}

/// Fails unless rounding can explain a relative residual.
fn check(name: &str, residual: f64) -> Result<(), Box<dyn Error>> {
    println!("relative residual of {name}: {residual:.1e}\n");
    if residual <= N as f64 * f64::EPSILON {
        Ok(())
    } else {
        Err(format!("the residual of {name} is too large").into())
    }
}

/// The largest magnitude. Unlike `f64::max`, `total_cmp` does not hide a NaN.
fn largest(vector: &Array1<f64>) -> f64 {
    vector.iter().map(|entry| entry.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}
