//! Sizes at which the default tiles and the last of the kernels' paths come into play.

use hybla::ndarray::Array2;
use hybla_check::{PRODUCT_BOUND, backward_error, gemm_residual, random_matrix};

use crate::harness::reference::SOLVE_BOUND;
use crate::harness::{Backend, Number, Rig};
use crate::lu::check_ties;
use crate::panels::check_cheaply;

on_backends!(product<T>: inline, emulated_untuned; gpu_untuned);
on_backends!(factorization<T>: inline, emulated_untuned; gpu_untuned);
on_backends!(solution<T>: inline, emulated_untuned; gpu_untuned, gpu_wide);
on_backends!(more_rows_than_resident_threads<T>: emulated_wide; gpu_wide);
on_backends!(single_precision_is_not_tf32: inline, emulated_wide; gpu_wide, gpu_untuned);

/// Several default tiles and a ragged one. Without a GPU the cores do all of the arithmetic.
fn order(backend: &Backend) -> usize {
    if backend.is_gpu() { 3001 } else { 701 }
}

fn assert_devices_took_part(rig: &Rig, report: &hybla::Report) {
    assert_eq!(report.gpu_share() > 0.0, rig.backend.device_count() > 0, "{report}");
}

fn product<T: Number>(rig: &Rig) {
    let n = order(&rig.backend);
    let (m, k) = (n + 70, n - 50);
    for column_major in [false, true] {
        let [a, b, mut c] = [((m, k), 1), ((k, n), 2), ((m, n), 3)]
            .map(|(shape, seed)| random_matrix::<T>(shape, column_major, seed).unwrap());
        let report = rig.gemm(T::one(), &a, &b, T::zero(), &mut c).unwrap();
        let error = gemm_residual(&a, &b, &c);
        assert!(error <= PRODUCT_BOUND, "{error}, column-major: {column_major}");
        rig.assert_placement(&report, 0);
        assert_devices_took_part(rig, &report);
    }
}

fn factorization<T: Number>(rig: &Rig) {
    let n = order(&rig.backend);
    for report in check_cheaply::<T>(rig, (n, n)) {
        assert_devices_took_part(rig, &report);
    }
}

fn solution<T: Number>(rig: &Rig) {
    let n = order(&rig.backend) / 2;
    for column_major in [false, true] {
        let a = random_matrix::<T>((n, n), column_major, 1).unwrap();
        let b = random_matrix::<T>((n, 3), !column_major, 2).unwrap();
        let mut x = b.clone();
        let report = rig.lu_factor(&a).unwrap().solve_in_place(&mut x).unwrap();
        rig.assert_placement(&report, n);
        let error = backward_error(&a, &x, &b) / (n as f64 * T::EPSILON);
        assert!(error <= SOLVE_BOUND, "{error}, column-major: {column_major}");
    }
}

/// Beyond 512 rows for each multiprocessor, a strip is factored column by column.
fn more_rows_than_resident_threads<T: Number>(rig: &Rig) {
    let shape = if rig.backend.is_gpu() { (90_001, 41) } else { (70_001, 9) };
    check_cheaply::<T>(rig, shape);
    check_ties::<T>(rig, shape);
}

/// 1024.5 needs one bit more than TF32 has, and cuBLAS picks tensor cores only for large products.
fn single_precision_is_not_tf32(backend: Backend) {
    let (rig, n) = (Rig::new::<f32>(&backend), order(&backend).next_multiple_of(64));
    let (a, identity) = (Array2::from_elem((n, n), 1024.5f32), Array2::eye(n));
    for (left, right) in [(&a, &identity), (&identity, &a)] {
        let mut c = Array2::zeros((n, n));
        let report = rig.gemm(1.0, left, right, 0.0, &mut c).unwrap();
        assert_eq!(c, a);
        assert_devices_took_part(&rig, &report);
    }
}
