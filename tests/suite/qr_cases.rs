//! Columns whose squares are out of range, or that need no reflector. The answers are LAPACK's.

use hybla::num_complex::Complex64;

use crate::harness::reference::{self, ENTRY_BOUND, FACTOR_BOUND, largest, length};
use crate::harness::{
    Backend, Layout, Matrix, Number, Operand, Rig, array, complex, embeddings, random, real, widen,
};
use crate::qr::{assert_is_lapacks, taus};

on_every_backend!(extreme_scales, lone_heads, negligible_tails, nan_is_passed_on);
on_backends!(nan_in_the_last_row_stays_there: inline, emulated; gpu, gpu_strips);
on_backends!(mixed_magnitudes<T>: inline, scheduled, emulated; gpu, gpu_wide, gpu_strips);
on_backends!(a_tall_column_near_overflow<T>: inline, emulated; gpu_wide, gpu_strips);
on_backends!(the_same_in_strips<T>: ; gpu_strips);

/// 1e200 in double precision. Its square overflows, and that of its reciprocal underflows.
fn huge<T: Number>() -> f64 {
    if T::EPSILON < 1e-10 { 1e200 } else { 1e25 }
}

fn the_same_in_strips<T: Number>(rig: &Rig) {
    extreme_scales::<T>(rig);
    lone_heads::<T>(rig);
    negligible_tails::<T>(rig);
    nan_is_passed_on::<T>(rig);
}

fn extreme_scales<T: Number>(rig: &Rig) {
    let (subnormal, near_overflow) = (T::SMALLEST_NORMAL / 256.0, 0.25 / T::SMALLEST_NORMAL);
    for scale in [huge::<T>(), 1.0 / huge::<T>(), subnormal, near_overflow] {
        let case = real(array![[3.0 * scale, 0.0], [4.0 * scale, 1.0]]);
        for place in embeddings(2) {
            for order in Layout::ORDERS {
                let qr = rig.qr(&Operand::<T>::new(&place.embed(&case), order).view()).unwrap();
                let (factors, at) = (widen(&qr.factors()), place.at);
                let pairs = [
                    (factors[[at, at]] / scale, -5.0),
                    (taus(&qr)[at], 1.6),
                    (factors[[at + 1, at]], 0.5),
                    (factors[[at, at + 1]], -0.8),
                    (factors[[at + 1, at + 1]], 0.6),
                ];
                let error =
                    largest(pairs.iter().map(|(found, exact)| (found / exact - 1.0).norm()));
                assert!(error <= ENTRY_BOUND * T::EPSILON, "{pairs:?} at {scale:e}, {place:?}");
            }
        }
    }
}

/// With nothing below it, a real head is left alone, and a complex one is turned real.
fn lone_heads<T: Number>(rig: &Rig) {
    for head in [complex(-2.0, 0.0), complex(3.0, 4.0), complex(0.0, -2.0)] {
        for place in embeddings(1) {
            let a = Operand::<T>::new(&place.embed(&array![[head]]), Layout::ColumnMajor);
            assert_is_lapacks(&a.values(), &rig.qr(&a.view()).unwrap());
        }
    }
}

/// A tail that is not zero gets a reflector, even if its square vanishes beside the head's.
fn negligible_tails<T: Number>(rig: &Rig) {
    for head in [1.0, huge::<T>()] {
        for place in embeddings(2) {
            let case = real(array![[head, 0.0], [1.0 / huge::<T>(), 1.0]]);
            let a = Operand::<T>::new(&place.embed(&case), Layout::ColumnMajor);
            let (qr, at) = (rig.qr(&a.view()).unwrap(), place.at);
            let ratio = qr.factors()[[at, at]].widen() / head;
            let error = largest([(ratio + 1.0).norm(), (taus(&qr)[at] - 2.0).norm()].into_iter());
            assert!(error <= ENTRY_BOUND * T::EPSILON, "{error} for {head:e}, {place:?}");
        }
    }
}

fn nan_is_passed_on<T: Number>(rig: &Rig) {
    for nan in [f64::NAN, f64::from_bits(u64::MAX)] {
        for place in embeddings(2) {
            let case = place.embed(&real(array![[1.0, 2.0], [nan, 3.0]]));
            let qr = rig.qr(&Operand::<T>::new(&case, Layout::RowMajor).view()).unwrap();
            assert!(qr.factors()[[place.at, place.at]].is_nan(), "{place:?}");
        }
    }
}

/// The last row has no tail, so it needs no reflector that could spread its NaN.
fn nan_in_the_last_row_stays_there(backend: Backend) {
    let a = array![[1.0, f64::NAN, 3.0], [1.0, 1.0, 4.0]];
    let qr = Rig::new::<f64>(&backend).qr(&a).unwrap();
    assert_eq!(qr.tau().unwrap()[1], 0.0);
    let corner = qr.factors()[[1, 2]];
    assert!((corner - 0.5f64.sqrt()).abs() <= ENTRY_BOUND * f64::EPSILON, "{corner}");
}

/// The second column's norm is in range, but the sum of its entries is not.
fn a_tall_column_near_overflow<T: Number>(rig: &Rig) {
    for rows in [4000, 9000] {
        let norm = 0.125 / T::SMALLEST_NORMAL;
        let entries = [1.0, norm / f64::sqrt(rows as f64)];
        let values = Matrix::from_shape_fn((rows, 2), |(_, col)| entries[col].into());
        let qr = rig.qr(&Operand::<T>::new(&values, Layout::ColumnMajor).view()).unwrap();
        let error = (qr.factors()[[0, 1]].widen() / norm + 1.0).norm();
        assert!(error <= rows as f64 * T::EPSILON, "{error} for {rows} rows");
    }
}

fn mixed_magnitudes<T: Number>(rig: &Rig) {
    [4003, 5003].into_iter().for_each(|rows| check_mixed_magnitudes::<T>(rig, rows));
}

/// Runs of rows differ so much in size that partial sums of squares cannot share a scale.
pub fn check_mixed_magnitudes<T: Number>(rig: &Rig, rows: usize) {
    let (huge, tiny) = (huge::<T>(), 1.0 / huge::<T>());
    let patterns =
        [[tiny, 1.0, huge, huge / 8.0], [0.0, tiny, tiny * 8.0, 0.0], [huge, 0.0, tiny, 1.0]];
    for (turn, sizes) in patterns.into_iter().enumerate() {
        let mut values = random((rows, 2), 1);
        for (row, entry) in values.column_mut(0).iter_mut().enumerate() {
            *entry *= sizes[row / 700 % 4];
        }
        let a = Operand::<T>::new(&values, Layout::ORDERS[turn % 2]);
        let (qr, (expected, expected_taus)) =
            (rig.qr(&a.view()).unwrap(), reference::qr(&a.values()));
        let (errors, found_taus): (Matrix, _) = (widen(&qr.factors()) - &expected, taus(&qr));
        let tail_error = |col: usize| length(errors.column(col).iter().skip(col + 1).copied());
        let tau_error = |col: usize| Complex64::norm(found_taus[col] - expected_taus[col]);
        let r_error = |at: [usize; 2]| errors[at].norm() / expected[[at[1], at[1]]].norm();
        let errors = [
            tail_error(0),
            tail_error(1),
            tau_error(0),
            tau_error(1),
            r_error([0, 0]),
            r_error([0, 1]),
            r_error([1, 1]),
        ];
        let error = largest(errors.into_iter()) / ((rows as f64).sqrt() * T::EPSILON);
        assert!(error <= FACTOR_BOUND, "{errors:?} for {sizes:?}");
    }
}
