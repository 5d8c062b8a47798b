//! A matrix's norms, from those of its columns.

use hybla_tile::{Norm as ColumnNorm, Order};

use crate::{Computation, MatrixRef, Result};

/// A measure of a matrix's size. A complex entry counts by its modulus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The largest modulus of an entry.
    Largest,
    /// The largest sum of moduli in a column.
    One,
    /// The largest sum of moduli in a row.
    Infinity,
    /// The root of the sum of all squared moduli.
    Frobenius,
}

impl Computation<'_> {
    /// Of A as its structure says. It is NaN if an entry is, and 0 if there is none.
    pub fn norm(&mut self, kind: Norm, a: MatrixRef) -> Result<f64> {
        if a.is_empty() {
            return Ok(0.0);
        }
        let lines = if a.order() == Order::ColumnMajor { a } else { a.t() };
        let norms = match kind {
            Norm::Largest => self.column_norms(ColumnNorm::Largest, lines),
            Norm::One => self.column_norms(ColumnNorm::Sum, a),
            Norm::Infinity => self.column_norms(ColumnNorm::Sum, a.t()),
            Norm::Frobenius => self.column_norms(ColumnNorm::Euclidean, lines),
        }?;
        let largest = largest_of(&norms);
        if kind != Norm::Frobenius || largest == 0.0 || !largest.is_finite() {
            return Ok(largest);
        }
        Ok(largest * norms.iter().map(|norm| (norm / largest).powi(2)).sum::<f64>().sqrt())
    }
}

/// Unlike `f64::max` it keeps a NaN, whose bits come after those of every norm.
pub(crate) fn largest_of(norms: &[f64]) -> f64 {
    f64::from_bits(norms.iter().fold(0, |most, norm| norm.to_bits().max(most)))
}
