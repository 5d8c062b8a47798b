//! Hager's and Higham's estimate of a 1-norm, from products with a few vectors.
//!
//! ‖A‖₁ is estimated from the factors too, so that factoring need not pay for a pass over A.

use hybla_dense::Factor;
use ndarray::Array1;
use num_complex::Complex64;

use super::factored::{Chain, Form};
use crate::allocate::collected;
use crate::{OperandMut, Result, Scalar};

const MOST_CLIMBS: usize = 5;

impl<T: Scalar> Chain<'_, T> {
    pub(super) fn reciprocal_condition(&self) -> Result<T::Real> {
        let (n, factors) = match (self.factored.source().shape(), &self.factors[..]) {
            // A tall matrix has the singular values of its R.
            ([m, n], [Factor::Reflectors { .. }, r]) if m > n => (n, vec![*r]),
            _ => (self.order("rcond")?, self.factors.clone()),
        };
        let square = Chain { factors, ..*self };
        if n == 0 {
            return Ok(T::one().re());
        }
        let form = |is_adjoint| if is_adjoint { Form::Adjoint } else { Form::Plain };
        let norm = estimate_norm::<T>(n, 1.0, |is_adjoint, x| {
            square.multiply_in_place(form(is_adjoint), x.target()?).map(drop)
        })?;
        reciprocal_condition::<T>(n, norm, |is_adjoint, x| {
            square.solve_in_place(form(is_adjoint), x.target()?).map(drop)
        })
    }
}

/// 1 / (‖A‖₁‖A⁻¹‖₁), given the first norm and a way to solve with A or with its adjoint.
pub(crate) fn reciprocal_condition<T: Scalar>(
    n: usize,
    norm: f64,
    solve: impl Fn(bool, &mut Array1<T>) -> Result<()>,
) -> Result<T::Real> {
    if n == 0 {
        return Ok(T::one().re());
    }
    // Scaled by A's norm, the solves stay in range whenever the condition number does.
    let scale = norm.min(1.0);
    let inverse = estimate_norm::<T>(n, scale, solve)?;
    let reciprocal =
        if norm.is_finite() && !inverse.is_finite() { 0.0 } else { scale / norm / inverse };
    Ok(T::from_coefficient(reciprocal.into()).re())
}

/// A lower bound on `scale` times the norm of the matrix that `apply` multiplies by, or by
/// whose adjoint if it is told so.
fn estimate_norm<T: Scalar>(
    n: usize,
    scale: f64,
    apply: impl Fn(bool, &mut Array1<T>) -> Result<()>,
) -> Result<f64> {
    let times = |is_adjoint, x: &dyn Fn(usize) -> Complex64| -> Result<Vec<Complex64>> {
        let mut vector =
            Array1::from(collected((0..n).map(|i| T::from_coefficient(x(i) * scale)))?);
        apply(is_adjoint, &mut vector)?;
        collected(vector.iter().map(|entry| entry.to_coefficient()))
    };
    let norm = |y: &[Complex64]| y.iter().map(|entry| entry.norm()).sum::<f64>();

    let mut y = times(false, &|_| (1.0 / n as f64).into())?;
    let mut best = norm(&y);
    for climb in 0..MOST_CLIMBS {
        let gradient = times(true, &|i| {
            if y[i] == Complex64::ZERO { Complex64::ONE } else { Complex64::cis(y[i].arg()) }
        })?;
        let steepest = (0..n).max_by(|&i, &j| gradient[i].norm().total_cmp(&gradient[j].norm()));
        y = times(false, &|i| f64::from(Some(i) == steepest).into())?;
        if !norm(&y).is_finite() {
            return Ok(norm(&y));
        }
        if climb > 0 && norm(&y) <= best {
            break;
        }
        best = best.max(norm(&y));
    }
    // A vector of growing, alternating entries catches the matrices that mislead the climb.
    let alternating =
        |i: usize| (1.0 + i as f64 / n as f64) * if i.is_multiple_of(2) { 1.0 } else { -1.0 };
    let length: f64 = (0..n).map(|i| alternating(i).abs()).sum();
    Ok(best.max(norm(&times(false, &|i| (alternating(i) / length).into())?)))
}
