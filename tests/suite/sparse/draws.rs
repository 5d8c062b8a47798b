//! Seeded random parts of sparse matrices.

use hybla::num_complex::Complex64;
use hybla::sparse::Ordering;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::harness::{Matrix, Number};

pub struct Draws(Xoshiro256PlusPlus);

impl Draws {
    pub fn new(seed: usize) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed as u64))
    }

    /// A small multiple of ⅛ that is not zero, so that products of a few are exact in any precision.
    pub fn entry<T: Number>(&mut self) -> Complex64 {
        let mut part =
            || f64::from(self.0.random_range(1..=4) * if self.0.random() { 1 } else { -1 }) / 8.0;
        T::narrow(Complex64::new(part(), part())).widen()
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    pub fn permutation(&mut self, n: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..n).collect();
        order.shuffle(&mut self.0);
        order
    }

    /// A sparse unit lower triangle, with its rows shuffled.
    pub fn basis<T: Number>(&mut self, n: usize) -> Matrix {
        let (mut basis, rows) = (Matrix::zeros((n, n)), self.permutation(n));
        for row in 0..n {
            for _ in 0..row.min(2) {
                basis[[rows[row], self.0.random_range(0..row)]] = self.entry::<T>();
            }
            basis[[rows[row], row]] = Complex64::ONE;
        }
        basis
    }

    /// Blocks of ±1 and of 2×2 with a zero diagonal, and how many negative eigenvalues they have.
    pub fn pivots(&mut self, n: usize) -> (Matrix, usize) {
        let (mut d, mut negatives, mut next) = (Matrix::zeros((n, n)), 0, 0);
        while next < n {
            if next + 1 < n && self.0.random_bool(0.7) {
                (d[[next, next + 1]], d[[next + 1, next]]) = (Complex64::ONE, Complex64::ONE);
                (negatives, next) = (negatives + 1, next + 2);
            } else {
                let is_negative = next == 0 || self.0.random();
                d[[next, next]] = Complex64::from(if is_negative { -1.0 } else { 1.0 });
                (negatives, next) = (negatives + usize::from(is_negative), next + 1);
            }
        }
        (d, negatives)
    }

    /// A random order leaves large fronts, and tears apart the pivots that belong together.
    pub fn orderings(&mut self, n: usize) -> [Ordering; 3] {
        [Ordering::Auto, Ordering::NestedDissection, Ordering::Given(self.permutation(n))]
    }
}
