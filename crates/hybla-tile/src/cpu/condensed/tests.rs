use std::f64::consts::PI;

use ndarray::{Array1, Array2, s};
use num_complex::{Complex32, Complex64};

use super::*;
use crate::cpu::testing::{DESERTED, FULL, fractions};
use crate::{Alone, Block, CpuKernels, Scalar};

const EPSILON: f64 = f64::EPSILON;
const SINGLE: f64 = f32::EPSILON as f64;

struct Case {
    name: &'static str,
    d: Vec<f64>,
    e: Vec<f64>,
}

fn case(name: &'static str, n: usize, d: impl Fn(usize) -> f64, e: impl Fn(usize) -> f64) -> Case {
    Case { name, d: (0..n).map(d).collect(), e: (0..n - 1).map(e).collect() }
}

fn hard_cases(n: usize) -> Vec<Case> {
    let random = fractions::<f64>((n + 7, 3), false);
    let [x, y, z] = [0, 1, 2].map(|col| {
        let random = &random;
        move |i: usize| random[(i, col)]
    });
    let fall = |i: usize, decades: f64| 10f64.powf(-decades * i as f64 / n as f64);
    let wilkinson = |i: usize| ((i % 21) as f64 - 10.0).abs();
    vec![
        case("random", n, x, y),
        case("spread", n, x, |i| ((n - i) as f64).sqrt() + y(i)),
        case("1-2-1", n, |_| 2.0, |_| -1.0),
        case("ones", n, |_| 1.0, |_| 1.0),
        case("short rows", n, |i| if i % 2 == 0 { 1.0 } else { 0.028177065959956987 }, |_| 1.0),
        case("zero", n, |_| 0.0, |_| 0.0),
        case("diagonal", n, x, |_| 0.0),
        case("hollow", n, |_| 0.0, y),
        case("some zeros", n, |i| x(i) * z(i).round(), |i| y(i) * (2.0 * z(i + 3)).round()),
        case("one split", n, x, |i| if i == n / 7 { 0.0 } else { 1.0 }),
        case("wilkinson", n, |i| (i as f64 - (n / 2) as f64).abs(), |_| 1.0),
        case("glued", n, wilkinson, |i| if i % 21 == 20 { 1e-8 } else { 1.0 }),
        case("barely glued", n, wilkinson, |i| if i % 21 == 20 { 1e-14 } else { 1.0 }),
        case("cluster", n, |i| 1.0 + 4.0 * EPSILON * x(i), |i| 8.0 * EPSILON * y(i)),
        case("wide cluster", n, |_| 1.0, |i| 1e-12 * y(i)),
        case("two clusters", n, |i| x(i).signum(), |i| 1e-7 * y(i)),
        case("falling", n, |i| x(i) * fall(i, 30.0), |i| y(i) * fall(i, 30.0)),
        case("rising", n, |i| fall(n - i, 300.0), |i| fall(n - i, 300.0)),
        case("valley", n, |i| fall(i.min(n - i), 400.0), |i| fall(i.min(n - i), 400.0)),
        case("wild", n, |i| 1e20f64.powf(x(i)), |i| 1e20f64.powf(y(i))),
        case("huge", n, |i| 1e307 * x(i), |i| 1e307 * y(i)),
        case("tiny", n, |i| 1e-300 * x(i), |i| 1e-300 * y(i)),
    ]
}

/// Some columns, from a strip of a wider matrix and a workspace that are full of NaN.
fn written<T: Scalar>(vectors: &Vectors, n: usize, cols: std::ops::Range<usize>) -> Array2<f64> {
    let nan = T::from_coefficient(f64::NAN.into());
    let mut x = Array2::from_elem((n, cols.len() + 3), nan);
    let mut workspace = Array2::from_elem(vectors.tree.workspace_shape(cols.len()), nan);
    let numbers = Block::of_columns(&vectors.numbers, [vectors.numbers.len(), 1]);
    let (strip, workspace) = (Block::of_mut(&mut x).part(.., 3..), Block::of_mut(&mut workspace));
    vectors
        .tree
        .write(&mut CpuKernels::new(&Alone), numbers, cols.start, strip, workspace)
        .unwrap();
    assert!(x.slice(s![.., ..3]).iter().all(|entry| entry.to_coefficient().is_nan()));
    assert!(x.slice(s![.., 3..]).iter().all(|entry| entry.to_coefficient().im == 0.0));
    x.slice(s![.., 3..]).map(|entry| entry.to_coefficient().re)
}

fn assert_small<'e>(what: &str, errors: impl IntoIterator<Item = &'e f64>, bound: f64) {
    for error in errors {
        assert!(error.abs() <= bound, "{what}: {error:e} exceeds {bound:e}");
    }
}

/// Checks AV = US, both bases, and the values that come without vectors.
fn check<T: Scalar>(case: &Case, shape: Shape, epsilon: f64, [leaf, square]: [usize; 2]) {
    let (Case { name, d, e }, n) = (case, case.d.len());
    let what = format!("{name}, {shape:?}, n = {n}, leaves of {leaf}, squares of {square}");
    let matrix = Condensed { leaf, ..Condensed::new(shape, d, e, epsilon) };
    let (values, [u, v], alone) = if shape == Shape::Tridiagonal {
        let (values, [z]) = system::solve(&Alone, &matrix, [Secular::Eigenvectors], square);
        let z = written::<T>(&z, n, 0..n);
        (values, [z.clone(), z], eigenvalues(&Alone, d, e, epsilon))
    } else {
        let kinds = [Secular::LeftVectors, Secular::RightVectors];
        let (values, bases) = system::solve(&Alone, &matrix, kinds, square);
        assert!(values.iter().all(|value| value.is_sign_positive()), "{what}");
        let bases = bases.map(|basis| written::<T>(&basis, n, 0..n));
        (values, bases, singular_values(&Alone, d, e, epsilon))
    };
    assert!(values.is_sorted_by(|&x, &y| shape.compare(x, y).is_le()), "{what}");
    let (bound, norm) = ((8 + 2 * n) as f64 * epsilon, blocks::largest(&values));
    let residual = Array2::from_shape_fn((n, n), |(i, j)| {
        let above =
            if i > 0 && shape == Shape::Tridiagonal { e[i - 1] * v[(i - 1, j)] } else { 0.0 };
        let below = if i + 1 < n { e[i] * v[(i + 1, j)] } else { 0.0 };
        above + d[i] * v[(i, j)] + below - values[j] * u[(i, j)]
    });
    assert_small(&format!("residual of {what}"), &residual, bound * norm);
    for basis in [u, v] {
        assert_small(
            &format!("basis of {what}"),
            &(basis.t().dot(&basis) - Array2::<f64>::eye(n)),
            bound,
        );
    }
    let differences = Array1::from(alone) - Array1::from(values);
    assert_small(&format!("values of {what}"), &differences, bound * norm);
}

const SHAPES: [Shape; 2] = [Shape::Tridiagonal, Shape::Bidiagonal];

#[test]
fn hard_cases_are_solved_by_leaves_squares_and_products() {
    let usual = [leaf::LARGEST, 64];
    let sizes = [1, 2, 3, 4, 5, 9, 24, 47].into_iter().flat_map(|n| [(n, usual), (n, [1, 1])]);
    for (n, limits) in sizes.chain([(70, [3, 9]), (100, usual), (211, usual)]) {
        for (case, shape) in hard_cases(n).iter().flat_map(|case| SHAPES.map(|shape| (case, shape)))
        {
            check::<f64>(case, shape, EPSILON, limits);
        }
    }
}

#[test]
fn vectors_are_written_in_every_element() {
    for (n, limits) in [(7, [8, 8]), (90, [8, 20])] {
        for (case, shape) in hard_cases(n).iter().flat_map(|case| SHAPES.map(|shape| (case, shape)))
        {
            check::<f32>(case, shape, SINGLE, limits);
            check::<Complex32>(case, shape, SINGLE, limits);
            check::<Complex64>(case, shape, EPSILON, limits);
        }
    }
}

#[test]
fn known_spectra_are_found() {
    for n in [1, 2, 6, 33, 150, 1201] {
        let angle = |k: usize, parts: usize| PI * k as f64 / parts as f64;
        let laplacian = case("1-2-1", n, |_| 2.0, |_| -1.0);
        let clement = case("Clement", n, |_| 0.0, |i| (((i + 1) * (n - 1 - i)) as f64).sqrt());
        let ones = case("ones", n, |_| 1.0, |_| 1.0);
        let spectra: [(_, _, &dyn Fn(usize) -> f64); 3] = [
            (laplacian, Shape::Tridiagonal, &|k| 2.0 - 2.0 * angle(k + 1, n + 1).cos()),
            (clement, Shape::Tridiagonal, &|k| (2 * k + 1) as f64 - n as f64),
            (ones, Shape::Bidiagonal, &|k| 2.0 * angle(k + 1, 2 * n + 1).cos()),
        ];
        for (Case { name, d, e }, shape, known) in spectra {
            let known = Array1::from_shape_fn(n, known);
            let found = match shape {
                Shape::Tridiagonal => {
                    [eigenvalues(&Alone, &d, &e, EPSILON), eigensystem(&Alone, &d, &e, EPSILON).0]
                }
                _ => [singular_values(&Alone, &d, &e, EPSILON), svd(&Alone, &d, &e, EPSILON).0],
            };
            for values in found {
                let bound = 20.0 * EPSILON * blocks::largest(&known);
                assert_small(name, &(Array1::from(values) - &known), bound);
            }
        }
    }
}

#[test]
fn a_strip_of_a_large_matrix_has_the_known_vectors() {
    // The halves' merges keep more poles than one panel has rows.
    let (n, cols) = (4500, 2000..2007);
    let Case { d, e, .. } = case("1-2-1", n, |_| 2.0, |_| -1.0);
    let x = written::<f64>(&eigensystem(&Alone, &d, &e, EPSILON).1, n, cols.clone());
    let errors = Array2::from_shape_fn(x.dim(), |(i, j)| {
        let turns = (i + 1) * (cols.start + j + 1) % (2 * n + 2);
        let known = (PI * turns as f64 / (n + 1) as f64).sin() * (2.0 / (n + 1) as f64).sqrt();
        x[(i, j)] * x[(0, j)].signum() - known
    });
    assert_small("strip", &errors, n as f64 * EPSILON);
}

#[test]
fn a_diagonal_matrix_comes_out_exactly() {
    let n = 600;
    let entry = |k: usize| (1.0 + k as f64 / 7.0) * 2f64.powi(3 * k as i32 - 1000);
    let Case { d, e, .. } = case("diagonal", n, |i| -entry(i * 7 % n), |_| 0.0);
    let (values, z) = eigensystem(&Alone, &d, &e, EPSILON);
    let (singular, [u, v]) = svd(&Alone, &d, &e, EPSILON);
    assert!((0..n).all(|k| values[k] == -entry(n - 1 - k) && singular[k] == -values[k]));
    assert_eq!(eigenvalues(&Alone, &d, &e, EPSILON), values);
    assert_eq!(singular_values(&Alone, &d, &e, EPSILON), singular);
    let known = Array2::from_shape_fn((n, n), |(i, k)| f64::from(i * 7 % n == n - 1 - k));
    assert_eq!(written::<f64>(&z, n, 0..n), known);
    assert_eq!(written::<f64>(&u, n, 0..n) * written::<f64>(&v, n, 0..n), -known);
}

#[test]
fn each_block_keeps_its_own_scale() {
    let (n, scales) = (100, [1e-290, 1.0, 1e290]);
    let off_diagonal = |i: usize| if i % n == n - 1 { 0.0 } else { -scales[i / n] };
    let Case { d, e, .. } = case("blocks", 3 * n, |i| 4.0 * scales[i / n], off_diagonal);
    for values in [eigenvalues(&Alone, &d, &e, EPSILON), eigensystem(&Alone, &d, &e, EPSILON).0] {
        let errors = Array1::from_shape_fn(3 * n, |k| {
            values[k] / scales[k / n] - 4.0 + 2.0 * (PI * (k % n + 1) as f64 / (n + 1) as f64).cos()
        });
        assert_small("blocks", &errors, 100.0 * EPSILON);
    }
}

#[test]
fn no_team_changes_the_results() {
    for Case { d, e, .. } in hard_cases(700).into_iter().take(2) {
        let results = |team: &dyn Team| {
            let ((values, z), (singular, [u, v])) =
                (eigensystem(team, &d, &e, EPSILON), svd(team, &d, &e, EPSILON));
            let alone = [eigenvalues, singular_values].map(|solve| solve(team, &d, &e, EPSILON));
            ([values, singular, z.numbers, u.numbers, v.numbers], alone)
        };
        let expected = results(&Alone);
        assert!(results(&FULL) == expected && results(&DESERTED) == expected);
    }
}

/// How many singular values lie below x, from the signs in Golub and Kahan's tridiagonal form.
fn count_below(Case { d, e, .. }: &Case, x: f64) -> usize {
    let entries = (0..2 * d.len() - 1).map(|i| if i % 2 == 0 { d[i / 2] } else { e[i / 2] });
    let pivots = entries.scan(-x, |pivot, entry| {
        *pivot = -x - if entry == 0.0 { 0.0 } else { entry * (entry / *pivot) };
        Some(*pivot)
    });
    1 + pivots.filter(|pivot| pivot.is_sign_negative()).count() - d.len()
}

#[test]
fn small_singular_values_keep_their_digits() {
    for n in [2, 3, 8, 40, 100, 400] {
        let mut cases = hard_cases(n);
        cases.retain(|case| !["huge", "tiny"].contains(&case.name));
        cases.push(case("one tiny value", n, |_| 1.0, |_| 1.5));
        cases.push(case("one zero", n, |i| f64::from(i != n / 3), |i| 0.9f64.powi(i as i32)));
        for case in &cases {
            let values = singular_values(&Alone, &case.d, &case.e, EPSILON);
            let (error, least) = ((8 + 4 * n) as f64 * EPSILON, 1e-250 * values[0]);
            for (below, value) in
                values.iter().rev().enumerate().filter(|(_, value)| **value > least)
            {
                let counts = [1.0 - error, 1.0 + error].map(|side| count_below(case, value * side));
                assert!(counts[0] <= below && below < counts[1], "{}, {below} of {n}", case.name);
            }
        }
    }
}
