//! Products and triangular solves.

use crate::{Block, Coefficient, DeviceError};

/// The level-3 family of [`Kernels`](super::Kernels).
pub trait ProductKernels {
    /// C ← αAB + βC on general blocks. C is not read when β is zero.
    fn gemm(
        &mut self,
        alpha: Coefficient,
        a: Block,
        b: Block,
        beta: Coefficient,
        c: Block,
    ) -> Result<(), DeviceError>;

    /// Whether [`gemm`](Self::gemm) also takes a C that stores one triangle, and computes only that.
    fn multiplies_into_triangles(&self) -> bool {
        false
    }

    /// B ← A⁻¹B for a triangular A.
    fn trsm(&mut self, a: Block, b: Block) -> Result<(), DeviceError>;

    /// For a `product` of B and a triangular A that was padded with zeros: computes the columns in
    /// which those zeros may have met NaN or infinity again, without them. No block is empty.
    fn mend_padded_product(
        &mut self,
        a: Block,
        b: Block,
        product: Block,
    ) -> Result<(), DeviceError>;
}
