//! [`Kernels`] on one CUDA stream: cuBLAS for products, and our own kernels around them.

mod fronts;
mod launch;
mod level3;
mod lu;
mod qr;
mod relay;

use hybla_kernels::{MAILBOX_BYTES_PER_BLOCK, OFFER_BYTES, WARP, triangle_order};
use hybla_tile::fronts::{Batch, SolveStep, Step, Sweep};
use hybla_tile::{
    Block, Coefficient, CustomKernel, DeviceError, Diagonal, Element, Kernels, Leaf, Structure,
    Triangle,
};

use self::launch::{COLUMN_WARPS, Grid, arguments, matrix, writable_matrix};
use super::cublas::Cublas;
use super::module::{Kernel, Modules};
use super::status::{check_not_lost, narrow};
use crate::{DeviceBuffer, Guard, Handle, Result};

/// Smaller products would leave most of the device idle.
const TRIANGLE_LEAF_WIDTH: usize = 512;

pub(super) struct CudaKernels<'g> {
    guard: &'g Guard<'g>,
    cublas: Cublas<'g>,
    modules: &'g Modules,
    stream: Handle,
    resident_blocks: usize,
    mailbox: DeviceBuffer,
    /// The first tag that the mailbox has not seen since it was cleared.
    next_tag: u32,
    /// Each warp's best pivot in a very tall column.
    offers: DeviceBuffer,
    /// Allocated for the first relay.
    board: Option<DeviceBuffer>,
    /// Allocated when a product first needs a conjugated copy of an operand.
    conjugates: Option<DeviceBuffer>,
}

impl<'g> CudaKernels<'g> {
    pub(super) fn new(
        guard: &'g Guard,
        cublas: Cublas<'g>,
        modules: &'g Modules,
        stream: Handle,
        resident_blocks: usize,
    ) -> Result<Self> {
        // If the driver takes one of our modules, it will take the others when they are needed.
        modules.ours(guard, Kernel::Combine, Element::F64)?;
        Ok(Self {
            guard,
            cublas,
            modules,
            stream,
            resident_blocks,
            mailbox: DeviceBuffer::new(guard, resident_blocks * MAILBOX_BYTES_PER_BLOCK)?,
            next_tag: u32::MAX,
            offers: DeviceBuffer::new(guard, COLUMN_WARPS * OFFER_BYTES)?,
            board: None,
            conjugates: None,
        })
    }
}

impl Kernels for CudaKernels<'_> {
    fn gemm(
        &mut self,
        alpha: Coefficient,
        a: Block,
        b: Block,
        beta: Coefficient,
        c: Block,
    ) -> Result {
        assert_eq!((a.rows(), a.cols(), b.cols()), (c.rows(), b.rows(), c.cols()));
        assert_eq!([a, b, c].map(|block| block.structure()), [Structure::General; 3]);
        if c.is_empty() || a.is_empty() {
            return if beta == Coefficient::ONE {
                Ok(())
            } else {
                self.combine(Coefficient::ZERO, c, beta, c)
            };
        }
        self.multiply(alpha, a, b, beta, c)
    }

    fn trsm(&mut self, a: Block, b: Block) -> Result {
        assert_eq!((a.rows(), a.cols(), a.element()), (b.rows(), b.rows(), b.element()));
        if b.is_empty() {
            return Ok(());
        }
        assert!(matches!(a.structure(), Structure::Triangular(..)) && a.starts_on_diagonal());
        self.solve_by_halves(a, b)
    }

    fn mend_padded_product(&mut self, a: Block, b: Block, product: Block) -> Result {
        let order = b.rows();
        assert_eq!(
            [a.rows(), a.cols(), product.rows(), product.cols()],
            [order, order, order, b.cols()]
        );
        assert!(a.starts_on_diagonal() && !a.is_conjugated() && !b.is_conjugated());
        let (grid, element) = (Grid::over_columns(&b), b.element());
        let lower = i32::from(a.structure().triangle() == Some(Triangle::Lower));
        let unit = i32::from(a.structure().has_unit_diagonal());
        let (a, b, product) = (matrix(a)?, matrix(b)?, writable_matrix(product)?);
        let arguments = arguments![a, b, product, lower, unit];
        // SAFETY: these are the kernel's arguments, and their shapes agree.
        unsafe { self.launch_ours(Kernel::MendPaddedProduct, element, grid, arguments) }
    }

    fn combine(&mut self, alpha: Coefficient, a: Block, beta: Coefficient, b: Block) -> Result {
        assert_eq!((a.rows(), a.cols(), a.element()), (b.rows(), b.cols(), b.element()));
        assert!(a.starts_on_diagonal() && b.starts_on_diagonal());
        if b.is_empty() { Ok(()) } else { self.launch_combine(alpha, a, beta, b) }
    }

    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result {
        assert!(pivots.element() == Element::Index && pivots.rows() <= a.rows());
        if a.is_empty() || pivots.is_empty() {
            return Ok(());
        }
        let (grid, element) = (Grid::over_columns(&a), a.element());
        let (a, count, pivots) = (writable_matrix(a)?, narrow(pivots.rows())?, pivots.start());
        // SAFETY: these are the kernel's arguments, and pivots come from factoring these rows.
        unsafe { self.launch_ours(Kernel::SwapRows, element, grid, arguments![a, pivots, count]) }
    }

    fn leaf_width(&self, leaf: Leaf, a: &Block) -> usize {
        match leaf {
            Leaf::Lu => self.lu_leaf_width(a),
            Leaf::Cholesky => triangle_order(a.element().bytes()),
            Leaf::Qr => self.qr_leaf_width(a),
            Leaf::Triangle => TRIANGLE_LEAF_WIDTH,
        }
    }

    fn lu_leaf(&mut self, a: Block, pivots: Block) -> Result {
        assert!(a.rows() >= a.cols() && pivots.rows() == a.cols());
        assert!(pivots.element() == Element::Index && pivots.is_writable());
        if a.is_empty() { Ok(()) } else { self.launch_lu_leaf(a, pivots) }
    }

    fn cholesky_leaf(&mut self, a: Block) -> Result {
        assert!(a.rows() == a.cols() && a.cols() <= self.leaf_width(Leaf::Cholesky, &a));
        let (grid, element, a) =
            (Grid { blocks: 1, threads: WARP * WARP }, a.element(), writable_matrix(a)?);
        // SAFETY: this is the kernel's argument, and it fits one block.
        unsafe { self.launch_ours(Kernel::Cholesky, element, grid, arguments![a]) }
    }

    fn cholesky_below(&mut self, square: Block, below: Block) -> Result {
        if below.is_empty() {
            return Ok(());
        }
        // The host cannot know of a bad pivot yet, so what it spoils is cleared afterwards.
        let l = square.with(Structure::Triangular(Triangle::Lower, Diagonal::NonUnit));
        self.trsm(l.conj(), below.t())?;
        let (grid, element) = (Grid::over_entries(&below.part(.., ..1)), below.element());
        let (square, below) = (matrix(square)?, writable_matrix(below)?);
        // SAFETY: these are the kernel's arguments, and the solve has checked their shapes.
        unsafe {
            self.launch_ours(Kernel::ClearFromBadPivot, element, grid, arguments![square, below])
        }
    }

    fn qr_leaf(&mut self, a: Block, t: Block) -> Result {
        assert!(a.rows() >= a.cols() && a.cols() <= self.leaf_width(Leaf::Qr, &a));
        assert_eq!((t.rows(), t.cols(), t.element()), (a.cols(), a.cols(), a.element()));
        if a.is_empty() { Ok(()) } else { self.launch_qr_leaf(a, t) }
    }

    unsafe fn factor_fronts(&mut self, batch: &Batch, step: Step) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.launch_factor_step(batch, step) }
    }

    unsafe fn solve_fronts(&mut self, sweep: &Sweep, step: &SolveStep) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.launch_solve_step(sweep, step) }
    }

    fn custom(&mut self, kernel: &dyn CustomKernel, blocks: &[Block]) -> Result {
        kernel.on_cuda(self, blocks).or_else(|message| {
            check_not_lost(self.guard, self.stream, "launching a task")?;
            Err(DeviceError::Custom(message))
        })
    }
}
