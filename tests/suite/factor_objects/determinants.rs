//! `det` and `slogdet`.

use hybla::num_complex::Complex64;

use super::any::Method;
use crate::harness::reference::{self, FACTOR_BOUND};
use crate::harness::{Layout, Matrix, Number, Rig};

on_every_backend!(
    random_matrices,
    only_the_logarithm_is_in_range,
    only_partial_products_are_out_of_range
);

fn random_matrices<T: Number>(rig: &Rig) {
    for method in Method::ALL {
        for (turn, order) in [0, 1, 2, 3, 18, 35].into_iter().enumerate() {
            let (a, factors) =
                method.factor::<T>(rig, &method.sample(order), Layout::ORDERS[turn % 2]);
            let (lu, pivots) = reference::lu(&a);
            let signed = |k: usize| if pivots[k] == k { lu[[k, k]] } else { -lu[[k, k]] };
            let expected: Complex64 = (0..order).map(signed).product();

            let (det, (sign, log)) = (factors.det().unwrap(), factors.slogdet().unwrap());
            let bound = FACTOR_BOUND * order as f64 * T::EPSILON;
            for found in [det, sign * log.exp()] {
                let error = (found / expected - 1.0).norm();
                assert!(error <= bound, "{found} is not {expected}: {method:?}, order {order}");
            }
            assert!((sign.norm() - 1.0).abs() <= bound, "{sign}: {method:?}, order {order}");
        }
    }
}

/// A power of four, so that Cholesky is exact, whose cube overflows.
fn large<T: Number>() -> f64 {
    4f64.powi((-T::SMALLEST_NORMAL.log2() / 4.0) as i32)
}

fn diagonal(entries: impl Iterator<Item = f64>) -> Matrix {
    Matrix::from_diag(&entries.map(Complex64::from).collect::<hybla::ndarray::Array1<_>>())
}

fn only_the_logarithm_is_in_range<T: Number>(rig: &Rig) {
    const ORDER: usize = 37;
    for method in Method::ALL {
        let sign = if Method::GENERAL.contains(&method) { -1.0 } else { 1.0 };
        for (entry, det) in [(large::<T>(), f64::INFINITY), (1.0 / large::<T>(), 0.0)] {
            let a = diagonal([sign * entry; ORDER].into_iter());
            let (_, factors) = method.factor::<T>(rig, &a, Layout::RowMajor);
            assert_eq!(factors.det(), Ok((sign * det).into()), "{method:?}");
            let (found_sign, log) = factors.slogdet().unwrap();
            assert_eq!(found_sign, sign.into(), "{method:?}");
            let error = (log / (ORDER as f64 * entry.ln()) - 1.0).abs();
            assert!(error <= FACTOR_BOUND * T::EPSILON, "{error} for {method:?}");
        }
    }
}

fn only_partial_products_are_out_of_range<T: Number>(rig: &Rig) {
    for method in Method::ALL {
        for first in [large::<T>(), 1.0 / large::<T>()] {
            let a = diagonal([first; 18].into_iter().chain([1.0 / first; 18]).chain([9.0]));
            let (_, factors) = method.factor::<T>(rig, &a, Layout::ColumnMajor);
            assert_eq!(factors.det(), Ok(9.0.into()), "{method:?}");
            let error = (factors.slogdet().unwrap().1 - 9f64.ln()).abs();
            assert!(error <= FACTOR_BOUND * T::EPSILON, "{error} for {method:?}");
        }
    }
}

#[test]
fn an_infinite_determinant_has_a_sign() {
    let a = crate::harness::array![[f64::INFINITY, 0.0], [0.0, -1.0]];
    let rig = Rig::new::<f64>(&crate::harness::backend::inline());
    assert_eq!(rig.slogdet(&a), Ok((-1.0, f64::INFINITY)));
}
