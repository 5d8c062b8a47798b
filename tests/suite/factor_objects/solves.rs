//! Plain, transposed and adjoint solves, and inverses.

use hybla::Error;
use hybla::num_complex::Complex64;

use super::any::{Method, SYSTEM_FORMS};
use crate::harness::reference::{SOLVE_BOUND, solve_residual};
use crate::harness::{Form, Layout, Matrix, Number, Rig, array, embeddings, random};

on_every_backend!(
    random_systems,
    each_form_transposes_and_conjugates_as_it_says,
    a_singular_qr_refuses_to_solve,
);

pub fn check<T: Number>(
    rig: &Rig,
    method: Method,
    [order, sides]: [usize; 2],
    layouts: [Layout; 2],
) {
    let (a, factors) = method.factor::<T>(rig, &method.sample(order), layouts[0]);
    for form in SYSTEM_FORMS {
        let [b, x] = factors.solve(form, &random((order, sides), 2), layouts[1]).unwrap();
        let error = solve_residual(&form.of(&a), &x, &b, T::EPSILON);
        assert!(
            error <= SOLVE_BOUND,
            "{error}: {method:?}, {form:?}, {order}×{sides}, {layouts:?}"
        );
    }
    let error = solve_residual(&a, &factors.inverse().unwrap(), &Matrix::eye(order), T::EPSILON);
    assert!(error <= SOLVE_BOUND, "inverse: {error}: {method:?}, order {order}, {layouts:?}");
}

fn random_systems<T: Number>(rig: &Rig) {
    for method in Method::ALL {
        for order in Layout::ORDERS {
            for sizes in [[0, 2], [1, 1], [5, 0], [37, 1]] {
                check::<T>(rig, method, sizes, [order, Layout::Strided]);
            }
            for order_of_b in Layout::ORDERS {
                check::<T>(rig, method, [35, 18], [order, order_of_b]);
            }
        }
    }
}

/// A real scalar sees the identity.
fn each_form_transposes_and_conjugates_as_it_says<T: Number>(rig: &Rig) {
    let (zero, one, i) = (Complex64::ZERO, Complex64::ONE, T::narrow(Complex64::I).widen());
    let (a, b) = (array![[one, i], [zero, one]], array![[one], [zero]]);
    for method in Method::GENERAL {
        for place in embeddings(2) {
            for order in Layout::ORDERS {
                let (_, factors) = method.factor::<T>(rig, &place.embed(&a), order);
                for (form, second) in SYSTEM_FORMS.into_iter().zip([zero, -i, i]) {
                    let [_, x] = factors.solve(form, &place.embed_rows(&b), order).unwrap();
                    let expected = place.embed_rows(&array![[one], [second]]);
                    assert_eq!(x, expected, "{method:?}, {form:?}, {place:?}");
                }
            }
        }
    }
}

fn a_singular_qr_refuses_to_solve<T: Number>(rig: &Rig) {
    for place in embeddings(1) {
        let (a, qr) =
            Method::Qr.factor::<T>(rig, &place.embed(&Matrix::zeros((1, 1))), Layout::RowMajor);
        let solve = |form: Form| qr.solve(form, &a, Layout::RowMajor).unwrap_err();
        for error in SYSTEM_FORMS.map(solve).into_iter().chain([qr.inverse().unwrap_err()]) {
            assert!(
                matches!(error, Error::RankDeficient { index, .. } if index == place.at),
                "{error}"
            );
        }
        assert_eq!(qr.det(), Ok(Complex64::ZERO));
        assert_eq!(qr.slogdet(), Ok((Complex64::ZERO, f64::NEG_INFINITY)));
        assert_eq!(qr.rcond(), Ok(0.0));
    }
}
