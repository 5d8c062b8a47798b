//! The way back from a tridiagonal or bidiagonal matrix to a band.

use crate::{Block, DeviceError};

/// The family of [`Kernels`](super::Kernels) that applies [`Sweeps`](crate::Sweeps).
pub trait SweepKernels {
    /// X ← QX for the sweeps in `storage`. X must be finite. A device wants it row-major.
    fn apply_sweeps(&mut self, storage: Block, x: Block) -> Result<(), DeviceError>;
}
