//! Row exchanges and the leaves of the factorizations.

use hybla_kernels::{Kernel, WARP, triangle_order};
use hybla_tile::{
    Block, Diagonal, Element, FactorizationKernels, Leaf, ProductKernels, Structure, Triangle,
};

use super::CudaKernels;
use super::launch::{Grid, launch, matrix, writable_matrix};
use crate::Result;
use crate::cuda::status::narrow;

/// Smaller products would leave most of the device idle.
const TRIANGLE_LEAF_WIDTH: usize = 512;

impl FactorizationKernels for CudaKernels<'_> {
    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result {
        assert!(pivots.element() == Element::Index && pivots.rows() <= a.rows());
        if a.is_empty() || pivots.is_empty() {
            return Ok(());
        }
        let (grid, element) = (Grid::over_columns(&a), a.element());
        let (a, count, pivots) = (writable_matrix(a)?, narrow(pivots.rows())?, pivots.start());
        // SAFETY: these are the kernel's arguments, and pivots come from factoring these rows.
        unsafe { launch!(self, Kernel::SwapRows, element, grid; a, pivots, count) }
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
        let (grid, element, a) = (Grid::new([1, 1], WARP * WARP), a.element(), writable_matrix(a)?);
        // SAFETY: this is the kernel's argument, and it fits one block.
        unsafe { launch!(self, Kernel::Cholesky, element, grid; a) }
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
        unsafe { launch!(self, Kernel::ClearFromBadPivot, element, grid; square, below) }
    }

    fn ldl_panel(&mut self, a: Block, pivots: Block, workspace: Block) -> Result {
        self.launch_ldl_panel(a, pivots, workspace)
    }

    fn qr_leaf(&mut self, a: Block, t: Block) -> Result {
        assert!(a.rows() >= a.cols() && a.cols() <= self.leaf_width(Leaf::Qr, &a));
        assert_eq!((t.rows(), t.cols(), t.element()), (a.cols(), a.cols(), a.element()));
        if a.is_empty() { Ok(()) } else { self.launch_qr_leaf(a, t) }
    }
}
