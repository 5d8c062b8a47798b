//! Least squares finds dependent columns, and takes no others for them.

use hybla::Error;
use hybla::ndarray::{Array1, Array2, Axis, ShapeBuilder};

use crate::harness::{Layout, Matrix, Number, Operand, Rig, adjoint, random, real, s, widen};

on_every_backend!(
    dependence_is_found_in_any_units,
    units_do_not_make_columns_dependent,
    graded_rows_keep_their_digits,
);
on_backends!(dependence_is_found_in_many_matrices<T>: inline; gpu_default_tiles);
on_backends!(long_sums_keep_their_digits<T>: inline; gpu_default_tiles);

/// The solution and the rank.
fn fit<T: Number>(rig: &Rig, a: &Matrix, b: &Matrix, turn: usize) -> (Matrix, usize) {
    let [a, b] = [a, b].map(|values| Operand::<T>::new(values, Layout::ORDERS[turn % 2]));
    let found = rig.lstsq_with_rank(&a.view(), &b.view(), None).unwrap();
    (widen(&found.x), found.rank)
}

/// QR's factors name the column. It returns the ranks of A and of a wide adjoint.
#[track_caller]
fn assert_named<T: Number>(rig: &Rig, tall: &Matrix, col: usize, turn: usize) -> Vec<usize> {
    let given = Operand::<T>::new(tall, Layout::ORDERS[turn % 2]);
    let error = rig.qr(&given.view()).unwrap().require_full_rank(None).unwrap_err();
    let is_expected = matches!(error, Error::RankDeficient { index, .. } if index == col);
    assert!(is_expected, "{error}, not {col}, for {:?} in turn {turn}", tall.dim());
    let wide = (!tall.is_square()).then(|| adjoint(tall));
    let rank = |a: &Matrix| fit::<T>(rig, a, &random((a.nrows(), 1), 2), turn).1;
    [tall].into_iter().chain(&wide).map(rank).collect()
}

#[track_caller]
fn assert_depends<T: Number>(rig: &Rig, tall: &Matrix, col: usize, turn: usize) {
    let ranks = assert_named::<T>(rig, tall, col, turn);
    assert!(ranks.iter().all(|rank| rank + 1 == tall.ncols()), "{ranks:?} for {:?}", tall.dim());
}

/// As `T` holds them, with a strong diagonal.
fn independent<T: Number>(shape: (usize, usize), seed: u64) -> Matrix {
    let mut a = random(shape, seed);
    a.diag_mut().mapv_inplace(|entry| entry + 2.0 * (shape.1 as f64).sqrt());
    a.mapv(|entry| T::narrow(entry).widen())
}

fn with_a_combination_at(mut a: Matrix, col: usize) -> Matrix {
    let combination = &a.column(0) / 3.0 - &a.column(col - 1) / 7.0;
    a.column_mut(col).assign(&combination);
    a
}

/// Powers of two from `reach` down to its reciprocal.
fn falling(len: usize, reach: f64) -> Matrix {
    let exponents = Array1::linspace(reach.log2(), -reach.log2(), len);
    real(exponents.mapv(|exponent| exponent.round().exp2()).insert_axis(Axis(1)))
}

fn dependence_is_found_in_any_units<T: Number>(rig: &Rig) {
    let reach = T::SMALLEST_NORMAL.powf(-0.6);
    for (turn, (shape, col)) in
        [((45, 37), 20), ((37, 37), 36), ((5, 3), 1)].into_iter().enumerate()
    {
        let a = with_a_combination_at(independent::<T>(shape, 1), col);
        assert_depends::<T>(rig, &a, col, turn);
        assert_depends::<T>(rig, &(&a * &falling(shape.1, reach).t()), col, turn);
        // The lightest rows of a tall matrix count as rounding errors, so its rank is lower still.
        let ranks = assert_named::<T>(rig, &(&a * &falling(shape.0, reach.sqrt())), col, turn);
        assert!(ranks[0] < shape.1 && ranks.last() == Some(&(shape.1 - 1)), "{ranks:?}");
    }
    for row in 0..6 {
        let mut a = with_a_combination_at(independent::<T>((30, 5), row as u64), 4);
        a.row_mut(row).mapv_inplace(|entry| entry / T::EPSILON.sqrt().sqrt());
        assert_depends::<T>(rig, &a, 4, row);
    }
    // The third is a small difference of the others, so no diagonal entry of R is tiny.
    let mut a = independent::<T>((40, 3), 1);
    let near = &a.column(0) + &a.column(2) * T::EPSILON.sqrt();
    a.column_mut(1).assign(&near);
    assert_depends::<T>(rig, &a, 2, 0);
}

fn dependence_is_found_in_many_matrices<T: Number>(rig: &Rig) {
    for seed in 0..300 {
        let cols = 2 + seed % 23;
        let a =
            random((cols + seed % 3 * 4, cols), seed as u64).mapv(|entry| T::narrow(entry).widen());
        assert_depends::<T>(rig, &with_a_combination_at(a, cols - 1), cols - 1, seed);
    }
    for rows in [100, 1000, 16_000, 300_000] {
        let constants = real(Array2::from_shape_fn((rows, 2), |(_, col)| [0.1, 0.7][col]));
        let is_odd = |row: usize| (row % 2) as f64;
        let dummies = real(Array2::from_shape_fn((rows, 3), |(row, col)| {
            [1.0, is_odd(row), 1.0 - is_odd(row)][col]
        }));
        for turn in 0..2 {
            assert_depends::<T>(rig, &constants, 1, turn);
            assert_depends::<T>(rig, &dummies, 2, turn);
        }
    }
}

#[track_caller]
fn assert_near<T: Number>(found: &Matrix, expected: &Matrix, epsilons: f64) {
    for error in (found - expected).iter().map(|error| error.norm() / T::EPSILON) {
        assert!(error <= epsilons, "{error} ε");
    }
}

fn solution<T: Number>(len: usize) -> Matrix {
    random((len, 1), 3).mapv(|entry| T::narrow(entry).widen())
}

fn units_do_not_make_columns_dependent<T: Number>(rig: &Rig) {
    let (a, x) = (independent::<T>((45, 20), 1), solution::<T>(20));
    let units = falling(20, T::SMALLEST_NORMAL.powf(-0.6));
    for (turn, units) in [units.view(), units.slice(s![..;-1, ..])].into_iter().enumerate() {
        let found = fit::<T>(rig, &(&a * &units.t()), &a.dot(&x), turn).0;
        assert_near::<T>(&(found * units), &x, 30.0);
    }
}

fn graded_rows_keep_their_digits<T: Number>(rig: &Rig) {
    for (turn, shape) in [(20, 20), (40, 37)].into_iter().enumerate() {
        let (a, x) = (independent::<T>(shape, 1), solution::<T>(shape.1));
        let weights = falling(shape.0, T::SMALLEST_NORMAL.powf(-0.4));
        let found = fit::<T>(rig, &(&a * &weights), &(a.dot(&x) * &weights), turn).0;
        assert_near::<T>(&found, &x, 100.0);
    }
}

/// A straight line through exact data, beside enough other columns to need block reflectors.
fn long_sums_keep_their_digits<T: Number>(rig: &Rig) {
    for (rows, cols) in [(3_000_000, 2), (400_000, 18)] {
        let entry = |(row, col): (usize, usize)| match col {
            0 => 1.0,
            _ => ((row * (2 * col + 1)) % (1009 + 2 * col)) as f64 / 1024.0,
        };
        let a = Array2::from_shape_fn((rows, cols).f(), |at| T::narrow(entry(at).into()));
        let found = rig.lstsq(&a, &a.sum_axis(Axis(1)).insert_axis(Axis(1))).unwrap();
        assert_near::<T>(&widen(&found), &Matrix::ones((cols, 1)), 250.0);
    }
}
