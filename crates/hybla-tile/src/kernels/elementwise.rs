//! Sums, copies and conversions.

use crate::{Block, Coefficient, DeviceError};

/// The family of [`Kernels`](super::Kernels) that works entry by entry.
pub trait ElementwiseKernels {
    /// B ← αA + βB on the entries that B stores, with A read as its structure says. A side whose
    /// factor is zero is not read. A structured block's diagonal must start in its corner.
    ///
    /// A may have the other precision. Its entries are then first rounded to B's, where those that
    /// are too large become infinite.
    fn combine(
        &mut self,
        alpha: Coefficient,
        a: Block,
        beta: Coefficient,
        b: Block,
    ) -> Result<(), DeviceError>;
}
