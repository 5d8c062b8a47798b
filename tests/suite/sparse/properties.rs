//! Seeded random matrices of each kind, against the dense solver and a known inertia.

use hybla::ndarray::Array2;
use hybla::sparse::{Factors, Method, Options};

use super::draws::Draws;
use super::{factor, largest, sparse};
use crate::harness::{Matrix, Number, Rig, adjoint, widen};

on_backends!(definite<T>: inline, scheduled, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);
on_backends!(indefinite<T>: inline, scheduled, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);
on_backends!(complex_symmetric<T>: inline, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);
on_backends!(unsymmetric<T>: inline, scheduled, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);

const ORDERS: [usize; 8] = [1, 2, 3, 9, 30, 64, 101, 190];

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
            if n > 100 && rig.backend.share == Some(1.0) && rig.backend.device_entries.is_none() {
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
