//! Least squares without full rank, against known solutions of least norm.

use hybla::ndarray::{Array2, Axis, concatenate};

use crate::harness::reference::{infinity_norm, product};
use crate::harness::spectra::{as_row, assert_small, orthonormal, random_in, with_values};
use crate::harness::{Form, Input, Layout, Matrix, Number, Rig, adjoint, array, real, s, widen};

on_every_backend!(
    any_shape_and_rank,
    dependent_columns_beside_others_in_any_units,
    dependent_rows_beside_others_in_any_units,
);
on_backends!(rcond_counts_singular_values<T>: inline, emulated; gpu);
on_backends!(a_group_in_many_units_keeps_its_rank<T>: inline, emulated; gpu);
on_backends!(a_rare_category_gets_the_least_norm<T>: inline; gpu_default_tiles);
on_backends!(dummies_beside_powers_of_a_year_get_the_least_norm<T>: inline; gpu_default_tiles);
on_backends!(a_long_last_column_does_not_swamp_a_wide_fit<T>: inline, emulated; gpu);
on_backends!(extreme_scales_and_an_rcond_of_zero<T>: inline; gpu_default_tiles);

fn fit<T: Number>(
    rig: &Rig,
    [a, b]: [&Matrix; 2],
    rcond: Option<f64>,
    turn: usize,
) -> (Matrix, usize) {
    let [a, b] = [(a, turn), (b, turn / 2)]
        .map(|(x, turn)| Input::<T>::new(x, Form::ALL[turn % 4], Layout::WRITABLE[turn % 7]));
    let found = a.with_view(|a| b.with_view(|b| rig.lstsq_with_rank(a, b, rcond))).unwrap();
    (widen(&found.x), found.rank)
}

#[track_caller]
fn assert_near<T: Number>(found: &Matrix, expected: &Matrix, n: usize) {
    assert_eq!(found.dim(), expected.dim());
    assert_small::<T>("solution", &(found - expected), n, infinity_norm(expected));
}

fn any_shape_and_rank<T: Number>(rig: &Rig) {
    let cases = [((45, 37), 20), ((21, 50), 20), ((35, 35), 1), ((40, 18), 18), ((6, 4), 0)];
    for (turn, ((m, n), rank)) in cases.into_iter().enumerate() {
        let values = Vec::from_iter((0..rank).map(|i| 1.0 + i as f64 / 20.0));
        let reciprocals = Vec::from_iter(values.iter().map(|value| value.recip()));
        let (a, b) = (with_values::<T>((m, n), &values, [1, 2]), random_in::<T>((m, 3), 3));
        let expected = product(&with_values::<T>((n, m), &reciprocals, [2, 1]), &b);
        let (x, found) = fit::<T>(rig, [&a, &b], None, turn);
        assert_eq!(found, rank);
        assert_near::<T>(&x, &expected, m.max(n));

        let [a, b] = [a, b].map(|entries| hybla::Matrix::from(entries.mapv(T::narrow)));
        assert_near::<T>(&widen(&rig.lstsq(&a, &b).unwrap().view().unwrap()), &expected, m.max(n));
    }
}

/// Orthonormal columns in units from huge to tiny, each third one again times 2, and a zero one.
/// The pseudo-inverse shares such a pair's weight as 1 to 2. It returns A, A⁺ and the units.
fn repeated_in_units<T: Number>(rows: usize, rank: usize) -> (Matrix, Matrix, Vec<f64>) {
    let q = orthonormal::<T>((rows, rank), 1).mapv(|entry| T::narrow(entry).widen());
    let reach = T::SMALLEST_NORMAL.log2() * 0.4;
    let unit =
        |col: usize| (reach * ((col * 5 % rank) as f64 * 2.0 / rank as f64 - 1.0)).round().exp2();
    let shares = (0..rank).map(|col| (col, 1.0, if col % 3 == 0 { 0.2 } else { 1.0 }));
    let shares = shares.chain((0..rank).step_by(3).map(|col| (col, 2.0, 0.4)));
    let shares = Vec::from_iter(shares.chain([(0, 0.0, 0.0)]));
    let a = Matrix::from_shape_fn((rows, shares.len()), |(i, j)| {
        q[[i, shares[j].0]] * shares[j].1 * unit(shares[j].0)
    });
    let inverse = Matrix::from_shape_fn((shares.len(), rows), |(j, i)| {
        q[[i, shares[j].0]].conj() * shares[j].2 / unit(shares[j].0)
    });
    (a, inverse, shares.iter().map(|share| unit(share.0)).collect())
}

fn dependent_columns_beside_others_in_any_units<T: Number>(rig: &Rig) {
    for (turn, (rows, rank)) in [(50, 27), (21, 18), (7, 4)].into_iter().enumerate() {
        let ((a, inverse, units), b) =
            (repeated_in_units::<T>(rows, rank), random_in::<T>((rows, 2), 2));
        let (x, found) = fit::<T>(rig, [&a, &b], None, turn);
        assert_eq!(found, rank);
        let units = as_row(&units).insert_axis(Axis(1));
        assert_near::<T>(&(x * &units), &(product(&inverse, &b) * &units), rows);
    }
}

fn dependent_rows_beside_others_in_any_units<T: Number>(rig: &Rig) {
    let (a, inverse, units) = repeated_in_units::<T>(50, 27);
    let b = random_in::<T>((units.len(), 2), 2) * as_row(&units).insert_axis(Axis(1));
    let (x, rank) = fit::<T>(rig, [&adjoint(&a), &b], None, 1);
    assert_eq!(rank, 27);
    assert_near::<T>(&x, &product(&adjoint(&inverse), &b), 50);
}

fn rcond_counts_singular_values<T: Number>(rig: &Rig) {
    let values = [1.0, 0.5, 0.25, 0.125];
    for (turn, (m, n)) in [(30, 4), (4, 30)].into_iter().enumerate() {
        let (a, b) = (with_values::<T>((m, n), &values, [1, 2]), random_in::<T>((m, 1), 3));
        for (rcond, rank) in [(0.0, 4), (1e-4, 4), (0.1, 4), (0.2, 3), (0.6, 1)] {
            let inverted = values.map(|value| if value > rcond { value.recip() } else { 0.0 });
            let (x, found) = fit::<T>(rig, [&a, &b], Some(rcond), turn);
            assert_eq!(found, rank);
            assert_near::<T>(&x, &product(&with_values::<T>((n, m), &inverted, [2, 1]), &b), 30);
        }
    }
    // The columns are as independent as can be, so QR alone would keep both.
    let (a, b) = (real(array![[1.0, 0.0], [0.0, 1e-6]]), Matrix::ones((2, 1)));
    assert_eq!(fit::<T>(rig, [&a, &b], Some(1e-5), 0), (real(array![[1.0], [0.0]]), 1));
}

/// One dependence links a huge column to tiny ones, which the fit needs.
fn a_group_in_many_units_keeps_its_rank<T: Number>(rig: &Rig) {
    let q = orthonormal::<T>((30, 3), 1);
    let sum = q.sum_axis(Axis(1)).insert_axis(Axis(1)) / T::EPSILON.powi(2);
    let (a, b) = (concatenate![Axis(1), q, sum], random_in::<T>((30, 1), 2));
    let (x, rank) = fit::<T>(rig, [&a, &b], None, 0);
    assert_eq!(rank, 3);
    let (fitted, best) = (product(&a, &x), product(&q, &product(&adjoint(&q), &b)));
    // The rule gives up half of the digits to stay near the least norm.
    assert!(infinity_norm(&(fitted - &best)) <= T::EPSILON.sqrt() * infinity_norm(&best));
}

/// An intercept and its dummies differ in length, and must be scaled alike.
fn a_rare_category_gets_the_least_norm<T: Number>(rig: &Rig) {
    const ROWS: usize = 400;
    let category = |row: usize| if row < 4 { 2 } else { row % 2 };
    let slope = |row: usize| if row % 4 < 2 { 1e12 } else { -1e12 };
    let a = real(Array2::from_shape_fn((ROWS, 5), |(row, col)| match col {
        3 => 1.0,
        4 => slope(row),
        _ => f64::from(category(row) == col),
    }));
    let means = [1.0, 2.0, 5.0];
    let b =
        real(Array2::from_shape_fn((ROWS, 1), |(row, _)| means[category(row)] + slope(row) / 1e12));
    let (mut x, rank) = fit::<T>(rig, [&a, &b], None, 0);
    x.slice_mut(s![4, ..]).mapv_inplace(|entry| entry * 1e12);
    assert_eq!(rank, 4);
    assert_near::<T>(&x, &real(array![[-1.0], [0.0], [3.0], [2.0], [1.0]]), 5);
}

/// The powers are so nearly dependent that rounding errors seem to link them to the dummies.
fn dummies_beside_powers_of_a_year_get_the_least_norm<T: Number>(rig: &Rig) {
    let degree = if T::EPSILON > 1e-10 { 2 } else { 4 };
    for stride in [3, 11, 17, 29, 31] {
        let (category, year) = (|row| row * row / 7 % 4, |row| (1950 + row * stride % 70) as f64);
        let a = real(Array2::from_shape_fn((200, 5 + degree), |(row, col)| match col {
            0 => 1.0,
            1..5 => f64::from(category(row) + 1 == col),
            _ => year(row).powi(col as i32 - 4),
        }));
        let (x, rank) = fit::<T>(rig, [&a, &random_in::<T>((200, 1), stride as u64)], None, 0);
        assert_eq!(rank, 4 + degree);
        // The shortest solution is orthogonal to the one dependence.
        let along = x[[0, 0]] - x.slice(s![1..5, 0]).sum();
        assert!(along.norm() <= 0.05 * x[[0, 0]].norm(), "{x}");
    }
}

fn a_long_last_column_does_not_swamp_a_wide_fit<T: Number>(rig: &Rig) {
    let unit = (0.01 / T::EPSILON).log2().round().exp2();
    let a =
        real(array![[1.0, 0.0, 1.0, unit], [0.0, 1.0, 1.0, unit], [1.0, 1.0, -1.0, 2.0 * unit]]);
    // X is orthogonal to A's null vector, (unit, unit, 0, −1).
    let expected = real(array![[1.0], [-1.0], [3.0], [0.0]]);
    let (mut x, rank) = fit::<T>(rig, [&a, &product(&a, &expected)], None, 0);
    x[[3, 0]] *= unit;
    assert_eq!(rank, 3);
    assert_near::<T>(&x, &expected, 4);
}

fn extreme_scales_and_an_rcond_of_zero<T: Number>(rig: &Rig) {
    let huge = 2.0 / T::SMALLEST_NORMAL;
    let (x, _) = fit::<T>(rig, [&Matrix::ones((4, 1)), &(Matrix::ones((4, 1)) * huge)], None, 0);
    assert_near::<T>(&(x / huge), &Matrix::ones((1, 1)), 4);

    let a = real(array![[1.0, 8.0], [3.0, 24.0], [5.0, 40.0]]) * (T::SMALLEST_NORMAL / 1024.0);
    let (x, rank) = fit::<T>(rig, [&a, &a.slice(s![.., ..1]).to_owned()], None, 0);
    assert_eq!(rank, 1);
    assert_near::<T>(&(x * 65.0), &real(array![[1.0], [8.0]]), 3);

    let a = real(Array2::from_diag(&array![1.0, 1e-20, 0.0]));
    assert_eq!(fit::<T>(rig, [&a, &Matrix::ones((3, 1))], Some(0.0), 0).1, 2);
}
