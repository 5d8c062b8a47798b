//! The launches of a QR leaf.

use hybla_tile::Block;

use super::CudaKernels;
use super::launch::{COLUMN_WARPS, Grid, arguments, writable_matrix};
use crate::Result;
use crate::cuda::module::Kernel;
use crate::cuda::status::narrow;

impl CudaKernels<'_> {
    pub(super) fn qr_strip(&mut self, grid: Grid, strip: Block, t: Block) -> Result {
        let (a, t, mailbox) =
            (writable_matrix(strip)?, writable_matrix(t)?, self.mailbox.address());
        let first_tag = self.take_tags(strip.cols())?;
        // SAFETY: these are the kernel's arguments, and the mailbox has room for this grid.
        unsafe {
            self.launch_ours(
                Kernel::QrStrip,
                strip.element(),
                grid,
                arguments![a, t, mailbox, first_tag],
            )
        }
    }

    pub(super) fn qr_column(&self, column: Block, tau: Block) -> Result {
        let (a, element, tau) =
            (writable_matrix(column)?, column.element(), writable_matrix(tau)?.start);
        let (parts, count) = (self.parts.address(), narrow(COLUMN_WARPS)?);
        // SAFETY: these are the kernels' arguments, and `parts` has room for every warp.
        unsafe {
            self.launch_ours(Kernel::SumSquares, element, Grid::OVER_ROWS, arguments![a, parts])?;
            self.launch_ours(
                Kernel::MakeReflector,
                element,
                Grid::ONE_WARP,
                arguments![a, tau, parts, count],
            )?;
            self.launch_ours(Kernel::ScaleTail, element, Grid::OVER_ROWS, arguments![a, parts])
        }
    }
}
