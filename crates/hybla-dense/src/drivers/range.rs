//! Exact scaling into the middle half of the exponent range, where no product or quotient overflows.

use hybla_tile::{Element, Scalar};

use super::Norm;
use crate::{Computation, MatrixRef, Result};

impl Computation<'_> {
    /// Multiplies A by the nearest power of two that brings its largest entry into that range, and
    /// gives the exponent. `None` if A holds NaN or infinity.
    pub(super) fn bring_into_range(&mut self, a: MatrixRef) -> Result<Option<i32>> {
        let (mut largest, mut halvings) = (self.norm(Norm::Largest, a)?, 0);
        // Finite parts may have an infinite modulus.
        if largest.is_infinite() && a.element().is_complex() {
            self.scale(0.5.into(), a)?;
            (largest, halvings) = (self.norm(Norm::Largest, a)?, 1);
        }
        if !largest.is_finite() {
            return Ok(None);
        }
        let exponent = exponent_into_range(largest, a.element());
        self.scale_by_power(exponent, a).map(|()| Some(exponent - halvings))
    }

    /// The power of two itself, for an A that is to be left alone.
    #[inline]
    pub(crate) fn factor_into_range<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<f64>> {
        let exponent = match self.norm(Norm::Largest, a)? {
            f64::INFINITY if T::ELEMENT.is_complex() => {
                let mut copy = self.copy_on_host::<T>(a, a.order())?;
                self.bring_into_range(copy.get_mut())?
            }
            largest => largest.is_finite().then(|| exponent_into_range(largest, T::ELEMENT)),
        };
        Ok(exponent.map(|exponent| 2f64.powi(exponent)))
    }

    /// A ← 2ᵉA, in steps, since the power itself may be out of range.
    pub(super) fn scale_by_power(&mut self, mut exponent: i32, a: MatrixRef) -> Result {
        let longest = 2 * widest_exponent(a.element());
        while exponent != 0 {
            let step = exponent.clamp(-longest, longest);
            self.scale(2f64.powi(step).into(), a)?;
            exponent -= step;
        }
        Ok(())
    }
}

/// For a finite size. One that is subnormal in double precision stays a little short of the range.
pub(super) fn exponent_into_range(size: f64, element: Element) -> i32 {
    let widest = widest_exponent(element);
    let own = if size == 0.0 { 0 } else { (size.to_bits() >> 52) as i32 - 1023 };
    own.clamp(-widest, widest) - own
}

fn widest_exponent(element: Element) -> i32 {
    if element.is_single_precision() { 60 } else { 500 }
}
