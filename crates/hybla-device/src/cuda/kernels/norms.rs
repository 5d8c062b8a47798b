//! Norms and products of magnitudes.

use hybla_kernels::{Form, Kernel, Matrix, WARP};
use hybla_tile::{Block, Element, Norm, NormKernels, Triangle};

use super::CudaKernels;
use super::elementwise::form;
use super::launch::{Grid, launch, matrix, writable_matrix};
use crate::Result;

/// The twin of the kernel's own constant.
const SIDES_PER_BLOCK: usize = 2;

impl NormKernels for CudaKernels<'_> {
    fn column_norms(&mut self, norm: Norm, a: Block, out: Block) -> Result {
        assert_eq!((out.rows(), out.cols(), out.element()), (a.cols(), 1, Element::F64));
        let (grid, element) = (Grid::new([a.cols().div_ceil(WARP), 1], WARP * WARP), a.element());
        let ((a, form, side), out) = (structured(a)?, writable_matrix(out)?);
        // SAFETY: these are the kernel's arguments, and their shapes agree.
        unsafe { launch!(self, Kernel::ColumnNorms, element, grid; a, form, side, norm, out) }
    }

    fn add_product_of_magnitudes(&mut self, a: Block, x: Block, y: Block) -> Result {
        assert_eq!((a.rows(), a.cols(), x.cols()), (y.rows(), x.rows(), y.cols()));
        assert!(a.element() == y.element() && x.element() == y.element());
        let layers = y.cols().div_ceil(SIDES_PER_BLOCK).min(u16::MAX.into());
        let (grid, element) =
            (Grid::new([y.rows().div_ceil(WARP), layers], WARP * WARP), y.element());
        let ((rows, form, side), x, y) = (structured(a.t())?, matrix(x)?, writable_matrix(y)?);
        // SAFETY: these are the kernel's arguments, and their shapes agree.
        unsafe { launch!(self, Kernel::AddMagnitudes, element, grid; rows, form, side, x, y) }
    }
}

/// The matrix, its form, and the sign of row minus column in its stored triangle.
fn structured(a: Block) -> Result<(Matrix, Form, i32)> {
    assert!(a.is_whole_matrix());
    let side =
        a.structure().triangle().map_or(0, |half| if half == Triangle::Lower { 1 } else { -1 });
    Ok((matrix(a)?, form(a.structure()), side))
}
