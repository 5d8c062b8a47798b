//! Norms and other sums of magnitudes.

use crate::{Block, DeviceError};

/// A measure of a vector. A complex entry counts by its modulus, and any NaN makes it NaN.
/// But as with `hypot`, an entry with an infinite part is infinite, in all but the Euclidean norm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Norm {
    /// The largest modulus.
    Largest,
    /// The sum of the moduli.
    Sum,
    /// The root of the sum of their squares. It overflows or underflows only if the result does.
    Euclidean,
}

/// The family of [`Kernels`](super::Kernels) that measures a matrix A.
///
/// A is read as its structure says. Its diagonal must start in its corner, and it must be square if
/// it is symmetric or Hermitian. Sums are in double precision, in an order that no team changes.
pub trait NormKernels {
    /// Writes the norm of each of A's columns to `out`, a column of `f64`.
    fn column_norms(&mut self, norm: Norm, a: Block, out: Block) -> Result<(), DeviceError>;

    /// Adds |A||X| to the real parts of Y, where |z| is |re| + |im|.
    fn add_product_of_magnitudes(
        &mut self,
        a: Block,
        x: Block,
        y: Block,
    ) -> Result<(), DeviceError>;
}
