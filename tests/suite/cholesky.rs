//! The Cholesky factorization, and the matrices that have none.

use hybla::ndarray::Array2;
use hybla::{Error, Report, Triangle};

use crate::harness::backend::TILE;
use crate::harness::reference::{FACTOR_BOUND, factor_residual};
use crate::harness::triangles::{Half, Meaning, TRIANGLES, is_unchanged, positive_definite};
use crate::harness::{
    Backend, Form, Input, Layout, Matrix, Number, Operand, Rig, adjoint, array, embeddings, random,
    real, widen,
};

on_every_backend!(
    in_place,
    owning,
    the_first_bad_pivot_is_reported,
    a_pivot_lost_to_cancellation_is_reported,
    extreme_scales_are_exact,
    a_bad_pivot_makes_no_nan,
);
on_backends!(a_bad_pivot_in_a_wide_panel_makes_no_nan<T>: inline, emulated_wide; gpu_wide, gpu_default_tiles);
on_backends!(a_bad_pivot_ends_the_arithmetic: inline, scheduled, emulated; gpu);

pub fn check_in_place<T: Number>(
    rig: &Rig,
    order: usize,
    triangle: Triangle,
    layout: Layout,
) -> Report {
    let half = Half(triangle, Meaning::Hermitian);
    let mut a = Operand::<T>::new(&half.guarded(&positive_definite(order, 1)), layout);
    let old = a.values();
    let (l, report) = {
        let mut view = a.view_mut();
        let cholesky = rig.cholesky_in_place(&mut view, triangle).unwrap();
        (widen(&cholesky.l().unwrap()), cholesky.report().clone())
    };
    assert!(half.rest_is_unchanged(&old, &a.values()), "{order}, {triangle:?}, {layout:?}");
    let stored = Half(triangle, Meaning::Triangular).completed(&a.values());
    assert_factors(half, &old, &stored, &l, T::EPSILON);
    rig.assert_placement(&report, order + TILE);
    report
}

fn assert_factors(half: Half, a: &Matrix, stored: &Matrix, l: &Matrix, epsilon: f64) {
    assert_eq!(*stored, if half.0 == Triangle::Lower { l.clone() } else { adjoint(l) });
    assert!(l.diag().iter().all(|pivot| pivot.re > 0.0 && pivot.im == 0.0));
    let error = factor_residual(&half.completed(a), l, &adjoint(l), epsilon);
    assert!(error <= FACTOR_BOUND, "{error} for order {}, {half:?}", a.nrows());
}

fn in_place<T: Number>(rig: &Rig) {
    for triangle in TRIANGLES {
        for order in [0, 1, 2, 16, 17, 70] {
            for layout in Layout::ORDERS {
                check_in_place::<T>(rig, order, triangle, layout);
            }
        }
        for &layout in Layout::WRITABLE {
            check_in_place::<T>(rig, 37, triangle, layout);
        }
    }
}

fn owning<T: Number>(rig: &Rig) {
    for half in TRIANGLES.map(|triangle| Half(triangle, Meaning::Hermitian)) {
        for (turn, &layout) in Layout::WRITABLE.iter().enumerate() {
            for order in [0, 1, 37] {
                let values = half.poisoned(&positive_definite(order, 2));
                let a = Input::<T>::new(&values, Form::ALL[turn % 4], layout);
                let old = a.values();
                let cholesky = a.with_view(|a| rig.cholesky(a, half.0)).unwrap();
                assert!(is_unchanged(&old, &a.values()));
                assert_factors(
                    half,
                    &old,
                    &widen(&cholesky.factor()),
                    &widen(&cholesky.l().unwrap()),
                    T::EPSILON,
                );
            }
        }
    }
}

fn assert_fails_at<T: Number>(rig: &Rig, a: &Matrix, expected: usize) {
    for (triangle, order) in
        TRIANGLES.into_iter().flat_map(|half| Layout::ORDERS.map(|order| (half, order)))
    {
        let error = rig.cholesky(&Operand::<T>::new(a, order).view(), triangle).unwrap_err();
        let is_expected =
            matches!(error, Error::NotPositiveDefinite { index, .. } if index == expected);
        assert!(is_expected, "{error}, but expected index {expected}: {triangle:?}, {order:?}");
    }
}

fn the_first_bad_pivot_is_reported<T: Number>(rig: &Rig) {
    for pivot in [-1.0, f64::NAN, 0.0] {
        for place in embeddings(1) {
            assert_fails_at::<T>(rig, &place.embed(&real(array![[pivot]])), place.at);
        }
    }
    for (pivot, triangle, order) in [(-1.0, Triangle::Lower, 0), (f64::NAN, Triangle::Upper, 1)] {
        let mut a = Matrix::eye(300);
        (a[[199, 199]], a[[259, 259]]) = (pivot.into(), pivot.into());
        let mut a = Operand::<T>::new(&a, Layout::ORDERS[order]);
        let error = rig.cholesky_in_place(&mut a.view_mut(), triangle).unwrap_err();
        assert!(matches!(error, Error::NotPositiveDefinite { index: 199, .. }), "{error}");
    }
}

fn a_pivot_lost_to_cancellation_is_reported<T: Number>(rig: &Rig) {
    for coupling in [2.0, 3.0, f64::NAN] {
        for place in embeddings(2) {
            let case = real(array![[1.0, coupling], [coupling, 4.0]]);
            assert_fails_at::<T>(rig, &place.embed(&case), place.at + 1);
        }
    }
}

fn a_bad_pivot_makes_no_nan<T: Number>(rig: &Rig) {
    for (turn, at) in [0, 5, 15, 16, 40, 69].into_iter().enumerate() {
        check_bad_pivot::<T>(rig, 70, at, turn);
    }
}

fn a_bad_pivot_in_a_wide_panel_makes_no_nan<T: Number>(rig: &Rig) {
    for (turn, at) in [3, 130, 599, 610].into_iter().enumerate() {
        check_bad_pivot::<T>(rig, 700, at, turn);
    }
}

/// The matrix of min(i, j) + 1 has a factor of ones. From the bad pivot on it is far from definite.
fn check_bad_pivot<T: Number>(rig: &Rig, order: usize, at: usize, turn: usize) {
    let (half, noise) =
        (Half(TRIANGLES[turn / 2 % 2], Meaning::Hermitian), random((order, order), 1));
    let pivot = [0.0, -4.0][turn % 2];
    let values = Matrix::from_shape_fn((order, order), |(i, j)| match i.min(j) {
        first if first < at => (first as f64 + 1.0).into(),
        _ if (i, j) == (at, at) => (at as f64 + pivot).into(),
        _ => noise[[i, j]] * 1000.0,
    });
    let mut a = Operand::<T>::new(&values, Layout::ORDERS[turn / 3 % 2]);
    let error = rig.cholesky_in_place(&mut a.view_mut(), half.0).unwrap_err();
    assert!(matches!(error, Error::NotPositiveDefinite { index, .. } if index == at), "{error}");
    for ((i, j), entry) in a.values().indexed_iter().filter(|(at, _)| half.stores(*at)) {
        assert!(
            entry.is_finite() && (i.min(j) >= at || *entry == 1.0.into()),
            "{entry} at ({i}, {j})"
        );
    }
}

/// The last pivot would become its root if its panel were still factored.
fn a_bad_pivot_ends_the_arithmetic(backend: Backend) {
    const ORDER: usize = 100 * TILE;
    let mut a = Array2::<f64>::eye(ORDER) * 4.0;
    a[[TILE + 1, TILE + 1]] = -1.0;
    let error = Rig::new::<f64>(&backend).cholesky_in_place(&mut a, Triangle::Lower).unwrap_err();
    assert!(matches!(error, Error::NotPositiveDefinite { index, .. } if index == TILE + 1));
    assert_eq!([a[[TILE, TILE]], a[[ORDER - 1, ORDER - 1]]], [2.0, 4.0]);
}

/// The small one makes A subnormal.
fn extreme_scales_are_exact<T: Number>(rig: &Rig) {
    let small = T::SMALLEST_NORMAL.sqrt() / 16.0;
    for scale in [small, 1.0 / small / 32.0] {
        let l = real(array![[2.0, 0.0], [1.0, 2.0]] * scale);
        let a = real(array![[4.0, 2.0], [2.0, 5.0]] * scale * scale);
        for place in embeddings(2) {
            let a = Operand::<T>::new(&place.embed(&a), Layout::ColumnMajor);
            let cholesky = rig.cholesky(&a.view(), Triangle::Lower).unwrap();
            assert_eq!(widen(&cholesky.factor()), place.embed(&l), "{scale:e}, {place:?}");
        }
    }
}
