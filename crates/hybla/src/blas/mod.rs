//! Level-3 BLAS. Transposed and conjugated operands are views, such as `a.t()` or `adjoint(&a)`.

mod product;
mod rank_update;
mod triangular;

use hybla_dense::MatrixRef;

pub use self::product::{gemm, hemm, matmul, symm};
pub use self::rank_update::{her2k, herk, syr2k, syrk};
pub use self::triangular::{trmm, trsm};

/// The side on which a square matrix multiplies B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// As in AB.
    Left,
    /// As in BA.
    Right,
}

impl Side {
    /// A product from the right is the transposed product from the left.
    #[doc(hidden)]
    #[inline(always)]
    pub fn as_left(self, matrix: MatrixRef) -> MatrixRef {
        if self == Self::Left { matrix } else { matrix.t() }
    }
}
