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
        let norm = estimate_norm::<T>(n, 1.0, |form, x| {
            square.multiply_in_place(form, x.target()?).map(drop)
        })?;
        // Scaled by A's norm, the solves stay in range whenever the condition number does.
        let scale = norm.min(1.0);
        let inverse = estimate_norm::<T>(n, scale, |form, x| {
            square.solve_in_place(form, x.target()?).map(drop)
        })?;
        let reciprocal =
            if norm.is_finite() && !inverse.is_finite() { 0.0 } else { scale / norm / inverse };
        Ok(T::from_coefficient(reciprocal.into()).re())
    }
}

/// A lower bound on `scale` times the norm of the matrix that `apply` multiplies by.
fn estimate_norm<T: Scalar>(
    n: usize,
    scale: f64,
    apply: impl Fn(Form, &mut Array1<T>) -> Result<()>,
) -> Result<f64> {
    let times = |form, x: &dyn Fn(usize) -> Complex64| -> Result<Vec<Complex64>> {
        let mut vector =
            Array1::from(collected((0..n).map(|i| T::from_coefficient(x(i) * scale)))?);
        apply(form, &mut vector)?;
        collected(vector.iter().map(|entry| entry.to_coefficient()))
    };
    let norm = |y: &[Complex64]| y.iter().map(|entry| entry.norm()).sum::<f64>();

    let mut y = times(Form::Plain, &|_| (1.0 / n as f64).into())?;
    let mut best = norm(&y);
    for climb in 0..MOST_CLIMBS {
        let gradient = times(Form::Adjoint, &|i| {
            if y[i] == Complex64::ZERO { Complex64::ONE } else { Complex64::cis(y[i].arg()) }
        })?;
        let steepest = (0..n).max_by(|&i, &j| gradient[i].norm().total_cmp(&gradient[j].norm()));
        y = times(Form::Plain, &|i| f64::from(Some(i) == steepest).into())?;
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
    Ok(best.max(norm(&times(Form::Plain, &|i| (alternating(i) / length).into())?)))
}
