//! What must be an error, and not an answer.

use hybla::Error;
use hybla::ndarray::{Array1, array};
use hybla::sparse::{Method, Options, Ordering};

use super::{factor, from_entries, sparse};
use crate::harness::{Backend, Matrix, Number, Rig, real};

on_backends!(singular_matrices_name_a_column<T>: inline, scheduled, emulated; gpu);
on_backends!(rounding_does_not_hide_a_floating_grid<T>: inline, emulated; gpu);
on_backends!(a_decaying_null_vector_is_found: inline, emulated; gpu);
on_backends!(a_tiny_positive_diagonal_is_not_singular<T>: inline, emulated; gpu);
on_backends!(options_must_suit_the_matrix: inline;);
on_backends!(a_failed_refactorization_loses_nothing: inline;);
on_backends!(extreme_scales_solve_or_fail_loudly: inline, emulated; gpu);

/// An identity with this block at rows and columns 17 onwards.
fn embedded(block: Matrix) -> Matrix {
    let (mut a, end) = (Matrix::eye(40), 17 + block.nrows());
    a.slice_mut(hybla::ndarray::s![17..end, 17..end]).assign(&block);
    a
}

fn singular_matrices_name_a_column<T: Number>(rig: &Rig) {
    let outcome = |block, method| {
        factor(rig, &sparse::<T>(&embedded(real(block))), &Options::default().method(method))
            .unwrap_err()
    };
    for method in [Method::Auto, Method::Ldlt, Method::Lu] {
        let empty = outcome(array![[1.0, 0.0], [0.0, 0.0]], method);
        assert!(matches!(empty, Error::StructurallySingular { index: 18, .. }), "{empty}");
        let laplacian =
            outcome(array![[0.1, -0.1, 0.0], [-0.1, 0.4, -0.3], [0.0, -0.3, 0.3]], method);
        assert!(
            matches!(laplacian, Error::NumericallySingular { index: 17..20, .. }),
            "{laplacian}"
        );
    }
    let error = outcome(array![[1.0, 0.0], [0.0, -1.0]], Method::Cholesky);
    assert!(matches!(error, Error::NotPositiveDefinite { index: 18, .. }), "{error}");
}

/// A Laplacian is singular unless some node is tied down, however weakly.
fn rounding_does_not_hide_a_floating_grid<T: Number>(rig: &Rig) {
    for (side, weights) in [(30, 1), (31, 7), (60, 5)] {
        let laplacian = |tie: f64| {
            let edges = (0..side * side).flat_map(|i| {
                [
                    (i % side + 1 < side).then_some((i, i + 1)),
                    (i + side < side * side).then_some((i, i + side)),
                ]
            });
            let entries = edges.flatten().flat_map(|(i, j)| {
                let weight = ((3 * i + j) % weights + 1) as f64;
                [(i, i, weight), (j, j, weight), (i, j, -weight), (j, i, -weight)]
            });
            from_entries(
                side * side,
                entries.chain([(0, 0, tie)]).map(|(i, j, value)| (i, j, T::narrow(value.into()))),
            )
        };
        for method in [Method::Auto, Method::Ldlt, Method::Lu] {
            let options = Options::default().method(method);
            let outcome = factor(rig, &laplacian(0.0), &options);
            assert!(
                matches!(outcome, Err(Error::NumericallySingular { .. })),
                "{side}, {method:?}: {outcome:?}"
            );
            factor(rig, &laplacian(1e6 * T::EPSILON), &options).unwrap();
        }
    }
}

/// The null vector is 3⁻ᵏ, so rounding leaves the last pivot far from zero.
fn a_decaying_null_vector_is_found(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for n in 10..24 {
        let pairs = (0..n).flat_map(|i| [(i, i + 1), (i, i + 2)]).filter(|&(_, j)| j < n);
        let entries = pairs.flat_map(|(i, j): (usize, usize)| {
            let (w, t) = (((5 * i + j) % 9 + 1) as f64, 3f64.powi((j - i) as i32));
            [(i, i, w), (i, j, -w * t), (j, i, -w * t), (j, j, w * t * t)]
        });
        let outcome = factor(&rig, &from_entries(n, entries), &Options::default());
        assert!(matches!(outcome, Err(Error::NumericallySingular { .. })), "{n}: {outcome:?}");
    }
}

fn a_tiny_positive_diagonal_is_not_singular<T: Number>(rig: &Rig) {
    let with_diagonal = |d: f64| sparse::<T>(&real(array![[d, 1.0], [1.0, d]]));
    let (a, b) = (with_diagonal(T::SMALLEST_NORMAL), array![T::one(), -T::one()]);
    let mut refactored = factor(rig, &with_diagonal(2.0), &Options::default()).unwrap();
    refactored.refactor(&a).unwrap();
    for factors in [factor(rig, &a, &Options::default()).unwrap(), refactored] {
        assert_eq!(factors.inertia(), Some([1, 1, 0]));
        assert_eq!(factors.solve(&b).unwrap().x, array![-T::one(), T::one()]);
    }
}

fn options_must_suit_the_matrix(backend: Backend) {
    let (rig, a) =
        (Rig::new::<f64>(&backend), sparse::<f64>(&real(array![[2.0, 1.0], [0.0, 2.0]])));
    let orderings = [vec![0], vec![0, 0], vec![0, 2], vec![1, 1 << 32]]
        .map(|order| Options::default().ordering(Ordering::Given(order)));
    for options in [Method::Cholesky, Method::Ldlt]
        .map(|method| Options::default().method(method))
        .iter()
        .chain(&orderings)
    {
        assert!(
            matches!(factor(&rig, &a, options), Err(Error::InvalidSparse { .. })),
            "{options:?}"
        );
    }
    let factors = factor(&rig, &a, &Options::default()).unwrap();
    assert!(matches!(factors.solve(&array![1.0]), Err(Error::ShapeMismatch { .. })));
    let outcome = factors.solve(&array![[1.0, 1.0], [f64::NAN, 1.0]]);
    assert!(matches!(outcome, Err(Error::NonFinite { operand: "B", row: 1, col: 0, .. })));
}

fn a_failed_refactorization_loses_nothing(backend: Backend) {
    let of = |entries| sparse::<f64>(&real(entries));
    let mut factors = factor(
        &Rig::new::<f64>(&backend),
        &of(array![[2.0, 1.0], [1.0, 1.0]]),
        &Options::default(),
    )
    .unwrap();
    assert!(matches!(factors.refactor(&of(array![[1.0]])), Err(Error::InvalidSparse { .. })));
    assert!(matches!(
        factors.refactor(&of(array![[1.0, 1.0], [1.0, 1.0]])),
        Err(Error::NumericallySingular { .. })
    ));
    assert!(
        (factors.solve(&array![3.0, 2.0]).unwrap().x - 1.0)
            .iter()
            .all(|error| error.abs() <= 1e-15)
    );
}

fn extreme_scales_solve_or_fail_loudly(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let huge = sparse::<f64>(&real(array![[1e308, 1e308], [-1e308, 1e308]]));
    let underflowed =
        factor(&rig, &huge, &Options::default()).unwrap().solve(&array![1e-20, 1e-20]);
    assert!(matches!(underflowed, Err(Error::Inaccurate { .. })), "{underflowed:?}");
    for (scale, corner) in [(1e300f64, 1.0), (1e-300, 1.0), (1e300, -3.0), (1e-300, 0.0)] {
        let a = from_entries(
            2,
            [(0, 0, 2.0 * scale), (0, 1, scale), (1, 0, scale), (1, 1, corner * scale)],
        );
        for method in [Method::Auto, Method::Lu] {
            let factors = factor(&rig, &a, &Options::default().method(method)).unwrap();
            let x = factors.solve(&a.multiply(&Array1::ones(2)).unwrap()).unwrap().x;
            assert!(x.iter().all(|x| (x - 1.0).abs() <= 1e-14), "{x} at {scale}");
            if scale < 1.0 {
                assert!(matches!(
                    factors.solve(&array![1e300, 1.0]),
                    Err(Error::Inaccurate { .. })
                ));
            }
        }
    }
}
