//! Sizes at which the default tiles and the last of the kernels' paths come into play.

use hybla::ndarray::Array2;
use hybla::{Diagonal, Side, Triangle};
use hybla_check::Operator::{Adjoint, General, Hermitian, Lower};
use hybla_check::{
    PRODUCT_BOUND, backward_error, gemm_residual, product_residual, random_matrix,
    strengthen_diagonal,
};

use crate::harness::reference::SOLVE_BOUND;
use crate::harness::{Backend, Number, Rig};
use crate::kernel_paths::{check_cholesky_cheaply, check_qr_cheaply};
use crate::lu::check_ties;
use crate::panels::check_cheaply;
use crate::qr_cases::check_mixed_magnitudes;

on_backends!(product<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split);
on_backends!(factorization<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split);
on_backends!(solution<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split, gpu_wide);
on_backends!(more_rows_than_resident_threads<T>: emulated_wide; gpu_wide);
on_backends!(cholesky<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split);
on_backends!(qr<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split);
on_backends!(hermitian_products<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split);
on_backends!(triangular_products<T>: inline, emulated_default_tiles; gpu_default_tiles, gpu_untuned, gpu_slow_split);
on_backends!(qr_of_more_rows_than_resident_threads<T>: emulated_wide; gpu_wide);
on_backends!(single_precision_is_not_tf32: inline, emulated_wide; gpu_wide, gpu_default_tiles);

/// Several default tiles and a ragged one. Without a GPU the cores do all of the arithmetic.
fn order(backend: &Backend) -> usize {
    if backend.is_gpu() { 3001 } else { 701 }
}

fn assert_devices_took_part(rig: &Rig, report: &hybla::Report) {
    // With an automatic share, the other tests that share the runtime decide which side is faster.
    assert!(report.gpu_share() > 0.0 || rig.backend.share.is_none(), "{report}");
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

fn cholesky<T: Number>(rig: &Rig) {
    for report in check_cholesky_cheaply::<T>(rig, order(&rig.backend)) {
        assert_devices_took_part(rig, &report);
    }
}

fn qr<T: Number>(rig: &Rig) {
    let n = order(&rig.backend);
    for report in check_qr_cheaply::<T>(rig, (n + 70, n - 50)) {
        assert_devices_took_part(rig, &report);
    }
}

fn hermitian_products<T: Number>(rig: &Rig) {
    let (n, one, zero) = (order(&rig.backend), T::one(), T::zero());
    for column_major in [false, true] {
        let [mut a, b, mut c] = [((n, n), 1), ((n, n / 2), 2), ((n, n / 2), 3)]
            .map(|(shape, seed)| random_matrix::<T>(shape, column_major, seed).unwrap());
        strengthen_diagonal(&mut a);
        let product = rig.hemm(Side::Left, Triangle::Lower, one, &a, &b, zero, &mut c).unwrap();
        let error =
            product_residual(General(c.view()), &[[Hermitian(a.view()), General(b.view())]]);
        assert!(error <= PRODUCT_BOUND, "hemm: {error}, column-major: {column_major}");

        let update = rig.her2k(Triangle::Lower, one, &b, &c, zero.re(), &mut a).unwrap();
        let terms =
            [[General(b.view()), Adjoint(c.view())], [General(c.view()), Adjoint(b.view())]];
        let error = product_residual(Hermitian(a.view()), &terms);
        assert!(error <= PRODUCT_BOUND, "her2k: {error}, column-major: {column_major}");
        [product, update].iter().for_each(|report| assert_devices_took_part(rig, report));
    }
}

fn triangular_products<T: Number>(rig: &Rig) {
    let (n, one) = (order(&rig.backend), T::one());
    let (side, triangle, diagonal) = (Side::Left, Triangle::Lower, Diagonal::NonUnit);
    for column_major in [false, true] {
        let [mut a, b] = [((n, n), 1), ((n, n / 2), 2)]
            .map(|(shape, seed)| random_matrix::<T>(shape, column_major, seed).unwrap());
        strengthen_diagonal(&mut a);
        let (mut product, mut solution) = (b.clone(), b.clone());
        let reports = [
            rig.trmm(side, triangle, diagonal, one, &a, &mut product).unwrap(),
            rig.trsm(side, triangle, diagonal, one, &a, &mut solution).unwrap(),
        ];
        for (routine, ax, x) in [("trmm", &product, &b), ("trsm", &b, &solution)] {
            let error =
                product_residual(General(ax.view()), &[[Lower(a.view()), General(x.view())]]);
            assert!(error <= PRODUCT_BOUND, "{routine}: {error}, column-major: {column_major}");
        }
        reports.iter().for_each(|report| assert_devices_took_part(rig, report));
    }
}

/// There, each reflector takes three kernels of its own.
fn qr_of_more_rows_than_resident_threads<T: Number>(rig: &Rig) {
    let shape = if rig.backend.is_gpu() { (90_001, 21) } else { (70_001, 9) };
    check_qr_cheaply::<T>(rig, shape);
    check_mixed_magnitudes::<T>(rig, shape.0);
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
    let (side, lower, diagonal) = (Side::Left, Triangle::Lower, Diagonal::NonUnit);
    let mut c = Array2::zeros((n, n));
    let reports = [
        rig.symm(side, lower, 1.0, &a, &identity, 0.0, &mut c).unwrap(),
        rig.trmm(side, lower, diagonal, 1.0, &identity, &mut c).unwrap(),
        rig.trsm(side, lower, diagonal, 1.0, &identity, &mut c).unwrap(),
        rig.syr2k(lower, 1.0, &a, &identity, -1.0, &mut c).unwrap(),
    ];
    assert_eq!(c, a);
    reports.iter().for_each(|report| assert_devices_took_part(&rig, report));
}
