//! Determinants and condition estimates, against dense ones and closed forms.

use hybla::num_complex::Complex64;
use hybla::sparse::Options;

use super::factor;
use super::grids::{KINDS, grid};
use super::models::Model;
use super::structure::block_triangular;
use crate::harness::{Matrix, Number, Rig, widen};

on_backends!(they_match_the_dense_ones<T>: inline, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight, gpu_default_tiles);
on_backends!(a_determinant_may_be_out_of_range<T>: inline, emulated; gpu);

fn widened<T: Number>((sign, log): (T, T::Real)) -> (Complex64, f64) {
    (sign.widen(), T::from_real(log).widen().re)
}

fn one_norm(a: &Matrix) -> f64 {
    let sums = a.columns().into_iter().map(|col| col.iter().map(|entry| entry.norm()).sum());
    sums.fold(0.0, f64::max)
}

fn they_match_the_dense_ones<T: Number>(rig: &Rig) {
    let reducible = block_triangular::<T>([3, 1, 30, 2].into_iter()).sparse::<T>();
    for a in KINDS.map(|kind| grid::<T>(5, kind)).into_iter().chain([reducible]) {
        let (factors, eye) =
            (factor(rig, &a, &Options::default()).unwrap(), Matrix::eye(a.order()));
        let whole = widen(&a.multiply(&eye.mapv(T::narrow)).unwrap());
        let dense = rig.lu_factor(&whole).unwrap();
        let rcond = 1.0 / one_norm(&whole) / one_norm(&dense.solve(&eye).unwrap());
        let estimate = T::from_real(factors.rcond().unwrap()).widen().re;
        assert!((0.99..3.0).contains(&(estimate / rcond)), "{estimate}, not {rcond}");

        let ((sign, log), expected) =
            (widened(factors.slogdet().unwrap()), dense.slogdet().unwrap());
        let error = (sign - expected.0).norm() + (log - expected.1).abs();
        assert!(error <= T::EPSILON * (20.0 / rcond + 4.0 * log.abs()), "{error:e}, {factors:?}");
    }
}

/// The second difference of order n has the determinant n + 1.
fn a_determinant_may_be_out_of_range<T: Number>(rig: &Rig) {
    const N: usize = 51;
    let beside = (1..N).flat_map(|i| [(i, i - 1, -1.0), (i - 1, i, -1.0)]);
    let difference = Model::new(N, beside).with((0..N).map(|i| (i, i, 2.0)));
    for scale in [1e30, -1e-30f64] {
        let a = difference.map(|i, j, value| (i, j, value * scale)).sparse::<T>();
        let (sign, log) = widened(factor(rig, &a, &Options::default()).unwrap().slogdet().unwrap());
        let expected = (N as f64 + 1.0).ln() + N as f64 * scale.abs().ln();
        assert!(sign == scale.signum().into() && (log / expected - 1.0).abs() <= 4.0 * T::EPSILON);
    }
}
