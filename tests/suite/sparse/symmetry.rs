//! Symmetry that holds only to rounding, and input of one triangle.

use hybla::num_complex::Complex64;
use hybla::sparse::{Method, Options};
use hybla::{Error, Triangle};

use super::factor;
use super::models::{Model, known};
use crate::harness::{Number, Rig};

on_backends!(rounding_does_not_spoil_symmetry<T>: inline, emulated; gpu);
on_backends!(a_small_asymmetry_that_matters_is_kept<T>: inline;);
on_backends!(a_heavy_constraint_hides_no_asymmetry<T>: inline;);
on_backends!(one_triangle_gives_the_whole_matrix<T>: inline;);

fn hermitian<T: Number>(diagonal: f64) -> Model {
    let beside = T::narrow(Complex64::new(0.75, 0.5)).widen();
    Model::ring(40, &[(-1, beside), (0, diagonal.into()), (1, beside.conj())])
}

fn rounding_does_not_spoil_symmetry<T: Number>(rig: &Rig) {
    for (diagonal, method, inertia) in
        [(3.0, Method::Cholesky, [40, 0, 0]), (-3.0, Method::Ldlt, [0, 40, 0])]
    {
        // Terms have cancelled in the extra entries, which left nothing across from them.
        let a = hermitian::<T>(diagonal)
            .map(|i, j, value| (i, j, value * if i < j { 1.0 + 40.0 * T::EPSILON } else { 1.0 }))
            .with([(3, 17, T::EPSILON), (20, 8, 0.0)]);
        for demanded in [Method::Auto, method] {
            let factors =
                factor(rig, &a.sparse::<T>(), &Options::default().method(demanded)).unwrap();
            assert_eq!((factors.method(), factors.inertia()), (method, Some(inertia)));
            // The symmetric part's solution would be further off.
            a.assert_solves(&factors, 3.0);
        }
    }
}

/// The tiny skew block alone makes this matrix regular.
fn a_small_asymmetry_that_matters_is_kept<T: Number>(rig: &Rig) {
    let tiny = T::EPSILON / 4.0;
    let constraint = (0..3).flat_map(|i| [(i, 3, 1.0), (3, i, 1.0)]);
    let a = Model::new(4, constraint).with([(0, 1, tiny), (1, 0, -tiny)]);
    let factors = factor(rig, &a.sparse::<T>(), &Options::default()).unwrap();
    assert_eq!(factors.method(), Method::Lu);
    let b = hybla::ndarray::array![2.0 * tiny, -tiny, 0.0, 7.0].mapv(|b| T::narrow(b.into()));
    let x = factors.solve(&b).unwrap().x;
    let is_near = |(x, expected): (&T, f64)| (x.widen() - expected).norm() <= 16.0 * T::EPSILON;
    assert!(x.iter().zip([1.0, 2.0, 4.0, 0.0]).all(is_near));
}

fn a_heavy_constraint_hides_no_asymmetry<T: Number>(rig: &Rig) {
    let constraint = (0..30).flat_map(|i| [(i, 30, 1.0 / T::EPSILON), (30, i, 1.0 / T::EPSILON)]);
    let a = Model::ring(30, &[(-1, -1.01), (0, 3.0), (1, -0.99)]).with(constraint);
    assert_eq!(factor(rig, &a.sparse::<T>(), &Options::default()).unwrap().method(), Method::Lu);
}

fn one_triangle_gives_the_whole_matrix<T: Number>(_: &Rig) {
    let (whole, x) = (hermitian::<T>(3.0), known::<T>(40).mapv(T::narrow));
    for (triangle, other) in
        [(Triangle::Lower, Triangle::Upper), (Triangle::Upper, Triangle::Lower)]
    {
        let is_outside = |i, j| i != j && (i < j) == (triangle == Triangle::Lower);
        let with_outside = |outside: f64| {
            whole
                .map(|i, j, v| (i, j, if is_outside(i, j) { outside.into() } else { v }))
                .sparse::<T>()
        };
        let symmetric = whole.map(|i, j, v| (i, j, if is_outside(i, j) { v.conj() } else { v }));
        for half in [with_outside(0.0), with_outside(9.0)] {
            for (made, expected) in [
                (half.hermitian_from(triangle), &whole),
                (half.symmetric_from(triangle), &symmetric),
            ] {
                assert!(
                    made.unwrap().multiply(&x).unwrap()
                        == expected.sparse::<T>().multiply(&x).unwrap()
                );
            }
        }
        assert!(matches!(
            with_outside(0.0).hermitian_from(other),
            Err(Error::InvalidSparse { .. })
        ));
    }
    let complex = whole.with([(0, 0, Complex64::I)]).sparse::<T>();
    assert_eq!(complex.hermitian_from(Triangle::Lower).is_err(), T::IS_COMPLEX);
}
