//! Shapes that reach each path of the triangular, conjugating and Householder kernels.
//!
//! Within one tile, solves and Cholesky halve a triangle down to what fits in shared memory, and
//! products down to at most 512. A conjugate that cuBLAS cannot express is copied in squares of
//! 512. QR has the pipelines and strips that [`panels`](crate::panels) describes.

use hybla::ndarray::Array2;
use hybla::{Report, Triangle};
use hybla_check::Operator::General;
use hybla_check::{
    FACTOR_BOUND, PRODUCT_BOUND, cholesky_residual, product_residual, qr_residual, random_matrix,
    strengthen_diagonal,
};

use crate::harness::triangles::TRIANGLES;
use crate::harness::{Form, Layout, Number, Rig};
use crate::level3::{Case, Routine};
use crate::{cholesky, qr};

on_backends!(small_triangles<T>: inline, emulated_wide; gpu_wide);
on_backends!(large_symmetric_products<T>: ; gpu_wide);
on_backends!(large_rank_updates<T>: ; gpu_wide);
on_backends!(large_triangular_products<T>: ; gpu_wide);
on_backends!(large_triangular_solves<T>: ; gpu_wide);
on_backends!(a_sample_of_large_triangles<T>: inline, emulated_wide;);
on_backends!(cholesky_by_halves<T>: inline, emulated_wide; gpu_wide);
on_backends!(conjugates_in_several_squares<T>: emulated_wide; gpu_wide);
on_backends!(ragged_qr_strips<T>: inline, emulated_wide; gpu_wide, gpu_strips);
on_backends!(qr_rows_in_many_blocks<T>: inline, emulated_wide; gpu_wide, gpu_strips);

const LARGE: [usize; 2] = [531, 3];

/// From one turn to the next, every memory order flips and A gains or loses its conjugation.
fn check_turn<T: Number>(rig: &Rig, cases: impl Iterator<Item = Case>, turn: usize) {
    for (index, case) in cases.enumerate() {
        let forms = [Form::ALL[(index / 2 + 2 * turn + turn / 2) % 4], Form::ALL[index / 3 % 4]];
        Case { forms, ..case }.with_orders((7 * (turn % 2)) ^ (index / 4)).check::<T>(rig);
    }
}

fn small_triangles<T: Number>(rig: &Rig) {
    for turn in 0..if rig.backend.is_gpu() { 4 } else { 1 } {
        check_turn::<T>(rig, Case::all([139, 11]).into_iter(), turn);
    }
}

fn check_large<T: Number>(rig: &Rig, is_chosen: fn(Routine) -> bool) {
    let cases = Case::all(LARGE).into_iter().filter(|case| is_chosen(case.routine));
    (0..2).for_each(|turn| check_turn::<T>(rig, cases.clone(), turn));
}

fn large_symmetric_products<T: Number>(rig: &Rig) {
    check_large::<T>(rig, |routine| matches!(routine, Routine::Symm(_) | Routine::Hemm(_)));
}

fn large_rank_updates<T: Number>(rig: &Rig) {
    use Routine::{Her2k, Herk, Syr2k, Syrk};
    check_large::<T>(rig, |routine| matches!(routine, Syrk | Herk | Syr2k | Her2k));
}

fn large_triangular_products<T: Number>(rig: &Rig) {
    check_large::<T>(rig, |routine| matches!(routine, Routine::Trmm(..)));
}

fn large_triangular_solves<T: Number>(rig: &Rig) {
    check_large::<T>(rig, |routine| matches!(routine, Routine::Trsm(..)));
}

/// The CPU's leaves are smaller, so the small triangles already reach its paths.
fn a_sample_of_large_triangles<T: Number>(rig: &Rig) {
    check_turn::<T>(rig, Case::all(LARGE).into_iter().skip(size_of::<T>() / 4).step_by(5), 0);
}

/// Factors a random matrix in each memory order, with a check that costs no more than reading it.
pub fn check_cholesky_cheaply<T: Number>(rig: &Rig, order: usize) -> [Report; 2] {
    [false, true].map(|column_major| {
        let mut a = random_matrix::<T>((order, order), column_major, 1).unwrap();
        strengthen_diagonal(&mut a);
        let cholesky = rig.cholesky(&a, Triangle::Lower).unwrap();
        let error = cholesky_residual(&a, &cholesky.factor());
        assert!(error <= FACTOR_BOUND, "{error} for order {order}, column-major: {column_major}");
        rig.assert_placement(cholesky.report(), order);
        cholesky.report().clone()
    })
}

fn cholesky_by_halves<T: Number>(rig: &Rig) {
    for (triangle, order) in TRIANGLES.into_iter().zip(Layout::ORDERS) {
        cholesky::check_in_place::<T>(rig, 139, triangle, order);
    }
    for order in [31, 32, 33, 64, 65, 128, 531, 643] {
        check_cholesky_cheaply::<T>(rig, order);
    }
}

/// β = −1 shows a square that applies it again.
fn conjugates_in_several_squares<T: Number>(rig: &Rig) {
    let (m, n, k) = (531, 523, 517);
    let mixed_orders =
        [[true, false, true], [false, true, true], [false, false, false], [true, true, true]];
    for orders in mixed_orders.into_iter().take(if T::IS_COMPLEX { 4 } else { 1 }) {
        let [a, b, mut c] = [((m, k), 0), ((k, n), 1), ((m, n), 2)]
            .map(|(shape, index)| random_matrix::<T>(shape, orders[index], index as u64).unwrap());
        let (negated, identity) = (c.mapv(|entry| -entry), Array2::eye(n));
        let report =
            rig.gemm(T::one(), &hybla::conj(&a), &hybla::conj(&b), -T::one(), &mut c).unwrap();
        rig.assert_placement(&report, 0);
        let [a, b] = [a, b].map(|matrix| matrix.mapv_into(T::conj));
        let terms = [[&a, &b], [&negated, &identity]].map(|term| term.map(|x| General(x.view())));
        let error = product_residual(General(c.view()), &terms);
        assert!(error <= PRODUCT_BOUND, "{error}, column-major: {orders:?}");
    }
}

/// As [`check_cholesky_cheaply`]. The residual's bound grows with the rows, so τ is checked too:
/// a reflector is unitary only if 2 Re τ = |τ|²‖v‖².
pub fn check_qr_cheaply<T: Number>(rig: &Rig, shape: (usize, usize)) -> [Report; 2] {
    [false, true].map(|column_major| {
        let a = random_matrix::<T>(shape, column_major, 1).unwrap();
        let qr = rig.qr(&a).unwrap();
        let (factors, size) = (qr.factors(), shape.0.max(shape.1) as f64);
        let error = qr_residual(&a, &factors, &qr.tau().unwrap());
        assert!(error <= FACTOR_BOUND, "{error} for {shape:?}, column-major: {column_major}");
        for (col, tau) in qr::taus(&qr).into_iter().enumerate() {
            let tail: f64 =
                (col + 1..shape.0).map(|row| factors[[row, col]].widen().norm_sqr()).sum();
            let error =
                (2.0 * tau.re - tau.norm_sqr() * (1.0 + tail)).abs() / (size.sqrt() * T::EPSILON);
            assert!(error <= FACTOR_BOUND, "τ: {error} in column {col} of {shape:?}");
        }
        rig.assert_placement(qr.report(), shape.0);
        qr.report().clone()
    })
}

fn ragged_qr_strips<T: Number>(rig: &Rig) {
    for order in Layout::ORDERS {
        for shape in [(31, 31), (32, 32), (33, 33), (90, 47), (47, 90), (513, 35)] {
            qr::check::<T>(rig, shape, order);
        }
        qr::check_products_with_q::<T>(rig, (90, 70), order, 5, &Layout::ORDERS);
    }
}

/// The second shape has more blocks than a warp has lanes, and the last has two panels.
fn qr_rows_in_many_blocks<T: Number>(rig: &Rig) {
    for shape in [(8800, 37), (17_000, 5), (4096, 9), (4111, 41), (643, 611)] {
        check_qr_cheaply::<T>(rig, shape);
    }
}
