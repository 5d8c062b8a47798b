//! Kernels that the CPU workers share, also when there are more workers than cores.

use hybla::ndarray::Array2;
use hybla_check::{PRODUCT_BOUND, gemm_residual, random_matrix};

use crate::harness::{Backend, Number, Rig};
use crate::kernel_paths::check_cholesky_cheaply;
use crate::panels::check_cheaply;

on_backends!(products_of_every_outline<T>: inline;);
on_backends!(sums_have_a_fixed_order<T>: inline;);
on_backends!(a_panel_too_tall_to_copy: inline;);
on_backends!(callers_share_too_many_workers: inline;);

fn checked_product<T: Number>(rig: &Rig, [m, n, k]: [usize; 3], orders: [bool; 3]) -> Array2<T> {
    let [a, b, mut c] = [((m, k), 0), ((k, n), 1), ((m, n), 2)]
        .map(|(shape, index)| random_matrix::<T>(shape, orders[index], index as u64).unwrap());
    rig.gemm(T::one(), &a, &b, T::zero(), &mut c).unwrap();
    let error = gemm_residual(&a, &b, &c);
    assert!(error <= PRODUCT_BOUND, "{error} for {m}×{n}×{k}, column-major: {orders:?}");
    c
}

fn products_of_every_outline<T: Number>(rig: &Rig) {
    for shape in [[601, 403, 811], [701, 603, 3], [1501, 3, 203], [2003, 1, 301], [9, 7, 40_001]] {
        for orders in [[true; 3], [false; 3], [false, true, true], [true, false, true]] {
            checked_product::<T>(rig, shape, orders);
        }
    }
}

fn sums_have_a_fixed_order<T: Number>(rig: &Rig) {
    let first = checked_product::<T>(rig, [9, 7, 40_001], [true; 3]);
    for _ in 0..5 {
        assert_eq!(checked_product::<T>(rig, [9, 7, 40_001], [true; 3]), first);
    }
}

fn a_panel_too_tall_to_copy(backend: Backend) {
    check_cheaply::<f64>(&Rig::new::<f64>(&backend), (600_001, 9));
}

fn callers_share_too_many_workers(backend: Backend) {
    let rig = &Rig::new::<f64>(&Backend { threads: 16, ..backend });
    std::thread::scope(|scope| {
        scope.spawn(|| check_cheaply::<f64>(rig, (1100, 1100)));
        scope.spawn(|| check_cheaply::<f64>(rig, (7001, 150)));
        scope.spawn(|| check_cholesky_cheaply::<f64>(rig, 1100));
        scope.spawn(|| checked_product::<f64>(rig, [500, 300, 1700], [true; 3]));
    });
}
