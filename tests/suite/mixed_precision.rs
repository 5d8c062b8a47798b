//! `solve` with factors in single precision, against known solutions and the plain solve.

use hybla::ndarray::{Array2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Error, MixedPrecision, Runtime};

use crate::harness::{Backend, Matrix, Number, array, s, widen};

const ORDER: usize = 90;

struct Solvers {
    plain: Runtime,
    mixed: Runtime,
}

/// Makes a test for each backend of a `fn case<T: Number>(&Solvers)`, in both double precisions.
macro_rules! in_double_precision {
    ($($case:ident),+) => {
        mod on {
            use super::{Backend, Complex64, Solvers};
            $(
                fn $case(backend: Backend) {
                    let [plain, mixed] =
                        [false, true].map(|is_tried| backend.builder(16).mixed_precision(is_tried).build().unwrap());
                    let solvers = Solvers { plain, mixed };
                    super::$case::<f64>(&solvers);
                    super::$case::<Complex64>(&solvers);
                }
                on_backends!($case: inline, scheduled, emulated, emulated_split, emulated_tight; gpu, gpu_split);
            )+
        }
    };
}

in_double_precision!(
    known_solutions_are_found,
    units_do_not_matter,
    every_condition_is_as_accurate_as_in_double_precision,
    singular_matrices_fail_alike,
    data_out_of_range_takes_the_plain_way,
    tiny_entries_of_the_solution_keep_their_digits,
    a_huge_unknown_hides_no_error_in_the_others,
    resident_operands
);

/// Whole numbers, so that products of a few are exact.
fn integers<T: Number>(shape: (usize, usize), seed: u64) -> Array2<T> {
    let random: Array2<T> =
        hybla_check::random_matrix(shape, seed.is_multiple_of(2), seed).unwrap();
    random.mapv(|x| {
        T::narrow(Complex64::new((x.widen().re * 9.0).round(), (x.widen().im * 9.0).round()))
    })
}

fn times<T: Number>(a: &Array2<T>, x: &Array2<T>) -> Array2<T> {
    widen(a).dot(&widen(x)).mapv(T::narrow)
}

fn scaled<T: Number>(mut a: Array2<T>, factor: impl Fn(usize, usize) -> f64) -> Array2<T> {
    a.indexed_iter_mut().for_each(|((i, j), x)| *x = T::narrow(x.widen() * factor(i, j)));
    a
}

fn error<T: Number>(x: &Array2<T>, exact: &Array2<T>) -> f64 {
    let largest = |x: Matrix| x.iter().map(|x| x.norm()).fold(0.0, f64::max);
    assert!(x.iter().all(|x| x.is_finite()));
    largest(widen(x) - widen(exact)) / largest(widen(exact))
}

impl Solvers {
    /// The plain solution, the mixed one, and how that came about.
    fn both<T: Number>(&self, a: &Array2<T>, b: &Array2<T>) -> ([Array2<T>; 2], MixedPrecision) {
        let (plain, report) = self.plain.solve_with_report(a, b).unwrap();
        assert_eq!(report.mixed_precision(), None);
        let (mixed, report) = self.mixed.solve_with_report(a, b).unwrap();
        assert_eq!(report.fallback(), None);
        ([plain, mixed], report.mixed_precision().unwrap())
    }
}

fn is_refined(outcome: MixedPrecision) -> bool {
    matches!(outcome, MixedPrecision::Refined { .. })
}

fn known_solutions_are_found<T: Number>(solvers: &Solvers) {
    for (seed, (n, sides)) in (1..).zip([(2, 1), (17, 3), (ORDER, 1), (ORDER, 20)]) {
        let (a, mut exact) = (integers::<T>((n, n), seed), integers::<T>((n, sides), seed / 2 + 9));
        exact.slice_mut(s![.., 2.min(sides)..3.min(sides)]).fill(T::zero());
        let ([_, x], outcome) = solvers.both(&a, &times(&a, &exact));
        // LAPACK's bound leaves a tiny system less than one rounding error.
        assert!(is_refined(outcome) || n < ORDER, "{n}: {outcome}");
        assert!(error(&x, &exact) < 1e-12, "{n}: {}", error(&x, &exact));
    }
}

fn units_do_not_matter<T: Number>(solvers: &Solvers) {
    let (a, exact) = (integers::<T>((ORDER, ORDER), 3), integers::<T>((ORDER, 2), 4));
    let unit = |index: usize, spread: i32| 2f64.powi((index as i32 * 7 % 11 - 5) * spread);
    let side = |col| [1e-250, 1e250][col];
    let b = times(&a, &exact);
    for (down, across) in [(6, 0), (0, 10), (4, 4)] {
        let a = scaled(a.clone(), |i, j| unit(i, down) * unit(j, across));
        let (solutions, outcome) =
            solvers.both(&a, &scaled(b.clone(), |i, j| unit(i, down) * side(j)));
        let [plain, mixed] =
            solutions.map(|x| error(&scaled(x, |i, j| unit(i, across) / side(j)), &exact));
        assert!(mixed <= 4.0 * plain, "{down}, {across}: {mixed:e} and {plain:e}, {outcome}");
        assert!(is_refined(outcome) || down > 0, "{outcome}");
    }
}

/// The last column is a large multiple of the first, but for small whole numbers.
fn every_condition_is_as_accurate_as_in_double_precision<T: Number>(solvers: &Solvers) {
    let exact = integers::<T>((ORDER, 4), 6);
    for power in (0..=36).step_by(4) {
        let mut a = integers::<T>((ORDER, ORDER), 5);
        for mut row in a.axis_iter_mut(Axis(0)) {
            row[ORDER - 1] = T::narrow(row[ORDER - 1].widen() + row[0].widen() * 2f64.powi(power));
        }
        let (solutions, outcome) = solvers.both(&a, &times(&a, &exact));
        let [plain, mixed] = solutions.map(|x| error(&x, &exact));
        assert!(mixed <= 4.0 * plain, "2^{power}: {mixed:e} and {plain:e}, {outcome}");
        assert!(is_refined(outcome) || power > 8, "2^{power}: {outcome}");
        assert!(!is_refined(outcome) || power < 28, "2^{power}");
    }
}

/// Elimination is exact in double precision and not in single, and B lies in the range.
fn singular_matrices_fail_alike<T: Number>(solvers: &Solvers) {
    for seed in 0..6 {
        let (n, missing) = (40, 34 + seed as usize);
        let multiplier = |i: usize, j: usize| if i > j { 1.0 / 1024.0 } else { 0.0 };
        let mut l = scaled(integers::<T>((n, n), seed), multiplier);
        let mut u =
            scaled(integers::<T>((n, n), seed + 50), |i, j| if i < j { 1_234_567.0 } else { 0.0 });
        l.diag_mut().fill(T::one());
        u.diag_mut().fill(T::narrow(2f64.powi(27).into()));
        u[[missing, missing]] = T::zero();
        let a = times(&l, &u);
        for b in [times(&a, &integers((n, 1), 7)), Array2::zeros((n, 1))] {
            let failure = solvers.plain.solve(&a, &b).unwrap_err();
            assert!(matches!(failure, Error::Singular { index, .. } if index == missing));
            assert_eq!(solvers.mixed.solve(&a, &b).unwrap_err(), failure);
        }
    }
}

fn data_out_of_range_takes_the_plain_way<T: Number>(solvers: &Solvers) {
    let (a, exact) = (integers::<T>((30, 30), 1), integers::<T>((30, 1), 2));
    for power in [-900, -130, 130, 900] {
        let a = scaled(a.clone(), |_, _| 2f64.powi(power));
        let ([_, x], outcome) = solvers.both(&a, &times(&a, &exact));
        assert_eq!(outcome, MixedPrecision::OutOfRange);
        assert!(error(&x, &exact) < 1e-12);
    }
    for bad in [f64::NAN, f64::INFINITY] {
        let (mut spoilt, mut b) = (a.clone(), exact.clone());
        (spoilt[[3, 4]], b[[5, 0]]) = (T::narrow(bad.into()), T::narrow(bad.into()));
        for (a, b) in [(&spoilt, &exact), (&a, &b)] {
            let ([plain, mixed], outcome) = solvers.both(a, b);
            assert!(!is_refined(outcome));
            assert_eq!(mixed.mapv(T::is_finite), plain.mapv(T::is_finite));
        }
    }
}

/// They fall by 2¹⁰ from row to row, far below single precision's range.
fn tiny_entries_of_the_solution_keep_their_digits<T: Number>(solvers: &Solvers) {
    let entry = |(i, j)| {
        T::narrow(
            if i == j {
                3.0
            } else if i == j + 1 {
                -3.0 / 1024.0
            } else {
                0.0
            }
            .into(),
        )
    };
    let (a, mut b) = (Array2::from_shape_fn((50, 50), entry), Array2::zeros((50, 1)));
    b[[0, 0]] = T::one();
    let ([_, x], _) = solvers.both(&a, &b);
    let x = scaled(x, |i, _| 3.0 * 1024f64.powi(i as i32));
    assert!(error(&x, &Array2::ones((50, 1))) < 1e-14);
}

/// The first estimates of the other two are huge as well, and so are the terms of their equation.
fn a_huge_unknown_hides_no_error_in_the_others<T: Number>(solvers: &Solvers) {
    let (huge, narrow) = (2f64.powi(70), |x: f64| T::narrow(x.into()));
    let a = array![[1.0, 1.0, 0.0], [0.0, 1.0, 0.3], [0.0, 0.0, 3.0]].mapv(narrow);
    let ([_, x], _) = solvers.both(&a, &array![[1.0], [0.3 * huge], [3.0 * huge]].mapv(narrow));
    let [first, second] = [0, 1].map(|row| x[[row, 0]].widen());
    assert!(
        (first + second - 1.0).norm() <= 4.0 * T::EPSILON * (first.norm() + second.norm() + 1.0)
    );
}

#[test]
fn a_complex_matrix_of_rank_one_is_singular() {
    let a = array![[(-208.0, -208.0), (-24.0, -16.0)], [(56.0, -124.0), (3.0, -13.0)]];
    let a = a
        .t()
        .mapv(|(re, im)| Complex64::new(re, im))
        .as_standard_layout()
        .into_owned()
        .reversed_axes();
    let runtime =
        crate::harness::backend::inline().builder(16).mixed_precision(true).build().unwrap();
    let outcome = runtime.solve(&a, &a.sum_axis(Axis(1)));
    assert!(matches!(outcome, Err(Error::Singular { index: 1, .. })), "{outcome:?}");
}

fn resident_operands<T: Number>(solvers: &Solvers) {
    let (a, exact) = (integers::<T>((40, 40), 1), integers::<T>((40, 3), 2));
    let resident = |x: &Array2<T>| hybla::Matrix::from(x.clone());
    let a = solvers.mixed.matmul(&resident(&Array2::eye(40)), &resident(&a)).unwrap();
    let b = solvers.mixed.matmul(&a, &resident(&exact)).unwrap();
    let (x, report) = solvers.mixed.solve_with_report(&a, &b).unwrap();
    assert!(is_refined(report.mixed_precision().unwrap()), "{report}");
    assert!(error(&x.into_array().unwrap(), &exact) < 1e-12);
}

/// A goes up once in each precision, however many steps follow.
fn refinement_moves_only_vectors(backend: Backend) {
    const N: usize = 512;
    let runtime =
        Backend { tile: Some(128), ..backend }.builder(8).mixed_precision(true).build().unwrap();
    let (a, b) = (integers::<f64>((N, N), 2), integers::<f64>((N, 1), 3));
    let (_, report) = runtime.solve_with_report(&a, &b).unwrap();
    assert!(
        matches!(report.mixed_precision(), Some(MixedPrecision::Refined { steps: 2.., .. })),
        "{report}"
    );
    assert!(report.executors()[1].bytes_uploaded as f64 <= 1.6 * (8 * N * N) as f64, "{report}");
}
on_backends!(refinement_moves_only_vectors: emulated; gpu);

/// Its residuals are long sums with no cancellation, whose own errors must not look like a stall.
#[test]
fn a_positive_matrix_is_refined() {
    let runtime =
        crate::harness::backend::inline().builder(8).mixed_precision(true).build().unwrap();
    for by_columns in [false, true] {
        let a =
            hybla_check::random_matrix::<f64>((1100, 1100), by_columns, 1).unwrap().mapv(f64::abs);
        let (x, report) = runtime.solve_with_report(&a, &a.sum_axis(Axis(1))).unwrap();
        assert!(is_refined(report.mixed_precision().unwrap()), "{report}");
        assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-9));
    }
}

#[test]
fn small_systems_and_single_precision_are_solved_plainly() {
    let runtime = crate::harness::backend::inline().builder(8).build().unwrap();
    let (a, b) = (integers::<f64>((200, 200), 1), integers::<f64>((200, 1), 2));
    assert_eq!(runtime.solve_with_report(&a, &b).unwrap().1.mixed_precision(), None);
    let forced =
        crate::harness::backend::inline().builder(4).mixed_precision(true).build().unwrap();
    let (a, b) = (integers::<f32>((20, 20), 1), integers::<f32>((20, 1), 2));
    assert_eq!(forced.solve_with_report(&a, &b).unwrap().1.mixed_precision(), None);
}
