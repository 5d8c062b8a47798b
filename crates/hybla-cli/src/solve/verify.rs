//! Decides whether a solution is fit to be used.

use hybla::Scalar;
use hybla::ndarray::Array2;

use crate::failure::{Failure, Result};

/// The most backward error that a dense solution may have, in units of max(m, n) ε.
const DENSE_SOLVE_BOUND: f64 = 16.0;

pub struct Accuracy {
    /// For a fit, that of the normal equations.
    pub backward_error: f64,
    /// For a fit, the part of B that it leaves unexplained.
    pub relative_residual: Option<f64>,
}

pub fn bound<T>(a: &Array2<T>) -> f64 {
    DENSE_SOLVE_BOUND * a.nrows().max(a.ncols()) as f64 * f64::EPSILON
}

/// X `is_fit` if AX = B need have no solution, because A is tall or lacks full rank.
pub fn verify<T: Scalar>(
    a: &Array2<T>,
    x: &Array2<T>,
    b: &Array2<T>,
    is_fit: bool,
) -> Result<Accuracy> {
    if !x.iter().all(|entry| entry.is_finite()) {
        return Err(Failure::Numerical(
            "the solution is not finite: A is nearly singular, or the system is badly scaled"
                .into(),
        ));
    }
    let (backward_error, relative_residual) = if is_fit {
        let fit = hybla_check::Fit::of(a, x, b);
        (fit.error, Some(fit.relative_residual))
    } else {
        (hybla_check::backward_error(a, x, b), None)
    };
    let bound = bound(a);
    match backward_error {
        error if error <= bound => Ok(Accuracy { backward_error, relative_residual }),
        error if error.is_nan() => Err(Failure::Numerical(
            "the solution cannot be checked, because its backward error overflows; scale A and B"
                .into(),
        )),
        error => Err(Failure::Numerical(format!(
            "the solution is inaccurate: its backward error is {error:.2e}, above the bound of \
             {bound:.2e}"
        ))),
    }
}
