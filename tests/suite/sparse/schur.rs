//! Schur complements, against the dense solver.

use hybla::Error;
use hybla::ndarray::{Array1, Array2, Axis, array, s};
use hybla::sparse::{Method, Options, SchurAnalysis, SchurFactors, SparseMatrix};

use super::draws::Draws;
use super::shapes::grid;
use super::{largest, sparse};
use crate::harness::{Backend, Matrix, Number, Rig, adjoint, real, widen};

on_backends!(complements_match_the_dense_ones<T>: inline, scheduled, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);
on_backends!(a_face_of_a_grid_is_kept: inline, emulated_default_tiles; gpu_default_tiles);
on_backends!(only_the_interior_must_be_regular<T>: inline, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);
on_backends!(a_weak_pivot_beside_the_kept_is_taken_last: inline, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight);
on_backends!(bad_indices_and_operands_are_refused: inline;);

fn factor<T: Number>(
    rig: &Rig,
    a: &SparseMatrix<T>,
    kept: &[usize],
    options: &Options,
) -> hybla::Result<SchurFactors<T>> {
    SchurAnalysis::new(a, kept, options)?.factor_on(rig, a)
}

/// `blocks` has the kept unknowns last, and `places` says where each goes in the sparse matrix.
fn checked<T: Number>(
    rig: &Rig,
    blocks: &Matrix,
    (places, inner): (&[usize], usize),
    options: &Options,
) -> SchurFactors<T> {
    let (n, mut draws) = (places.len(), Draws::new(3));
    let mut sources = Vec::from_iter(0..n);
    sources.sort_by_key(|&index| places[index]);
    let a = blocks.select(Axis(0), &sources).select(Axis(1), &sources);
    let factors = factor(rig, &sparse::<T>(&a), &places[inner..], options).unwrap();

    let dense = rig.lu_factor(&blocks.slice(s![..inner, ..inner])).unwrap();
    let (a12, a21) = (blocks.slice(s![..inner, inner..]), blocks.slice(s![inner.., ..inner]));
    let rcond = if inner > 0 { dense.rcond().unwrap() } else { 1.0 };
    let assert_near = |found: &Matrix, expected: Matrix| {
        assert_eq!(found.dim(), expected.dim());
        let error = largest(&(found - &expected)) / largest(&expected).max(1.0) * rcond;
        assert!(error <= 100.0 * T::EPSILON, "{error}, {inner} of {n}, {factors:?}");
    };
    let a22 = blocks.slice(s![inner.., inner..]);
    assert_near(&widen(factors.complement()), &a22 - a21.dot(&dense.solve(&a12).unwrap()));

    let [b, x2] = [n, n - inner]
        .map(|rows| Array2::from_shape_simple_fn((rows, 2), || T::narrow(draws.entry::<T>())));
    let sorted = widen(&b).select(Axis(0), places);
    let (b1, b2) = sorted.view().split_at(Axis(0), inner);
    assert_near(&widen(&factors.reduce(&b).unwrap()), &b2 - a21.dot(&dense.solve(&b1).unwrap()));
    let solution = factors.expand(&b, &x2).unwrap();
    assert!(solution.backward_error <= 8.0 * T::EPSILON && solution.refinements <= 3);
    assert_eq!(solution.x.select(Axis(0), &places[inner..]), x2);
    assert_near(
        &widen(&solution.x).select(Axis(0), &places[..inner]),
        dense.solve(&(&b1 - a12.dot(&widen(&x2)))).unwrap(),
    );
    factors
}

fn complements_match_the_dense_ones<T: Number>(rig: &Rig) {
    for (inner, kept) in [(0, 3), (1, 1), (9, 0), (30, 5), (101, 37)] {
        let (n, mut draws) = (inner + kept, Draws::new(inner));
        let (basis, (d, negatives)) = (draws.basis::<T>(inner), draws.pivots(inner));
        let (places, coupling) = (draws.permutation(n), draws.basis::<T>(n));
        let around = |mut blocks: Matrix, interior: Matrix| {
            blocks.slice_mut(s![..inner, ..inner]).assign(&interior);
            blocks
        };
        let definite = around(&coupling + adjoint(&coupling), basis.dot(&adjoint(&basis)));
        let mut saddle = around(definite.clone(), basis.dot(&d).dot(&adjoint(&basis)));
        saddle.slice_mut(s![inner.., inner..]).fill(0.0.into());
        let symmetric = around(&coupling + &coupling.t(), basis.dot(&d).dot(&basis.t()));
        let general = around(coupling.clone(), basis.dot(&d).dot(&draws.basis::<T>(inner).t()));

        for ordering in draws.orderings(n) {
            let options = Options::default().ordering(ordering);
            let check = |blocks, method| {
                checked::<T>(rig, blocks, (&places, inner), &options.clone().method(method))
            };
            let factors = check(&definite, Method::Auto);
            assert_eq!(
                (factors.method(), factors.inertia()),
                (Method::Cholesky, Some([inner, 0, 0]))
            );
            let factors = check(&saddle, Method::Ldlt);
            assert_eq!(factors.inertia(), Some([inner - negatives, negatives, 0]));
            assert_eq!(widen(factors.complement()), adjoint(&widen(factors.complement())));
            let factors = check(&symmetric, Method::Ldlt);
            assert_eq!(factors.complement(), factors.complement().t());
            assert_eq!(check(&general, Method::Lu).inertia(), None);
        }
    }
}

fn a_face_of_a_grid_is_kept(backend: Backend) {
    const SIDE: usize = 18;
    let (rig, kept) = (Rig::new::<f64>(&backend), Vec::from_iter((0..SIDE * SIDE).rev()));
    let expected = Array1::from_shape_fn(SIDE.pow(3), |index| (index % 7) as f64 - 3.0);
    for (first, later) in
        [([6.0, -1.0, -1.0], [0.7, -1.0, -1.0]), ([6.0, -1.3, -0.7], [7.0, 1.0, -2.0])]
    {
        let mut factors = factor(&rig, &grid(SIDE, first), &kept, &Options::default()).unwrap();
        for a in [grid(SIDE, first), grid(SIDE, later)] {
            factors.refactor(&a).unwrap();
            let (b, dense) = (a.multiply(&expected).unwrap(), rig.lu_factor(factors.complement()));
            let on_face = dense.unwrap().solve(&factors.reduce(&b).unwrap()).unwrap();
            let x = factors.expand(&b, &on_face).unwrap().x;
            assert!((x - &expected).iter().all(|error| error.abs() <= 1e-8), "{factors:?}");
        }
    }
}

fn only_the_interior_must_be_regular<T: Number>(rig: &Rig) {
    let of = |entries, kept: &[usize], method| {
        factor(rig, &sparse::<T>(&real(entries)), kept, &Options::default().method(method))
    };
    for method in [Method::Auto, Method::Ldlt, Method::Lu] {
        let floating = array![[1.0, -1.0, 0.0], [-1.0, 1.0, 0.0], [0.0, 0.0, 0.0]];
        let factors = of(floating, &[2, 0], method).unwrap();
        assert_eq!(factors.complement(), Array2::<T>::zeros((2, 2)));

        let empty = of(array![[1.0, 1.0], [1.0, 0.0]], &[0], method);
        assert!(matches!(empty, Err(Error::StructurallySingular { index: 1, .. })), "{empty:?}");
        let ones = of(array![[0.0, 1.0, 2.0], [1.0, 1.0, 1.0], [2.0, 1.0, 1.0]], &[0], method);
        assert!(matches!(ones, Err(Error::NumericallySingular { index: 1..3, .. })), "{ones:?}");
    }
    let negative = of(array![[1.0, 1.0], [1.0, -1.0]], &[0], Method::Cholesky);
    assert!(matches!(negative, Err(Error::NotPositiveDefinite { index: 1, .. })), "{negative:?}");
}

/// Elimination leaves a pivot of 2⁻²⁰ beside an entry of 1, and no later front has a better one.
fn a_weak_pivot_beside_the_kept_is_taken_last(backend: Backend) {
    let (rig, weak) = (Rig::new::<f64>(&backend), 0.5f64.powi(20));
    for size in [1.0, 2f64.powi(400), 0.5f64.powi(400)] {
        let a = array![[1.0, 1.0, size], [1.0, 1.0 + weak, -size], [size, -size, 0.0]];
        for method in [Method::Ldlt, Method::Lu] {
            let options = Options::default().method(method);
            let factors = factor(&rig, &sparse::<f64>(&real(a.clone())), &[2], &options).unwrap();
            let ratio = factors.complement()[[0, 0]] / (size * size) / (-1.0 - 4.0 / weak);
            assert!((ratio - 1.0).abs() <= 1e-9, "{ratio}, {method:?}");
            assert!(factors.statistics().delayed_pivots > 0, "{factors:?}");
        }
    }
}

fn bad_indices_and_operands_are_refused(backend: Backend) {
    let (rig, options) = (Rig::new::<f64>(&backend), Options::default());
    let a = sparse::<f64>(&real(array![[2.0, 1.0], [1.0, 2.0]]));
    for kept in [&[2][..], &[1, 1], &[1 << 32], &[0, 1, 0]] {
        let outcome = SchurAnalysis::new(&a, kept, &options);
        assert!(matches!(outcome, Err(Error::InvalidSparse { .. })), "{outcome:?}");
    }
    let (factors, b) = (factor(&rig, &a, &[1], &options).unwrap(), array![1.0, 1.0]);
    assert!(matches!(factors.reduce(&array![1.0]), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(factors.expand(&b, &b), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(factors.expand(&b, &array![[1.0, 1.0]]), Err(Error::ShapeMismatch { .. })));
    let outcome = factors.reduce(&array![1.0, f64::NAN]);
    assert!(matches!(outcome, Err(Error::NonFinite { operand: "B", row: 1, .. })));
    let outcome = factors.expand(&b, &array![f64::INFINITY]);
    assert!(matches!(outcome, Err(Error::NonFinite { operand: "X", row: 0, .. })));

    let vast = sparse::<f64>(&real(array![[1e-200, 1e200], [1e200, 0.0]]));
    assert!(matches!(factor(&rig, &vast, &[1], &options), Err(Error::NonFinite { .. })));
}
