//! The leaves of the dense factorizations.

use crate::{Block, DeviceError};

/// The places where an algorithm stops halving a block and calls a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    /// [`FactorizationKernels::lu_leaf`].
    Lu,
    /// [`FactorizationKernels::cholesky_leaf`].
    Cholesky,
    /// [`FactorizationKernels::qr_leaf`].
    Qr,
    /// A triangle that is padded to a square, at twice the flops, to go through `gemm`.
    Triangle,
}

/// The family of [`Kernels`](super::Kernels) that factors panels.
///
/// Pivots are a column of [`Element::Index`](crate::Element::Index). Entry `i` is the *distance*
/// from row `i` down to the row it was exchanged with, so it stays right in any part of the matrix.
pub trait FactorizationKernels {
    /// Exchanges row `i` with row `i + pivots[i]`, for each `i` in turn.
    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result<(), DeviceError>;

    /// The most columns that a leaf as tall as `a` should have.
    fn leaf_width(&self, leaf: Leaf, a: &Block) -> usize;

    /// LU with partial pivoting of a block that has at least as many rows as columns.
    ///
    /// The pivot is LAPACK's: the first entry with the largest |re| + |im|, where NaN counts only
    /// on the diagonal. A zero pivot leaves its column as it is, and the factorization goes on.
    fn lu_leaf(&mut self, a: Block, pivots: Block) -> Result<(), DeviceError>;

    /// Cholesky of a lower triangle. The first *bad pivot*, one that is not positive, stays on the
    /// diagonal. The columns before it are finished, and the rest hold no new NaN.
    fn cholesky_leaf(&mut self, a: Block) -> Result<(), DeviceError>;

    /// below ← below·L⁻ᴴ for the rows under a factored square. Its columns from a bad pivot on
    /// become zero, so that they update nothing.
    fn cholesky_below(&mut self, square: Block, below: Block) -> Result<(), DeviceError>;

    /// The next columns of the [LDLᵀ](crate::indefinite) of a symmetric or Hermitian block: as many
    /// as `pivots` has records. A device takes up to 128.
    ///
    /// A pair must not be cut, so panels overlap by one column. The first is passed over unless its
    /// record is pending. The last may be left pending, and is then up to date.
    ///
    /// `workspace` is column-major. It has A's rows, and receives an L and a W of the panel's width,
    /// after which it has two more columns. The rest of A has had the exchanges, and is yet to lose LWᵀ.
    fn ldl_panel(&mut self, a: Block, pivots: Block, workspace: Block) -> Result<(), DeviceError>;

    /// Householder QR, in LAPACK's form, of a block that has at least as many rows as columns.
    /// It fills the square `t` with the upper triangular T of Q = I − VTVᴴ, whose diagonal is τ.
    fn qr_leaf(&mut self, a: Block, t: Block) -> Result<(), DeviceError>;
}
