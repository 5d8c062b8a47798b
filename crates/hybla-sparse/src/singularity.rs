//! Finds singular matrices whose zero pivot was hidden by rounding.
//!
//! Errors add up over the tree, so such a pivot can have any size, which does not tell
//! it from a true one. Two solves give the vectors z and y that A and Aᴴ shrink the most. Changing
//! each entry by its last bit moves yᴴAz by up to ε|y|ᵀ|A||z|. If that could make it zero, then even
//! the sign of the determinant is unknown. Bad scaling alone never fails this test.

use hybla_tile::{Coefficient, Scalar};

use crate::dense::Dense;
use crate::matrix::{epsilon, magnitude};
use crate::storage::{entries, entries_mut, zeros};
use crate::{Error, Factors, Form, Result};

/// Its multiples have no pattern that a null vector could be orthogonal to.
const IRRATIONAL: f64 = 0.618_033_988_749_894_9;

impl<T: Scalar> Factors<T> {
    /// Costs one solve, and a second if that one loses half its digits.
    pub(crate) fn require_regular(&self, dense: &mut Dense) -> Result {
        let (order, scales) = (self.matrix.order(), &self.scales);
        let mut side = zeros::<T>([order, 1])?;
        for (row, entry) in entries_mut(&mut side).iter_mut().enumerate() {
            let spread = ((row as f64 + 1.0).powi(2) % 1e9 * IRRATIONAL).fract() - 0.25;
            *entry = T::from_coefficient((spread / scales.rows[row]).into());
        }
        let z = self.substitute(Form::Plain, &side, dense)?;
        let z: Vec<Coefficient> = entries(&z).iter().map(|entry| entry.to_coefficient()).collect();
        let size_at = |col: usize| z[col].norm() / scales.cols[col];
        if (0..order).all(|col| magnitude(z[col]) / scales.cols[col] * epsilon::<T>().sqrt() < 1.0)
        {
            return Ok(());
        }
        // With z's own signs on the right, yᴴAz is a sum in which nothing cancels.
        for (col, entry) in entries_mut(&mut side).iter_mut().enumerate() {
            let sign =
                if z[col] == Coefficient::ZERO { Coefficient::ONE } else { z[col] / z[col].norm() };
            *entry = T::from_coefficient(sign / scales.cols[col]);
        }
        let y = self.substitute(Form::Adjoint, &side, dense)?;

        let (value, mut sensitivity) = ((0..order).map(size_at).sum::<f64>(), 0.0);
        self.matrix.for_each(Form::Plain, |row, col, entry| {
            sensitivity += magnitude(y[[row, 0]]) * magnitude(entry) * z[col].norm();
        });
        // An overflow proves nothing, and a solve that it spoils fails its own check.
        if sensitivity.is_finite() && epsilon::<T>() * sensitivity >= value {
            let index = (0..order).max_by(|&a, &b| size_at(a).total_cmp(&size_at(b))).unwrap_or(0);
            return Err(Error::Singular { index });
        }
        Ok(())
    }
}
