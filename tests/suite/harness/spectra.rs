//! Matrices that are hard for eigensolvers and for the SVD, and the checks of their results.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use hybla::ndarray::{Array1, Array2, ArrayRef1, Axis, s};
use hybla::num_complex::Complex64;
use parking_lot::Mutex;

use super::reference::{self, FACTOR_BOUND, infinity_norm, largest, product, scaled};
use super::{Matrix, Number, adjoint, random, real};

/// A Hermitian matrix, with its eigenvalues in any order if they are known.
pub struct Case {
    pub name: String,
    pub a: Matrix,
    pub values: Option<Vec<f64>>,
}

/// As `T` holds it, so it is real if `T` is.
pub fn random_in<T: Number>(shape: (usize, usize), seed: u64) -> Matrix {
    random(shape, seed).mapv(|entry| T::narrow(entry).widen())
}

pub fn hermitian<T: Number>(order: usize, seed: u64) -> Matrix {
    let half = random_in::<T>((order, order), seed);
    (&half + &adjoint(&half)).mapv(|entry| T::narrow(entry).widen())
}

/// Each is made only once, since that takes longer than the tests that use it.
pub fn orthonormal<T: Number>((rows, cols): (usize, usize), seed: u64) -> Matrix {
    static MADE: Mutex<BTreeMap<(bool, usize, usize, u64), Matrix>> = Mutex::new(BTreeMap::new());
    let make = || {
        let entries = random((rows, cols), seed);
        let (factors, taus) =
            reference::qr(&if T::IS_COMPLEX { entries } else { real(entries.mapv(|z| z.re)) });
        reference::times_q(&factors, &taus, &Matrix::eye(rows).slice(s![.., ..cols]).to_owned())
    };
    MADE.lock().entry((T::IS_COMPLEX, rows, cols, seed)).or_insert_with(make).clone()
}

/// UΣVᴴ, with a column of each for every value. Equal seeds and lengths make it Hermitian.
pub fn with_values<T: Number>((m, n): (usize, usize), values: &[f64], seeds: [u64; 2]) -> Matrix {
    let [u, v] = [(m, seeds[0]), (n, seeds[1])]
        .map(|(rows, seed)| orthonormal::<T>((rows, values.len()), seed));
    // Subnormal terms would be slow.
    let unit = unit_of(&as_row(values).insert_axis(Axis(0)));
    product(&(u * (as_row(values) / unit)), &adjoint(&v)) * unit
}

pub fn as_row(values: &[f64]) -> Array1<Complex64> {
    values.iter().map(Complex64::from).collect()
}

pub fn widen_values<T: Number>(values: &ArrayRef1<T::Real>) -> Vec<f64> {
    values.iter().map(|&value| T::from_real(value).widen().re).collect()
}

/// Each has its name, and lies in [−1, 1] unless that is a scale.
pub fn hard_spectra<T: Number>(n: usize) -> Vec<(String, Vec<f64>)> {
    let of = |value: &dyn Fn(usize) -> f64| Vec::from_iter((0..n).map(value));
    let even = |i: usize| 1.0 - 2.0 * i as f64 / n as f64;
    let graded = |i: usize| T::EPSILON.powf(1.5 * i as f64 / n as f64);
    let named = [
        ("a projector", of(&|i| f64::from(i % 3 == 0))),
        ("one cluster", of(&|i| 1.0 - i as f64 * T::EPSILON)),
        ("three clusters", of(&|i| (i % 3) as f64 - 1.0 + (i / 3) as f64 * T::EPSILON)),
        ("graded", of(&|i| if i % 2 == 0 { graded(i) } else { -graded(i) })),
        ("one large value", of(&|i| if i == 0 { 1.0 } else { T::EPSILON })),
    ];
    let scales = [4.0 * T::SMALLEST_NORMAL, 1e-16, 1e6, T::SMALLEST_NORMAL.recip()];
    let scaled = scales.map(|scale| (format!("times {scale:e}"), of(&|i| scale * even(i))));
    named.map(|(name, values)| (name.into(), values)).into_iter().chain(scaled).collect()
}

/// They give a reduction nothing to do in some or all of its steps, or deflate nearly everything.
pub fn structured<T: Number>(n: usize) -> Vec<Case> {
    let case = |name: &str, a, values| Case { name: name.into(), a, values };
    let kept = |keeps: &dyn Fn(usize, usize) -> bool| {
        let a = hermitian::<T>(n, 5);
        Matrix::from_shape_fn((n, n), |(i, j)| if keeps(i, j) { a[[i, j]] } else { 0.0.into() })
    };
    let tridiagonal = |on: &dyn Fn(usize) -> f64, beside: &dyn Fn(usize) -> f64| {
        real(Array2::from_shape_fn((n, n), |(i, j)| match i.abs_diff(j) {
            0 => on(i),
            1 => beside(i.max(j)),
            _ => 0.0,
        }))
    };
    let glued = |glue: f64| {
        tridiagonal(&|i| (i % 21).abs_diff(10) as f64, &|i| if i % 21 == 0 { glue } else { 1.0 })
    };
    let shuffled = |i: usize| (i * 7 % 11) as f64 - 5.0;
    let waves = (1..=n).map(|k| 2.0 - 2.0 * (k as f64 * PI / (n + 1) as f64).cos());
    let is_live = |i: usize| ![0, 5, 16, 17, n - 1].contains(&i);
    let falling = Array1::from_shape_fn(n, |i| Complex64::from(0.5f64.powi(i as i32 / 2)));
    vec![
        case("zero", Matrix::zeros((n, n)), Some(vec![0.0; n])),
        case("diagonal", tridiagonal(&shuffled, &|_| 0.0), Some((0..n).map(shuffled).collect())),
        case("second differences", tridiagonal(&|_| 2.0, &|_| -1.0), Some(waves.collect())),
        case("Wilkinson's, glued by ε", glued(T::EPSILON), None),
        case("Wilkinson's, glued by √ε", glued(T::EPSILON.sqrt()), None),
        case("zero columns", kept(&|i, j| is_live(i) && is_live(j)), None),
        case("blocks", kept(&|i, j| i / 19 == j / 19), None),
        case("a band with gaps", kept(&|i, j| [0, 9].contains(&i.abs_diff(j))), None),
        case("graded entries", (hermitian::<T>(n, 6) * &falling).reversed_axes() * &falling, None),
    ]
}

/// The matrix of min(i, j), counted from 1. It is dense, and cheap to make at any order.
pub fn minima(n: usize) -> Case {
    let value = |k: usize| (2.0 * ((2 * k + 1) as f64 * PI / (4 * n + 2) as f64).sin()).powi(-2);
    let a = real(Array2::from_shape_fn((n, n), |(i, j)| (i.min(j) + 1) as f64));
    Case { name: "minima".into(), a, values: Some((0..n).map(value).collect()) }
}

/// The matrix itself, or its product with a few fixed columns if a whole residual would take long.
pub fn probed(a: &Matrix) -> Matrix {
    if a.ncols() <= 200 { a.clone() } else { product(a, &random((a.ncols(), 3), 9)) }
}

/// A size by which A can be divided so that its norms are in range.
pub fn unit_of(a: &Matrix) -> f64 {
    let size = largest(a.iter().map(|entry| entry.norm()));
    if size > 0.0 { size.log2().floor().exp2() } else { 1.0 }
}

/// ‖error‖ / (nε × size) is under the bound.
#[track_caller]
pub fn assert_small<T: Number>(what: &str, error: &Matrix, n: usize, size: f64) {
    let ratio = scaled(infinity_norm(error), n as f64 * T::EPSILON * size);
    assert!(ratio <= FACTOR_BOUND, "{what}: {ratio}");
}

#[track_caller]
pub fn assert_orthonormal<T: Number>(q: &Matrix) {
    let error = product(&adjoint(q), &probed(q)) - probed(&Matrix::eye(q.ncols()));
    assert_small::<T>("orthogonality", &error, q.nrows(), 1.0);
}

/// As accurate as a matrix of order `n` with this 2-norm allows.
#[track_caller]
pub fn assert_values<T: Number>(found: &[f64], expected: &[f64], n: usize, norm: f64) {
    assert_eq!(found.len(), expected.len());
    let error = largest(found.iter().zip(expected).map(|(x, y)| (x - y).abs()));
    let ratio = scaled(scaled(error, norm), n as f64 * T::EPSILON);
    assert!(ratio <= FACTOR_BOUND, "values: {ratio}");
}

pub fn largest_modulus(values: &[f64]) -> f64 {
    largest(values.iter().map(|value| value.abs()))
}
