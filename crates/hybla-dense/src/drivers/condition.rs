//! Hager's and Higham's estimate of a 1-norm, from products with a few vectors.

use hybla_tile::{Block, Coefficient, HeldExceptions, Scalar};

use super::{Norm, smallest_safe};
use crate::allocate::short_zeros;
use crate::{Computation, Factors, Form, MatrixRef, Result};

const MOST_CLIMBS: usize = 4;

impl Computation<'_> {
    /// An estimate of 1 / (‖A‖₁‖A⁻¹‖₁) for a matrix of order `n`. ‖A‖₁ is estimated from the
    /// factors too, so that factoring need not pay for a pass over A.
    pub fn reciprocal_condition<T: Scalar>(&mut self, a: &Factors, n: usize) -> Result<T::Real> {
        let norm = estimate_norm(&mut short_zeros::<T>(n)?, &mut [], 1.0, |form, x| {
            self.multiply::<T>(a, form, Block::of_columns_mut(x, [n, 1]).into())
        })?;
        self.reciprocal_condition_given::<T>(a, n, Norm::One, norm, &mut [])
    }

    /// The same in the 1-norm or the ∞-norm, given that norm of A. `witness` is as for [`reciprocal_condition`].
    pub fn reciprocal_condition_given<T: Scalar>(
        &mut self,
        a: &Factors,
        n: usize,
        kind: Norm,
        norm: f64,
        witness: &mut [T],
    ) -> Result<T::Real> {
        reciprocal_condition(&mut short_zeros::<T>(n)?, witness, norm, |form, x| {
            let form = if takes_adjoint(kind, form) { Form::Adjoint } else { Form::Plain };
            self.solve::<T>(a, form, Block::of_columns_mut(x, [n, 1]).into())
        })
    }

    /// The same for a triangular A, whose norm it computes. As in `trcon`, NaN gives 0.
    pub fn triangular_condition<T: Scalar>(&mut self, a: MatrixRef, kind: Norm) -> Result<T::Real> {
        let (n, norm) = (a.rows(), self.norm(kind, a)?);
        let norm = if norm.is_nan() { 0.0 } else { norm };
        reciprocal_condition(&mut short_zeros::<T>(n)?, &mut [], norm, |form, x| {
            let a = if takes_adjoint(kind, form) { a.map(Block::h) } else { a };
            self.triangular(T::one(), a, true, Block::of_columns_mut(x, [n, 1]).into())
        })
    }
}

/// A matrix's ∞-norm is the 1-norm of its adjoint.
fn takes_adjoint(kind: Norm, form: Form) -> bool {
    assert!(matches!(kind, Norm::One | Norm::Infinity));
    (kind == Norm::Infinity) != (form == Form::Adjoint)
}

/// 1 / (‖A‖₁‖A⁻¹‖₁), given the first norm and a way to solve with A or with its adjoint. `x` is
/// room for one vector. It is 0 if a solve meets a zero pivot, or if that product overflows.
///
/// Unless `witness` is empty, it gets the solution that the estimate rests on, which is nearly a null vector.
pub fn reciprocal_condition<T: Scalar, E>(
    x: &mut [T],
    witness: &mut [T],
    norm: f64,
    solve: impl FnMut(Form, &mut [T]) -> std::result::Result<(), E>,
) -> std::result::Result<T::Real, E> {
    let reciprocal = match norm {
        _ if x.is_empty() => 1.0,
        0.0 | f64::INFINITY => 0.0,
        _ if norm.is_nan() => norm,
        _ => {
            // With sides no larger than A or than 1, neither a solution nor its products with A's
            // entries exceed the condition number. Only at the ends of the range are the sides
            // made larger, to keep them and the solutions clear of underflow.
            let least = smallest_safe(T::ELEMENT);
            let scale = norm.clamp(least, 1.0).max(norm * least);
            let _exceptions = HeldExceptions::new();
            let inverse = estimate_norm(x, witness, scale, solve)?;
            if inverse.is_finite() && inverse > 0.0 { scale / norm / inverse } else { 0.0 }
        }
    };
    Ok(T::from_coefficient(reciprocal.into()).re())
}

/// A lower bound on `scale` times the norm of the matrix that `apply` multiplies by. It tries the
/// vectors that LAPACK's `lacn2` does, and ends at the first product that is not finite.
fn estimate_norm<T: Scalar, E>(
    x: &mut [T],
    witness: &mut [T],
    scale: f64,
    mut apply: impl FnMut(Form, &mut [T]) -> std::result::Result<(), E>,
) -> std::result::Result<f64, E> {
    let (n, mut signs) = (x.len(), smallvec::SmallVec::<[u64; 4]>::new());
    // Makes each entry anew from its place and old value, multiplies, and gives the product's norm.
    let mut times = |form, x: &mut [T], new: &dyn Fn(usize, T) -> Coefficient| {
        for (i, entry) in x.iter_mut().enumerate() {
            *entry = T::from_coefficient(new(i, *entry) * scale);
        }
        apply(form, x).map(|()| x.iter().map(|&entry| modulus(entry)).sum::<f64>())
    };

    let mut best = times(Form::Plain, x, &|_, _| (1.0 / n as f64).into())?;
    let mut keep = |x: &[T]| witness.iter_mut().zip(x).for_each(|(kept, &entry)| *kept = entry);
    keep(x);
    if n <= 1 || !best.is_finite() {
        return Ok(best);
    }
    let mut column = None;
    for _ in 0..MOST_CLIMBS {
        // The same signs would lead to the same column.
        if !T::ELEMENT.is_complex() {
            let bit = |bits, entry: &T| bits << 1 | u64::from(direction(*entry).re < 0.0);
            let old = std::mem::take(&mut signs);
            signs.extend(x.chunks(64).map(|run| run.iter().fold(0, bit)));
            if signs == old {
                break;
            }
        }
        times(Form::Adjoint, x, &|_, entry| direction(entry))?;
        let slopes = x.iter().map(|&entry| modulus(entry)).enumerate().rev();
        let (steepest, slope) = slopes.max_by(|x, y| x.1.total_cmp(&y.1)).expect("n is above 1");
        if !slope.is_finite() {
            return Ok(slope);
        }
        if column.is_some_and(|last| modulus(x[last]) == slope) {
            break;
        }
        column = Some(steepest);
        let norm = times(Form::Plain, x, &|i, _| f64::from(i == steepest).into())?;
        keep(x);
        if !norm.is_finite() {
            return Ok(norm);
        }
        if norm <= best {
            break;
        }
        best = norm;
    }
    // A vector of growing, alternating entries catches the matrices that mislead the climb.
    let growing = |i: usize| (1.0 + i as f64 / (n - 1) as f64) / (1.5 * n as f64);
    let alternating = |i: usize| if i.is_multiple_of(2) { growing(i) } else { -growing(i) };
    let norm = times(Form::Plain, x, &|i, _| alternating(i).into())?;
    if norm <= best {
        return Ok(best);
    }
    keep(x);
    Ok(norm)
}

fn modulus<T: Scalar>(entry: T) -> f64 {
    let entry = entry.to_coefficient();
    (if T::ELEMENT.is_complex() { entry.norm() } else { entry.re }).abs()
}

/// The number of modulus 1 that points the same way.
fn direction<T: Scalar>(entry: T) -> Coefficient {
    match entry.to_coefficient() {
        value if !T::ELEMENT.is_complex() => (if value.re < 0.0 { -1.0 } else { 1.0 }).into(),
        Coefficient::ZERO => Coefficient::ONE,
        value => value / value.norm(),
    }
}
