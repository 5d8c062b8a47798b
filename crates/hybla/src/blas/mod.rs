//! Level-3 BLAS. Transposed and conjugated operands are views, such as `a.t()` or `adjoint(&a)`.

mod product;
mod rank_update;
mod triangular;

use hybla_tile::Block;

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
    pub(crate) fn as_left(self, block: Block) -> Block {
        if self == Self::Left { block } else { block.t() }
    }
}
