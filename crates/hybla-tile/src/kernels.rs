//! The operations that task bodies are written against.

use crate::{Block, Coefficient};

/// A device call that did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    /// An allocation was refused. The device is still usable.
    #[error("{operation} ran out of memory")]
    OutOfMemory {
        /// The call that asked.
        operation: &'static str,
    },
    /// Anything else.
    #[error("{operation} failed: {cause}")]
    Failed {
        /// The call that reported it.
        operation: &'static str,
        /// The driver's or library's name for it.
        cause: String,
    },
}

/// The half of a square block that holds a triangular matrix. The other half is never touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// The diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// All ones, whatever the block holds there.
    Unit,
    /// As the block holds it.
    Stored,
}

/// Arithmetic on blocks, by the CPU team or on one stream of a device.
///
/// Operations take effect in the order of the calls; on a device they may do so after returning.
/// Empty blocks are allowed, and shapes that do not agree panic.
///
/// Pivots are a column of [`Element::Index`](crate::Element::Index). Entry `i` is the *distance*
/// from row `i` down to the row it was exchanged with, so it stays right in any part of the matrix.
pub trait Kernels {
    /// C ← αAB + βC. C is not read when β is zero.
    fn gemm(
        &mut self,
        alpha: Coefficient,
        a: Block,
        b: Block,
        beta: Coefficient,
        c: Block,
    ) -> Result<(), DeviceError>;

    /// B ← A⁻¹B for a triangular A.
    fn trsm(
        &mut self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: Block,
        b: Block,
    ) -> Result<(), DeviceError>;

    /// Exchanges row `i` with row `i + pivots[i]`, for each `i` in turn.
    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result<(), DeviceError>;

    /// The most columns that [`factor_narrow`](Self::factor_narrow) should be given.
    fn narrow_width(&self) -> usize;

    /// LU with partial pivoting of a block that has at least as many rows as columns.
    ///
    /// The pivot is LAPACK's: the first entry with the largest |re| + |im|, where NaN counts only
    /// on the diagonal. A zero pivot leaves its column as it is, and the factorization goes on.
    fn factor_narrow(&mut self, a: Block, pivots: Block) -> Result<(), DeviceError>;
}
