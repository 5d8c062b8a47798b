//! `gemm` against the reference.

use hybla::Report;
use hybla::num_complex::Complex64;

use crate::harness::reference::{ENTRY_BOUND, entry_residual, product};
use crate::harness::{Layout, Number, Operand, Rig, complex, random, small_integers};

on_every_backend!(shapes, coefficients, layouts);

/// One random product.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// m, n and k.
    pub sizes: [usize; 3],
    /// Of A, B and C.
    pub layouts: [Layout; 3],
    pub alpha: Complex64,
    pub beta: Complex64,
    pub seed: u64,
}

impl Product {
    pub fn new(sizes: [usize; 3], layouts: [Layout; 3]) -> Self {
        Self { sizes, layouts, alpha: complex(0.7, -0.9), beta: complex(-1.3, 0.4), seed: 1 }
    }

    pub fn check<T: Number>(self, rig: &Rig) -> Report {
        let [m, n, k] = self.sizes;
        let operand = |index: usize, shape| {
            Operand::<T>::new(&random(shape, self.seed ^ index as u64), self.layouts[index])
        };
        let (a, b, mut c) = (operand(0, (m, k)), operand(1, (k, n)), operand(2, (m, n)));
        let (alpha, beta) = (T::narrow(self.alpha), T::narrow(self.beta));
        let [old_a, old_b, old_c] = [&a, &b, &c].map(Operand::values);

        let report = rig.gemm(alpha, &a.view(), &b.view(), beta, &mut c.view_mut()).unwrap();

        let (term, addend) = ((alpha.widen(), &old_a, &old_b), (beta.widen(), &old_c));
        let error = entry_residual(&c.values(), term, addend, T::EPSILON);
        assert!(error <= ENTRY_BOUND, "{error} for {self:?}");
        assert!(a.values() == old_a && b.values() == old_b, "an input changed in {self:?}");
        rig.assert_placement(&report, 0);
        report
    }
}

/// A product of small integers, which must be exact.
pub fn check_exact<T: Number>(
    runtime: &hybla::Runtime,
    [m, n, k]: [usize; 3],
    seed: u64,
) -> Report {
    let operand = |shape, seed| Operand::<T>::new(&small_integers(shape, seed), Layout::RowMajor);
    let (a, b, mut c) = (operand((m, k), seed), operand((k, n), !seed), operand((m, n), 0));
    let expected = product(&a.values(), &b.values()) + c.values();
    let report = runtime.gemm(T::one(), &a.view(), &b.view(), T::one(), &mut c.view_mut()).unwrap();
    assert_eq!(c.values(), expected);
    report
}

fn shapes<T: Number>(rig: &Rig) {
    let empty = [[0, 0, 0], [0, 20, 5], [20, 0, 5], [20, 19, 0]];
    let thin = [[1, 1, 1], [1, 1, 100], [1, 37, 20], [37, 1, 20], [37, 20, 1]];
    let tiled = [[16, 16, 16], [17, 15, 33], [32, 48, 16], [70, 53, 100]];
    for sizes in [&empty[..], &thin, &tiled].concat() {
        for order in Layout::ORDERS {
            Product::new(sizes, [order; 3]).check::<T>(rig);
        }
    }
}

fn coefficients<T: Number>(rig: &Rig) {
    let values = [complex(0.0, 0.0), complex(1.0, 0.0), complex(-1.0, 0.0), complex(0.0, 0.3)];
    // Deep enough that a tight cap cuts k, so that β must be applied exactly once.
    let plain = Product::new([19, 18, 75], [Layout::PaddedRows; 3]);
    for alpha in values {
        for beta in values {
            Product { alpha, beta, ..plain }.check::<T>(rig);
        }
    }
}

/// A Latin square: every layout of one operand meets every layout of each other one.
fn layouts<T: Number>(rig: &Rig) {
    for (i, &a) in Layout::ALL.iter().enumerate() {
        for (j, &b) in Layout::ALL.iter().enumerate() {
            let c = Layout::WRITABLE[(i + j) % Layout::WRITABLE.len()];
            Product::new([21, 17, 9], [a, b, c]).check::<T>(rig);
        }
    }
}
