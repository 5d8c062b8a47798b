//! Hager's and Higham's estimate of a 1-norm, from products with a few vectors.
//!
//! ‖A‖₁ is estimated from the factors too, so that factoring need not pay for a pass over A.

use hybla_tile::{Block, Coefficient, Scalar};

use crate::allocate::short_zeros;
use crate::{Computation, Factors, Form, Result};

const MOST_CLIMBS: usize = 5;

impl Computation<'_> {
    /// An estimate of 1 / (‖A‖₁‖A⁻¹‖₁) for a matrix of order `n`.
    pub fn reciprocal_condition<T: Scalar>(&mut self, a: &Factors, n: usize) -> Result<T::Real> {
        let mut x = short_zeros::<T>(n)?;
        let norm = estimate_norm(&mut x, 1.0, |form, x| {
            self.multiply::<T>(a, form, Block::of_columns_mut(x, [n, 1]).into())
        })?;
        reciprocal_condition(&mut x, norm, |form, x| {
            self.solve::<T>(a, form, Block::of_columns_mut(x, [n, 1]).into())
        })
    }
}

/// 1 / (‖A‖₁‖A⁻¹‖₁), given the first norm and a way to solve with A or with its adjoint. `x` is
/// room for one vector.
pub fn reciprocal_condition<T: Scalar, E>(
    x: &mut [T],
    norm: f64,
    solve: impl FnMut(Form, &mut [T]) -> std::result::Result<(), E>,
) -> std::result::Result<T::Real, E> {
    if x.is_empty() {
        return Ok(T::one().re());
    }
    // Scaled by A's norm, the solves stay in range whenever the condition number does.
    let scale = norm.min(1.0);
    let inverse = estimate_norm(x, scale, solve)?;
    let reciprocal =
        if norm.is_finite() && !inverse.is_finite() { 0.0 } else { scale / norm / inverse };
    Ok(T::from_coefficient(reciprocal.into()).re())
}

/// A lower bound on `scale` times the norm of the matrix that `apply` multiplies by.
fn estimate_norm<T: Scalar, E>(
    x: &mut [T],
    scale: f64,
    mut apply: impl FnMut(Form, &mut [T]) -> std::result::Result<(), E>,
) -> std::result::Result<f64, E> {
    let (n, size) = (x.len(), |entry: &T| entry.to_coefficient().norm());
    // Makes each entry anew from its place and old value, multiplies, and gives the product's norm.
    let mut times = |form, x: &mut [T], new: &dyn Fn(usize, Coefficient) -> Coefficient| {
        for (i, entry) in x.iter_mut().enumerate() {
            *entry = T::from_coefficient(new(i, entry.to_coefficient()) * scale);
        }
        apply(form, x).map(|()| x.iter().map(size).sum::<f64>())
    };

    let mut best = times(Form::Plain, x, &|_, _| (1.0 / n as f64).into())?;
    for climb in 0..MOST_CLIMBS {
        times(Form::Adjoint, x, &|_, y| match y {
            Coefficient::ZERO => Coefficient::ONE,
            _ => Coefficient::cis(y.arg()),
        })?;
        let steepest = (0..n).max_by(|&i, &j| size(&x[i]).total_cmp(&size(&x[j])));
        let norm = times(Form::Plain, x, &|i, _| f64::from(Some(i) == steepest).into())?;
        if !norm.is_finite() {
            return Ok(norm);
        }
        if climb > 0 && norm <= best {
            break;
        }
        best = best.max(norm);
    }
    // A vector of growing, alternating entries catches the matrices that mislead the climb.
    let alternating =
        |i: usize| (1.0 + i as f64 / n as f64) * if i.is_multiple_of(2) { 1.0 } else { -1.0 };
    let length: f64 = (0..n).map(|i| alternating(i).abs()).sum();
    Ok(best.max(times(Form::Plain, x, &|i, _| (alternating(i) / length).into())?))
}
