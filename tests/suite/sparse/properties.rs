//! Seeded random matrices of each kind, against the dense solver and a known inertia.

use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::sparse::{Factors, Method, Options, Ordering};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::{factor, sparse};
use crate::harness::{Matrix, Number, Rig, adjoint, widen};

on_backends!(definite<T>: inline, scheduled, emulated_split; gpu);
on_backends!(indefinite<T>: inline, scheduled, emulated_split; gpu);
on_backends!(complex_symmetric<T>: inline, emulated_split; gpu);
on_backends!(unsymmetric<T>: inline, scheduled, emulated_split; gpu);

const ORDERS: [usize; 8] = [1, 2, 3, 9, 30, 64, 101, 190];

struct Draws(Xoshiro256PlusPlus);

impl Draws {
    fn new(seed: usize) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed as u64))
    }

    /// A small multiple of ⅛ that is not zero, so that products of a few are exact in any precision.
    fn entry<T: Number>(&mut self) -> Complex64 {
        let mut part =
            || f64::from(self.0.random_range(1..=4) * if self.0.random() { 1 } else { -1 }) / 8.0;
        T::narrow(Complex64::new(part(), part())).widen()
    }

    fn permutation(&mut self, n: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..n).collect();
        order.shuffle(&mut self.0);
        order
    }

    /// A sparse unit lower triangle, with its rows shuffled.
    fn basis<T: Number>(&mut self, n: usize) -> Matrix {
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
    fn pivots(&mut self, n: usize) -> (Matrix, usize) {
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
    fn orderings(&mut self, n: usize) -> [Ordering; 3] {
        [Ordering::Auto, Ordering::NestedDissection, Ordering::Given(self.permutation(n))]
    }
}

fn largest(matrix: &Matrix) -> f64 {
    assert!(matrix.iter().all(|entry| entry.is_finite()));
    matrix.iter().map(|entry| entry.norm()).fold(0.0, f64::max)
}

fn checked<T: Number>(rig: &Rig, a: &Matrix, options: &Options) -> Factors<T> {
    let (n, mut draws) = (a.nrows(), Draws::new(7));
    let factors = factor(rig, &sparse::<T>(a), options).unwrap();
    let b = Array2::from_shape_simple_fn((n, 3), || T::narrow(draws.entry::<T>()));
    let dense = rig.lu_factor(a).unwrap();
    let forms = [
        (factors.solve(&b), a.clone(), dense.solve(&widen(&b))),
        (factors.solve_transposed(&b), a.t().to_owned(), dense.solve_transposed(&widen(&b))),
        (factors.solve_adjoint(&b), adjoint(a), dense.solve_adjoint(&widen(&b))),
    ];
    for (form, (solution, a, expected)) in forms.into_iter().enumerate() {
        let (solution, expected) = (solution.unwrap(), expected.unwrap());
        let (x, b) = (widen(&solution.x), widen(&b));
        let norm = a
            .rows()
            .into_iter()
            .map(|row| row.iter().map(|entry| entry.norm()).sum())
            .fold(0.0, f64::max);
        let error = largest(&(a.dot(&x) - &b)) / (norm * largest(&x) + largest(&b)) / T::EPSILON;
        assert!(
            error <= 8.0 && solution.backward_error <= 8.0 * T::EPSILON,
            "{error}, n = {n}, form {form}"
        );
        // Refinement would also mend factors that were merely near the right ones.
        assert!(
            solution.refinements <= 3,
            "{} refinements, n = {n}, form {form}",
            solution.refinements
        );
        let forward = largest(&(&x - &expected)) / largest(&expected) * dense.rcond().unwrap();
        assert!(forward <= 100.0 * T::EPSILON, "{forward}, n = {n}, form {form}");
    }
    factors
}

fn definite<T: Number>(rig: &Rig) {
    for n in ORDERS {
        let mut draws = Draws::new(n);
        let basis = draws.basis::<T>(n);
        for ordering in draws.orderings(n) {
            let factors = checked::<T>(
                rig,
                &basis.dot(&adjoint(&basis)),
                &Options::default().ordering(ordering),
            );
            assert_eq!((factors.method(), factors.inertia()), (Method::Cholesky, Some([n, 0, 0])));
            if n > 100 && rig.backend.share == Some(1.0) {
                assert!(factors.report().gpu_share() > 0.0, "{}", factors.report());
            }
        }
    }
}

fn indefinite<T: Number>(rig: &Rig) {
    let mut delayed = 0;
    for n in ORDERS {
        let mut draws = Draws::new(n);
        let (basis, (d, negatives)) = (draws.basis::<T>(n), draws.pivots(n));
        for ordering in draws.orderings(n) {
            let factors = checked::<T>(
                rig,
                &basis.dot(&d).dot(&adjoint(&basis)),
                &Options::default().ordering(ordering),
            );
            assert_eq!(
                (factors.method(), factors.inertia()),
                (Method::Ldlt, Some([n - negatives, negatives, 0]))
            );
            delayed += factors.statistics().delayed_pivots;
        }
    }
    assert!(delayed > 0);
}

fn complex_symmetric<T: Number>(rig: &Rig) {
    for n in ORDERS.into_iter().filter(|&n| n > 3) {
        let mut draws = Draws::new(n);
        let (basis, (d, _)) = (draws.basis::<T>(n), draws.pivots(n));
        for ordering in draws.orderings(n) {
            let factors = checked::<T>(
                rig,
                &basis.dot(&d).dot(&basis.t()),
                &Options::default().ordering(ordering),
            );
            assert_eq!(
                (factors.method(), factors.inertia().is_none()),
                (Method::Ldlt, T::IS_COMPLEX)
            );
        }
    }
}

fn unsymmetric<T: Number>(rig: &Rig) {
    for n in ORDERS {
        let mut draws = Draws::new(n);
        let a = draws.basis::<T>(n).dot(&draws.pivots(n).0).dot(&draws.basis::<T>(n).t());
        for ordering in draws.orderings(n) {
            let factors =
                checked::<T>(rig, &a, &Options::default().method(Method::Lu).ordering(ordering));
            assert_eq!((factors.method(), factors.inertia()), (Method::Lu, None));
        }
    }
}
