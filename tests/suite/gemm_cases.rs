//! Products that other libraries have got wrong.

use hybla::ndarray::Array2;

use crate::harness::reference::product;
use crate::harness::{
    Layout, Matrix, Number, Operand, Rig, complex, embeddings, filled, s, small_integers, widen,
};

on_every_backend!(
    zero_beta_never_reads_c,
    zero_alpha_never_reads_a_or_b,
    zero_depth_scales_c,
    nan_reaches_only_its_row,
    inputs_keep_their_precision,
    a_and_b_are_one_array,
    operands_are_blocks_of_one_array,
);

/// αAB + βC, with all three in one layout.
fn multiply<T: Number>(
    rig: &Rig,
    layout: Layout,
    (alpha, a, b): (f64, &Matrix, &Matrix),
    (beta, c): (f64, &Matrix),
) -> Matrix {
    let [a, b, mut c] = [a, b, c].map(|values| Operand::<T>::new(values, layout));
    let [alpha, beta] = [alpha, beta].map(|value| T::narrow(value.into()));
    let report = rig.gemm(alpha, &a.view(), &b.view(), beta, &mut c.view_mut()).unwrap();
    rig.assert_placement(&report, 0);
    c.values()
}

/// Small integers that `T` holds as they are.
fn integers<T: Number>(shape: (usize, usize), seed: u64) -> Matrix {
    small_integers(shape, seed).mapv(|entry| T::narrow(entry).widen())
}

fn not_numbers() -> Matrix {
    let mut matrix = filled((2, 2), f64::NAN);
    matrix[[1, 0]] = complex(f64::INFINITY, f64::NAN);
    matrix
}

fn zero_beta_never_reads_c<T: Number>(rig: &Rig) {
    for place in embeddings(2) {
        let shape = (place.order, place.order);
        let (a, b) = (integers::<T>(shape, 1), integers::<T>(shape, 2));
        let (c, expected) = (place.embed(&not_numbers()), product(&a, &b));
        for order in Layout::ORDERS {
            assert_eq!(multiply::<T>(rig, order, (1.0, &a, &b), (0.0, &c)), expected, "{place:?}");
        }
    }
}

fn zero_alpha_never_reads_a_or_b<T: Number>(rig: &Rig) {
    for place in embeddings(2) {
        let shape = (place.order, place.order);
        let (nan, c) = (place.embed(&not_numbers()), integers::<T>(shape, 1));
        for order in Layout::ORDERS {
            let term = (0.0, &nan, &nan);
            assert_eq!(multiply::<T>(rig, order, term, (2.0, &c)), &c + &c, "{place:?}");
            assert_eq!(multiply::<T>(rig, order, term, (0.0, &nan)), filled(shape, 0.0));
        }
    }
}

fn zero_depth_scales_c<T: Number>(rig: &Rig) {
    for shape @ (m, n) in [(1, 1), (37, 21)] {
        let term = (f64::NAN, &filled((m, 0), 0.0), &filled((0, n), 0.0));
        let (c, nan) = (integers::<T>(shape, 1), filled(shape, f64::NAN));
        for &layout in Layout::WRITABLE {
            assert_eq!(multiply::<T>(rig, layout, term, (2.0, &c)), &c + &c, "{layout:?}");
            assert_eq!(multiply::<T>(rig, layout, term, (0.0, &nan)), filled(shape, 0.0));
        }
    }
}

fn nan_reaches_only_its_row<T: Number>(rig: &Rig) {
    for place in embeddings(1) {
        let (a, b) = (place.embed(&filled((1, 1), f64::NAN)), Matrix::eye(place.order));
        let c = multiply::<T>(rig, Layout::RowMajor, (1.0, &a, &b), (0.0, &b));
        for ((i, j), entry) in c.indexed_iter() {
            assert!(if i == place.at { entry.is_nan() } else { *entry == b[[i, j]] }, "{place:?}");
        }
    }
}

/// 1024.5 needs one bit more than TF32 has.
fn inputs_keep_their_precision<T: Number>(rig: &Rig) {
    for place in embeddings(2) {
        let (a, identity) = (place.embed(&filled((2, 2), 1024.5)), Matrix::eye(place.order));
        let c = multiply::<T>(rig, Layout::ColumnMajor, (1.0, &a, &identity), (0.0, &identity));
        assert_eq!(c, a, "{place:?}");
    }
}

fn a_and_b_are_one_array<T: Number>(rig: &Rig) {
    for n in [2, 53] {
        let values = integers::<T>((n, n), 1);
        let operand = Operand::<T>::new(&values, Layout::PaddedRows);
        let a = operand.view();
        for b in [a, a.t()] {
            let mut c = Array2::zeros((n, n));
            let report = rig.gemm(T::one(), &a, &b, T::zero(), &mut c).unwrap();
            assert_eq!(widen(&c), product(&values, &widen(&b)));
            rig.assert_placement(&report, 0);
        }
    }
}

/// The update of a blocked factorization, in which the three operands' lines interleave.
fn operands_are_blocks_of_one_array<T: Number>(rig: &Rig) {
    for (n, k) in [(2, 1), (58, 21)] {
        let mut expected = integers::<T>((n, n), 1);
        let mut operands = Layout::ORDERS.map(|order| Operand::<T>::new(&expected, order));
        let [left, top] = [s![k.., ..k], s![..k, k..]].map(|part| expected.slice(part).to_owned());
        expected.slice_mut(s![k.., k..]).scaled_add(complex(-1.0, 0.0), &product(&left, &top));

        for whole in &mut operands {
            let parts = (s![k.., ..k], s![..k, k..], s![k.., k..]);
            let (a, b, mut c) = whole.view_mut().multi_slice_move(parts);
            let report = rig.gemm(-T::one(), &a, &b, T::one(), &mut c).unwrap();
            assert_eq!(whole.values(), expected);
            rig.assert_placement(&report, 0);
        }
    }
}
