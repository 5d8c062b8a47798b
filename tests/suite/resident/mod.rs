//! [`hybla::Matrix`], which stays on a device between calls.
//!
//! Residence does not depend on the scalar, so these tests use the one that shows conjugation.

mod clones;
mod coherence;
mod iteration;
mod lifetime;
mod routines;
mod traffic;

use hybla::ndarray::{ArrayRef2, ShapeBuilder};
use hybla::num_complex::Complex64;
use hybla::{Report, Runtime};

use crate::harness::reference::largest;
use crate::harness::{Backend, Matrix, Rig, random};

type Resident = hybla::Matrix<Complex64>;

/// Two whole tiles and a ragged one.
const N: usize = 37;
const BYTES: usize = N * N * size_of::<Complex64>();
const ONE: Complex64 = Complex64::ONE;
const ZERO: Complex64 = Complex64::ZERO;

fn rig(backend: &Backend) -> Rig {
    Rig::new::<Complex64>(backend)
}

fn resident(values: &Matrix, column_major: bool) -> Resident {
    let mut array = Matrix::zeros(values.dim().set_f(column_major));
    array.assign(values);
    array.into()
}

/// Sets C by a product, so that its newest entries are wherever the runtime computes.
fn compute_into(runtime: &Runtime, values: &Matrix, c: &mut Resident) -> Report {
    runtime.gemm(ONE, &Matrix::eye(values.nrows()), values, ZERO, c).unwrap()
}

fn computed(runtime: &Runtime, values: &Matrix, column_major: bool) -> Resident {
    let mut c = resident(&Matrix::zeros(values.dim()), column_major);
    compute_into(runtime, values, &mut c);
    c
}

/// Well conditioned, as is each triangle by itself or as half of a Hermitian matrix.
fn near_identity(seed: u64) -> Matrix {
    let mut a = random((N, N), seed) / N as f64;
    a.diag_mut().fill(ONE);
    a
}

/// Executors round differently, but a stale or misplaced entry is wrong in its leading digits.
#[track_caller]
fn assert_close(found: &ArrayRef2<Complex64>, expected: &ArrayRef2<Complex64>, what: &str) {
    assert_eq!(found.dim(), expected.dim(), "{what}");
    let error = largest(found.iter().zip(expected).map(|(x, y)| (x - y).norm()));
    let size = largest(expected.iter().map(|entry| entry.norm()));
    assert!(error <= 1e-12 * size, "{what}: an error of {error:e} among entries of {size:e}");
}
