//! Factorizations and solves that other libraries have got wrong. The answers are LAPACK's.

use hybla::Error;
use hybla::num_complex::{Complex32, Complex64};

use crate::harness::{
    Backend, Layout, Matrix, Number, Operand, Rig, array, complex, embeddings, filled, real, widen,
};

on_every_backend!(
    all_nan_gives_pivots_in_range,
    one_nan_reaches_the_last_pivot,
    subnormal_pivots_divide_exactly,
    subnormal_pivots_solve_exactly,
    the_first_zero_pivot_is_reported,
    a_zero_pivot_from_cancellation_is_reported,
    a_repeated_row_is_singular,
);
on_backends!(the_same_in_strips<T>: ; gpu_strips);
on_backends!(complex_cases:
    inline, scheduled, emulated, emulated_split, emulated_automatic, emulated_tight,
    emulated_below_a_tile;
    gpu, gpu_split, gpu_tight, gpu_strips
);

/// The factors and pivots from each memory order.
fn factor<T: Number>(rig: &Rig, a: &Matrix) -> [(Matrix, Vec<usize>); 2] {
    Layout::ORDERS.map(|order| {
        let lu = rig.lu_factor(&Operand::<T>::new(a, order).view()).unwrap();
        rig.assert_placement(lu.report(), a.nrows());
        (widen(&lu.factors()), lu.pivots().to_vec())
    })
}

/// The solution from each memory order.
fn solve<T: Number>(rig: &Rig, a: &Matrix, b: &Matrix) -> [Matrix; 2] {
    Layout::ORDERS.map(|order| {
        let [a, b] = [a, b].map(|values| Operand::<T>::new(values, order));
        widen(&rig.lu_factor(&a.view()).unwrap().solve(&b.view()).unwrap())
    })
}

/// The index of the zero pivot, and the completed factors and pivots, from each memory order.
fn factor_singular<T: Number>(rig: &Rig, a: &Matrix) -> [(usize, Matrix, Vec<usize>); 2] {
    Layout::ORDERS.map(|order| {
        let mut a = Operand::<T>::new(a, order);
        match rig.lu_factor_in_place(&mut a.view_mut()).map(drop) {
            Err(Error::Singular { index, pivots, .. }) => (index, a.values(), pivots),
            other => panic!("{other:?}"),
        }
    })
}

/// 2⁻¹⁰³⁰ in double precision. The reciprocal of twice this overflows.
fn subnormal<T: Number>() -> f64 {
    T::SMALLEST_NORMAL / 256.0
}

fn the_same_in_strips<T: Number>(rig: &Rig) {
    all_nan_gives_pivots_in_range::<T>(rig);
    one_nan_reaches_the_last_pivot::<T>(rig);
    subnormal_pivots_divide_exactly::<T>(rig);
    the_first_zero_pivot_is_reported::<T>(rig);
    a_zero_pivot_from_cancellation_is_reported::<T>(rig);
}

/// The second NaN has the bits with which a pipeline marks what is still to be posted.
fn all_nan_gives_pivots_in_range<T: Number>(rig: &Rig) {
    let embedded = embeddings(3).map(|place| place.embed(&filled((3, 3), f64::NAN)));
    let whole = [f64::NAN, f64::from_bits(u64::MAX)].map(|nan| filled((53, 53), nan));
    for a in embedded.iter().chain(&whole) {
        for (factors, pivots) in factor::<T>(rig, a) {
            let n = a.nrows();
            assert_eq!(pivots.len(), n);
            assert!(pivots.iter().enumerate().all(|(row, other)| (row..n).contains(other)));
            assert!(factors[[n - 1, n - 1]].is_nan());
        }
    }
}

fn one_nan_reaches_the_last_pivot<T: Number>(rig: &Rig) {
    let case = real(array![[1.0, 2.0, 3.0], [f64::NAN, 5.0, 6.0], [7.0, 8.0, 10.0]]);
    for place in embeddings(3) {
        let at = place.at;
        for (factors, pivots) in factor::<T>(rig, &place.embed(&case)) {
            assert!(factors[[at + 2, at + 2]].is_nan(), "{place:?}");
            assert_eq!(factors[[at, at]], complex(7.0, 0.0), "{place:?}");
            assert_eq!(pivots[at..at + 3], [at + 2, at + 1, at + 2], "{place:?}");
        }
    }
}

fn subnormal_pivots_divide_exactly<T: Number>(rig: &Rig) {
    let t = subnormal::<T>();
    let case = real(array![[2.0 * t, 0.0], [t, 2.0 * t]]);
    let expected = real(array![[2.0 * t, 0.0], [0.5, 2.0 * t]]);
    for place in embeddings(2) {
        for (factors, _) in factor::<T>(rig, &place.embed(&case)) {
            assert_eq!(factors, place.embed(&expected), "{place:?}");
        }
    }
}

fn subnormal_pivots_solve_exactly<T: Number>(rig: &Rig) {
    let t = subnormal::<T>();
    let (a, b) = (real(array![[2.0 * t, 0.0], [t, 2.0 * t]]), real(array![[2.0 * t], [3.0 * t]]));
    for place in embeddings(2) {
        for x in solve::<T>(rig, &place.embed(&a), &place.embed_rows(&b)) {
            assert_eq!(x, place.embed_rows(&filled((2, 1), 1.0)), "{place:?}");
        }
    }
}

fn the_first_zero_pivot_is_reported<T: Number>(rig: &Rig) {
    let mut a = Matrix::eye(300);
    (a[[199, 199]], a[[259, 259]]) = (Complex64::ZERO, Complex64::ZERO);
    for (index, factors, pivots) in factor_singular::<T>(rig, &a) {
        assert_eq!(index, 199);
        assert_eq!(factors, a);
        assert_eq!(pivots, Vec::from_iter(0..300));
    }
}

fn a_zero_pivot_from_cancellation_is_reported<T: Number>(rig: &Rig) {
    let (case, expected) = (array![[1.0, 2.0], [2.0, 4.0]], array![[2.0, 4.0], [0.5, 0.0]]);
    let (case, expected) = (real(case), real(expected));
    for place in embeddings(2) {
        for (index, factors, pivots) in factor_singular::<T>(rig, &place.embed(&case)) {
            assert_eq!((index, pivots[place.at]), (place.at + 1, place.at + 1));
            assert_eq!(factors, place.embed(&expected), "{place:?}");
        }
    }
}

fn a_repeated_row_is_singular<T: Number>(rig: &Rig) {
    for layout in [Layout::RepeatedRow, Layout::RepeatedColumn, Layout::RepeatedEntry] {
        let a = Operand::<T>::new(&filled((37, 37), 2.0), layout);
        let error = rig.lu_factor(&a.view()).unwrap_err();
        assert!(matches!(error, Error::Singular { index: 1, .. }), "{error}");
    }
}

fn complex_cases(backend: Backend) {
    fn both<T: Number>(rig: &Rig) {
        pivots_go_by_the_sum_of_both_parts::<T>(rig);
        a_plain_solve_neither_transposes_nor_conjugates::<T>(rig);
    }
    both::<Complex32>(&Rig::new::<Complex32>(&backend));
    both::<Complex64>(&Rig::new::<Complex64>(&backend));
}

fn pivots_go_by_the_sum_of_both_parts<T: Number>(rig: &Rig) {
    let case = array![[complex(3.0, 0.0), Complex64::ONE], [complex(2.0, 2.0), Complex64::ONE]];
    for place in embeddings(2) {
        for (_, pivots) in factor::<T>(rig, &place.embed(&case)) {
            assert_eq!(pivots[place.at], place.at + 1, "{place:?}");
        }
    }
}

fn a_plain_solve_neither_transposes_nor_conjugates<T: Number>(rig: &Rig) {
    let (zero, one, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
    let (a, inverse) = (array![[one, i], [zero, one]], array![[one, -i], [zero, one]]);
    for place in embeddings(2) {
        for x in solve::<T>(rig, &place.embed(&a), &place.embed_rows(&Matrix::eye(2))) {
            assert_eq!(x, place.embed_rows(&inverse), "{place:?}");
        }
    }
}
