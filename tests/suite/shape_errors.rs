//! Operands that do not fit each other give a typed error, and leave the output alone.

use hybla::ndarray::{Array1, Array2};
use hybla::{Diagonal, Error, Result, Side, Triangle};

use crate::factor_objects::Method;
use crate::harness::{Backend, Form, Layout, Matrix, Rig, random};

on_backends!(level3: inline, emulated; gpu);
on_backends!(factorizations: inline, emulated; gpu);
on_backends!(factor_objects: inline, emulated; gpu);

fn ones(shape: (usize, usize)) -> Array2<f64> {
    Array2::ones(shape)
}

#[track_caller]
fn assert_mismatch<R>(expected: &str, outcome: Result<R>) {
    let error = outcome.err();
    let is_expected =
        matches!(error, Some(Error::ShapeMismatch { routine, .. }) if routine == expected);
    assert!(is_expected, "{error:?} from {expected}");
}

fn level3(backend: Backend) {
    let (rig, lower, unit) = (Rig::new::<f64>(&backend), Triangle::Lower, Diagonal::Unit);
    let (left, right, c) = (Side::Left, Side::Right, &mut ones((3, 2)));
    for (side, a) in [(left, (2, 2)), (right, (3, 3)), (left, (3, 2)), (right, (3, 2))] {
        let (a, b) = (&ones(a), &ones((3, 2)));
        assert_mismatch("symm", rig.symm(side, lower, 1.0, a, b, 0.0, c));
        assert_mismatch("hemm", rig.hemm(side, lower, 0.0, a, b, 0.0, c));
        assert_mismatch("trmm", rig.trmm(side, lower, unit, 0.0, a, c));
        assert_mismatch("trsm", rig.trsm(side, lower, unit, 2.0, a, c));
    }
    assert_mismatch("symm", rig.symm(left, lower, 1.0, &ones((3, 4)), &ones((4, 2)), 0.0, c));
    assert_mismatch("hemm", rig.hemm(left, lower, 1.0, &ones((3, 3)), &ones((3, 3)), 0.0, c));
    assert_eq!(*c, ones((3, 2)));

    for (a, b, shape) in
        [((2, 3), (2, 3), (3, 3)), ((3, 2), (3, 2), (3, 2)), ((3, 2), (3, 1), (3, 3))]
    {
        let (a, b, c) = (&ones(a), &ones(b), &mut ones(shape));
        assert_mismatch("syr2k", rig.syr2k(lower, 1.0, a, b, 0.0, c));
        assert_mismatch("her2k", rig.her2k(lower, 1.0, a, b, 0.0, c));
        if a == b {
            assert_mismatch("syrk", rig.syrk(lower, 1.0, a, 0.0, c));
            assert_mismatch("herk", rig.herk(lower, 1.0, a, 0.0, c));
        }
        assert_eq!(*c, ones(shape));
    }
    assert_mismatch("matmul", rig.matmul(&ones((3, 2)), &ones((3, 2))));
    assert_mismatch("matmul", rig.matmul(&ones((3, 2)), &Array1::ones(3)));
    assert_mismatch("a vector", rig.matmul(&ones((3, 1)), &hybla::transpose(&Array1::ones(2))));
}

fn factorizations(backend: Backend) {
    let (rig, mut tall) = (Rig::new::<f64>(&backend), ones((3, 2)));
    assert_mismatch("cholesky", rig.cholesky(&tall, Triangle::Lower));
    assert_mismatch("cholesky", rig.cholesky_in_place(&mut tall, Triangle::Upper));
    assert_mismatch("solve", rig.solve(&tall, &ones((3, 1))));
    assert_mismatch("solve", rig.solve(&ones((2, 2)), &tall));
    assert_mismatch("lstsq", rig.lstsq(&tall, &ones((2, 1))));
    assert_mismatch("lstsq", rig.lstsq(&tall.t(), &ones((3, 1))));

    let qr = rig.qr(&Array2::eye(2)).unwrap();
    assert_mismatch("apply_q", qr.apply_q(Side::Left, &mut tall));
    assert_mismatch(
        "apply_q_adjoint",
        qr.apply_q_adjoint(Side::Right, &mut tall.view_mut().reversed_axes()),
    );
    assert_mismatch("solve", qr.solve_in_place(&mut tall));
    assert_mismatch("lstsq", qr.lstsq(&tall));
    assert_mismatch("lstsq", rig.qr(&tall.t()).unwrap().lstsq(&ones((2, 1))));
    assert_eq!(tall, ones((3, 2)));
}

fn factor_objects(backend: Backend) {
    let (rig, layout) = (Rig::new::<f64>(&backend), Layout::RowMajor);
    for method in Method::ALL {
        let (_, factors) = method.factor::<f64>(&rig, &Matrix::eye(3), layout);
        for form in [Form::Plain, Form::Transposed, Form::Adjoint] {
            assert_mismatch("solve", factors.solve(form, &Matrix::eye(2), layout));
        }
    }
    for (method, shape) in
        Method::GENERAL.into_iter().flat_map(|method| [(method, (3, 2)), (method, (2, 3))])
    {
        let (a, factors) = method.factor::<f64>(&rig, &random(shape, 1), layout);
        assert_mismatch("solve", factors.solve(Form::Plain, &a, layout));
        assert_mismatch("inverse", factors.inverse());
        assert_mismatch("det", factors.det());
        assert_mismatch("det", factors.slogdet());
        if !(matches!(method, Method::Qr) && shape.0 > shape.1) {
            assert_mismatch("rcond", factors.rcond());
        }
    }
}
