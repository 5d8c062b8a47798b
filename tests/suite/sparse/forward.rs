//! Seeded sequences of well-conditioned systems in bad units, against their known solutions.

use std::f64::consts::TAU;

use hybla::ndarray::{Array1, Axis};
use hybla::num_complex::Complex64;
use hybla::sparse::{Factors, Options};

use super::draws::Draws;
use super::models::{Model, known};
use super::{factor, largest};
use crate::harness::{Number, Rig, widen};

on_backends!(stencils_are_solved_in_any_units<T>: inline, emulated_default_tiles; gpu_default_tiles);
on_backends!(saddle_points_are_solved_in_any_units<T>: inline, emulated_default_tiles; gpu_default_tiles);
on_backends!(a_solution_may_decay_to_nothing<T>: inline, emulated; gpu);

const PENALTY: f64 = 1e30;
/// In ε, for a condition number of at most about 50.
const MOST_ERROR: f64 = 500.0;

/// The decimal exponents up to which rows and columns are scaled.
#[derive(Clone, Copy, Debug)]
enum Units {
    Apart(f64, f64),
    Alike(f64),
    /// They rise from the first unknown to the last.
    Drifting(f64, f64),
}

/// Single precision has no room for both scales at their full size, nor for a penalty beside them.
fn all_units<T: Number>() -> [(Units, bool); 8] {
    let (both, has_room) = if T::EPSILON < 1e-10 { (25.0, true) } else { (12.0, false) };
    [
        (Units::Apart(0.0, 0.0), false),
        (Units::Apart(0.0, 0.0), true),
        (Units::Apart(25.0, 0.0), false),
        (Units::Apart(0.0, 25.0), has_room),
        (Units::Alike(both), has_room),
        (Units::Apart(both, both), has_room),
        (Units::Drifting(25.0, 0.0), false),
        (Units::Drifting(both, -both), false),
    ]
}

/// Factors or refactors `a` in these units, and solves for a full x and for one of mostly zeros.
#[track_caller]
fn check<T: Number>(
    rig: &Rig,
    factors: &mut Option<Factors<T>>,
    (a, units): (&Model, Units),
    draws: &mut Draws,
) {
    let mut scales = |most: f64| {
        Array1::from_shape_simple_fn(a.order, || 10f64.powf(draws.between(-1.0, 1.0) * most))
    };
    let (rows, cols) = match units {
        Units::Apart(rows, cols) => (scales(rows), scales(cols)),
        Units::Alike(both) => {
            let both = scales(both);
            (both.clone(), both)
        }
        Units::Drifting(rows, cols) => {
            [rows, cols].map(|most| Array1::logspace(10.0, -most, most, a.order)).into()
        }
    };
    let scaled = a.map(|i, j, value| (i, j, value * (rows[i] * cols[j])));
    match factors {
        Some(factors) => factors.refactor(&scaled.sparse()).unwrap(),
        None => *factors = Some(factor(rig, &scaled.sparse(), &Options::default()).unwrap()),
    }
    let cols = cols.mapv(Complex64::from).insert_axis(Axis(1));
    for step in [1, 23] {
        let mut x = known::<T>(a.order);
        x.indexed_iter_mut().for_each(|((i, _), x)| *x *= f64::from(i % step == 0));
        let b = scaled.times(&(&x / &cols)).mapv(T::narrow);
        let solution = factors.as_ref().unwrap().solve(&b).unwrap();
        let error = largest(&(widen(&solution.x) * &cols - x)) / T::EPSILON;
        assert!(error <= MOST_ERROR, "{error} ε with {units:?}, {:?}", factors);
    }
}

/// A device takes a launch for each link of a chain, so it gets only the first, small cases.
fn seeds(rig: &Rig) -> std::ops::Range<usize> {
    0..if rig.backend.device_count() > 0 { 2 } else { 9 }
}

/// A random periodic stencil of condition at most 30, which its symbol shows.
fn stencil<T: Number>(order: usize, draws: &mut Draws) -> Model {
    loop {
        let offsets = draws.permutation(7).into_iter().take(2 + draws.permutation(4)[0]);
        let points = Vec::from_iter(
            offsets
                .map(|offset| (offset as isize - 3, draws.entry::<T>() * draws.between(1.0, 2.0))),
        );
        let symbol = |wave: usize| {
            let angle = TAU * wave as f64 / order as f64;
            let terms = points.iter().map(|&(k, value)| value * Complex64::cis(angle * k as f64));
            terms.sum::<Complex64>().norm()
        };
        let sizes = || (0..order).map(symbol);
        if sizes().fold(0.0, f64::max) < 30.0 * sizes().fold(f64::MAX, f64::min) {
            return Model::ring(order, &points);
        }
    }
}

fn stencils_are_solved_in_any_units<T: Number>(rig: &Rig) {
    for seed in seeds(rig) {
        let (mut draws, mut factors, order) = (Draws::new(seed), None, [60, 60, 700][seed % 3]);
        for (units, has_penalty) in all_units::<T>() {
            // Fixing an unknown would make a ring a chain, whose condition is unknown.
            let mut a = stencil::<T>(order, &mut draws).with([(order, 5, 0.5), (9, order, 0.5)]);
            a = a.with([(order, order, if has_penalty { PENALTY } else { 64.0 })]);
            check::<T>(rig, &mut factors, (&a, units), &mut draws);
        }
    }
}

/// As in an interior-point method, the diagonal of the basic unknowns goes to zero.
fn saddle_points_are_solved_in_any_units<T: Number>(rig: &Rig) {
    for seed in seeds(rig) {
        let (mut draws, mut factors, n) = (Draws::new(seed), None, [45, 120, 300][seed % 3]);
        let (mut constraints, m) = (Model::new::<f64>(n, []), n / 3);
        for row in 0..m {
            let others = [0; 2].map(|_| (draws.permutation(n)[0], draws.entry::<T>() / 3.0));
            for (col, value) in others.into_iter().chain([(row, Complex64::ONE)]) {
                constraints =
                    constraints.with([(n + row, col, value), (col, n + row, value.conj())]);
            }
        }
        for (step, (units, has_penalty)) in all_units::<T>().into_iter().enumerate() {
            let a = constraints.clone().with((0..n).map(|i| match i {
                _ if i < m => (i, i, 10f64.powf(draws.between(-3.0, 0.0) * step as f64)),
                _ if has_penalty && i % 9 == 0 => (i, i, PENALTY),
                _ => (i, i, draws.between(0.5, 2.0)),
            }));
            check::<T>(rig, &mut factors, (&a, units), &mut draws);
            let inertia = factors.as_ref().unwrap().inertia();
            assert!(inertia.is_none_or(|inertia| inertia == [n, m, 0]));
        }
    }
}

/// Each heat step divides the slowest mode by its eigenvalue, down through the subnormal numbers.
fn a_solution_may_decay_to_nothing<T: Number>(rig: &Rig) {
    const EIGENVALUE: f64 = 4096.0;
    let a = Model::ring(20, &[(-1, -300.0), (0, EIGENVALUE + 600.0), (1, -300.0)]);
    let factors = factor(rig, &a.sparse::<T>(), &Options::default()).unwrap();
    let mut expected = T::SMALLEST_NORMAL * EIGENVALUE.powi(3) / 3.0;
    let mut heat = Array1::from_elem(a.order, T::narrow(expected.into()));
    for _ in 0..10 {
        (heat, expected) = (factors.solve(&heat).unwrap().x, expected / EIGENVALUE);
        let most = 8.0 * T::EPSILON * (expected + T::SMALLEST_NORMAL);
        assert!(heat.iter().all(|heat| (heat.widen() - expected).norm() <= most), "{expected:e}");
    }
    assert!(heat.iter().all(|heat| heat.is_zero()));
}
