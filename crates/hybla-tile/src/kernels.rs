//! The operations that task bodies are written against.

use std::ffi::c_void;

use crate::fronts::{Batch, SolveStep, Step, Sweep};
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
    /// A user's task gave up. The device is still usable.
    #[error("{0}")]
    Custom(String),
    /// Anything else.
    #[error("{operation} failed: {cause}")]
    Failed {
        /// The call that reported it.
        operation: &'static str,
        /// The driver's or library's name for it.
        cause: String,
    },
}

/// The places where an algorithm stops halving a block and calls a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    /// [`Kernels::lu_leaf`].
    Lu,
    /// [`Kernels::cholesky_leaf`].
    Cholesky,
    /// [`Kernels::qr_leaf`].
    Qr,
    /// A triangle that is padded to a square, at twice the flops, to go through `gemm`.
    Triangle,
}

/// Arithmetic on blocks, by the CPU team or on one stream of a device.
///
/// Operations take effect in the order of the calls; on a device they may do so after returning.
/// Empty blocks are allowed, and shapes that do not agree panic. Inputs may be conjugated.
///
/// Pivots are a column of [`Element::Index`](crate::Element::Index). Entry `i` is the *distance*
/// from row `i` down to the row it was exchanged with, so it stays right in any part of the matrix.
pub trait Kernels {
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

    /// B ← αA + βB on the entries that B stores, with A read as its structure says. A side whose
    /// factor is zero is not read. A structured block's diagonal must start in its corner.
    fn combine(
        &mut self,
        alpha: Coefficient,
        a: Block,
        beta: Coefficient,
        b: Block,
    ) -> Result<(), DeviceError>;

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

    /// Householder QR, in LAPACK's form, of a block that has at least as many rows as columns.
    /// It fills the square `t` with the upper triangular T of Q = I − VTVᴴ, whose diagonal is τ.
    fn qr_leaf(&mut self, a: Block, t: Block) -> Result<(), DeviceError>;

    /// One step in the factorization of some sparse fronts. From `ChoosePivots` to a `Far` update,
    /// each must have the step's first pivot.
    ///
    /// # Safety
    ///
    /// The executor's records must equal the host's. What they describe must be consistent, lie in
    /// its memory, and be left alone until the step has run.
    unsafe fn factor_fronts(&mut self, batch: &Batch, step: Step) -> Result<(), DeviceError>;

    /// One step in a substitution through factored fronts. If it names pivots, each front must have
    /// the first of them.
    ///
    /// # Safety
    ///
    /// As for [`factor_fronts`](Self::factor_fronts).
    unsafe fn solve_fronts(&mut self, sweep: &Sweep, step: &SolveStep) -> Result<(), DeviceError>;

    /// Runs whichever of a user's two bodies suits this executor.
    fn custom(&mut self, kernel: &dyn CustomKernel, blocks: &[Block]) -> Result<(), DeviceError>;
}

impl dyn Kernels + '_ {
    /// B ← A.
    pub fn copy(&mut self, a: Block, b: Block) -> Result<(), DeviceError> {
        self.combine(Coefficient::ONE, a, Coefficient::ZERO, b)
    }

    /// B ← βB.
    pub fn scale(&mut self, beta: Coefficient, b: Block) -> Result<(), DeviceError> {
        self.combine(Coefficient::ZERO, b, beta, b)
    }

    /// C ← C − AB.
    pub fn subtract_product(&mut self, a: Block, b: Block, c: Block) -> Result<(), DeviceError> {
        self.gemm(-Coefficient::ONE, a, b, Coefficient::ONE, c)
    }
}

/// A user's own task body.
pub trait CustomKernel: Send + Sync {
    /// Works on blocks in memory that the CPU can reach.
    fn on_cpu(&self, blocks: &[Block]);

    /// Queues work on blocks in a GPU's memory.
    fn on_cuda(&self, stream: &dyn CudaStream, blocks: &[Block]) -> Result<(), String>;
}

/// The stream that a [`CustomKernel`] gets. Its context is current.
pub trait CudaStream {
    /// The `CUstream`.
    fn handle(&self) -> usize;

    /// Launches `name` from a PTX module, which is loaded once for each device.
    ///
    /// # Safety
    ///
    /// `arguments` must point to what the kernel takes, and it must keep to the task's blocks.
    unsafe fn launch(
        &self,
        ptx: &str,
        name: &str,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: &[*const c_void],
    ) -> Result<(), DeviceError>;
}
