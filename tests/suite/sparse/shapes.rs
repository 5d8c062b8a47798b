//! Grids, chains and arrows, and new values in an old pattern.

use std::sync::Arc;

use hybla::ndarray::{Array1, Array2};
use hybla::sparse::{Analysis, Factors, Method, Options, SparseMatrix};
use parking_lot::Mutex;

use super::{factor, from_entries};
use crate::harness::{Backend, Rig};

on_backends!(one_analysis_serves_new_values: inline, emulated_default_tiles; gpu_default_tiles);
on_backends!(chains_and_arrows_have_no_fill: inline;);
on_backends!(long_vectors_solve_alike_on_any_threads: inline;);
on_backends!(subtrees_with_delayed_pivots_solve_side_by_side: inline;);
on_backends!(factors_are_repeatable_and_report_progress: inline;);

/// The 7-point grid, with these values on, below and above the diagonal.
pub fn grid(side: usize, [diagonal, below, above]: [f64; 3]) -> SparseMatrix<f64> {
    let entries = (0..side.pow(3)).flat_map(|index| {
        let steps =
            [1, side, side * side].into_iter().filter(move |step| index / step % side + 1 < side);
        let neighbours = steps
            .flat_map(move |step| [(index + step, index, below), (index, index + step, above)]);
        neighbours.chain([(index, index, diagonal)])
    });
    from_entries(side.pow(3), entries)
}

#[track_caller]
fn assert_solves(a: &SparseMatrix<f64>, factors: &Factors<f64>) -> Array1<f64> {
    let expected = Array1::from_shape_fn(a.order(), |index| (index % 7) as f64 - 3.0);
    let solution = factors.solve(&a.multiply(&expected).unwrap()).unwrap();
    assert!(solution.backward_error <= 1e-14 && solution.refinements <= 2, "{factors:?}");
    assert!((&solution.x - expected).iter().all(|error| error.abs() <= 1e-8));
    solution.x
}

fn one_analysis_serves_new_values(backend: Backend) {
    const SIDE: usize = 16;
    let (rig, a) = (Rig::new::<f64>(&backend), grid(SIDE, [6.0, -1.0, -1.0]));
    let analysis = Analysis::new(&a, &Options::default()).unwrap();
    let mut factors = analysis.factor_on(&rig, &a).unwrap();
    assert_eq!(factors.statistics(), analysis.forecast());
    assert_eq!(factors.report().gpu_share() > 0.0, backend.device_count() > 0);
    assert_solves(&a, &factors);

    let shifted = grid(SIDE, [0.7, -1.0, -1.0]);
    factors.refactor(&shifted).unwrap();
    let wave = |index: usize| {
        2.0 * (std::f64::consts::PI * (index % SIDE + 1) as f64 / (SIDE + 1) as f64).cos()
    };
    let negatives =
        (0..a.order()).filter(|&k| 0.7 < wave(k) + wave(k / SIDE) + wave(k / SIDE / SIDE)).count();
    assert_eq!(
        (factors.method(), factors.inertia()),
        (Method::Ldlt, Some([a.order() - negatives, negatives, 0]))
    );
    assert_solves(&shifted, &factors);

    let mut factors = factor(&rig, &grid(SIDE, [6.0, -1.3, -0.7]), &Options::default()).unwrap();
    let weak = grid(SIDE, [0.01, -1.1, 0.9]);
    factors.refactor(&weak).unwrap();
    assert!(
        factors.method() == Method::Lu && factors.statistics().delayed_pivots > 0,
        "{factors:?}"
    );
    assert_solves(&weak, &factors);
}

/// Their trees are as deep as they can be, so recursion would overflow the stack.
fn chains_and_arrows_have_no_fill(backend: Backend) {
    const N: usize = 200_000;
    let chain = (1..N)
        .flat_map(|row| [(row, row - 1, -1.0), (row - 1, row, -1.0)])
        .chain((0..N).map(|row| (row, row, 4.0)));
    let arrow =
        (0..N - 2).flat_map(|row| [(N - 1, row, 1e-3), (row, N - 1, 2e-3)]).chain(chain.clone());
    for a in [from_entries(N, chain), from_entries(N, arrow)] {
        let factors = factor(&Rig::new::<f64>(&backend), &a, &Options::default()).unwrap();
        assert!(factors.statistics().factor_entries < 40 * N, "{factors:?}");
        assert_solves(&a, &factors);
    }
}

fn factors_are_repeatable_and_report_progress(backend: Backend) {
    let (rig, a, seen) =
        (Rig::new::<f64>(&backend), grid(14, [6.0, -1.3, -0.7]), Arc::new(Mutex::new(Vec::new())));
    let noted = Arc::clone(&seen);
    let options = Options::default().on_progress(move |fraction| noted.lock().push(fraction));
    let [first, second] = [(); 2].map(|()| assert_solves(&a, &factor(&rig, &a, &options).unwrap()));
    assert_eq!(first, second);
    assert!(
        seen.lock().len() > 20 && seen.lock().iter().all(|fraction| (0.0..=1.0).contains(fraction))
    );
    assert!(seen.lock().contains(&1.0));
}

/// Long enough that every pass over the vectors is shared, and the subtrees go side by side.
fn long_vectors_solve_alike_on_any_threads(backend: Backend) {
    const N: usize = 150_000;
    let of = |transposed: bool| {
        let pairs = (1..N).map(|row| (row, (row - 1) / 3));
        let tree = pairs.flat_map(|(row, col)| [(row, col, -1.25), (col, row, 0.5)]);
        let entries = tree.chain((0..N).map(|row| (row, row, 3.0 + (row % 5) as f64)));
        from_entries(
            N,
            entries.map(|(i, j, value)| if transposed { (j, i, value) } else { (i, j, value) }),
        )
    };
    let (a, expected) = (of(false), Array2::from_shape_fn((N, 2), |(i, j)| ((i + j) % 11) as f64));
    let (b, b_transposed) = (a.multiply(&expected).unwrap(), of(true).multiply(&expected).unwrap());
    let [first, second] = [backend.clone(), Backend { threads: 1, ..backend }].map(|backend| {
        let factors = factor(&Rig::new::<f64>(&backend), &a, &Options::default()).unwrap();
        [factors.solve(&b), factors.solve_transposed(&b_transposed)].map(Result::unwrap)
    });
    for (first, second) in first.iter().zip(&second) {
        assert!(first.x == second.x && first.refinements <= 1);
        assert!((&first.x - &expected).iter().all(|error| error.abs() <= 1e-13));
    }
}

fn subtrees_with_delayed_pivots_solve_side_by_side(backend: Backend) {
    const SIDE: usize = 24;
    let expected = Array2::from_shape_fn((SIDE.pow(3), 3), |(i, j)| ((i + j) % 7) as f64 - 3.0);
    for [diagonal, below, above] in [[0.7, -1.0, -1.0], [0.6, -1.05, -0.95]] {
        let (a, transposed) =
            (grid(SIDE, [diagonal, below, above]), grid(SIDE, [diagonal, above, below]));
        let factors = factor(&Rig::new::<f64>(&backend), &a, &Options::default()).unwrap();
        assert!(factors.statistics().delayed_pivots > 0, "{factors:?}");
        assert_solves(&a, &factors);
        let solution = factors.solve_transposed(&transposed.multiply(&expected).unwrap()).unwrap();
        assert!(solution.refinements <= 2, "{factors:?}");
        assert!((&solution.x - &expected).iter().all(|error| error.abs() <= 1e-8));
    }
}
