//! Keeps a reduction's sums and rounding errors in range.

use crate::drivers::Norm;
use crate::{Computation, MatrixRef, Result};

impl Computation<'_> {
    /// A power of two to multiply A by. `None` if A holds NaN or infinity.
    #[inline]
    pub(super) fn spectral_scale(&mut self, a: MatrixRef) -> Result<Option<f64>> {
        let (harmless, most) =
            if a.element().is_single_precision() { (40, 126) } else { (400, 1022) };
        let largest = self.norm(Norm::Largest, a)?;
        let exponent = (largest.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - f64::MAX_EXP + 1;
        // A large matrix shrinks no more than it must, which spares its small entries.
        let shift = match exponent {
            _ if !largest.is_finite() => return Ok(None),
            _ if largest == 0.0 || exponent.abs() <= harmless => return Ok(Some(1.0)),
            ..0 => most.min(-exponent),
            _ => harmless - exponent,
        };
        Ok(Some(2f64.powi(shift)))
    }
}
