//! The launch of a QR leaf.

use hybla_kernels::{Kernel, STRIP_THREADS, strip_width, tall_strip_width};
use hybla_tile::Block;

use super::CudaKernels;
use super::launch::{Grid, launch, writable_matrix};
use crate::Result;

impl CudaKernels<'_> {
    pub(super) fn qr_leaf_width(&self, a: &Block) -> usize {
        self.pipeline_capacity(a).unwrap_or_else(|| match self.strip_grid(a) {
            Some(_) => strip_width(a.element().bytes()),
            None => tall_strip_width(a.element().bytes()),
        })
    }

    pub(super) fn launch_qr_leaf(&mut self, leaf: Block, t: Block) -> Result {
        let t = writable_matrix(t)?;
        if self.pipeline_capacity(&leaf).is_some() {
            // SAFETY: T has a row and a column for each of the leaf's columns.
            return unsafe { self.pipeline(Kernel::QrPipeline, leaf, t) };
        }
        let whole_device = Grid::new([self.resident_blocks, 1], STRIP_THREADS);
        let (kernel, grid) = match self.strip_grid(&leaf) {
            Some(grid) => (Kernel::QrStrip, grid),
            None => (Kernel::QrTallStrip, whole_device),
        };
        let (a, mailbox) = (writable_matrix(leaf)?, self.mailbox.address());
        let first_tag = self.take_tags(leaf.cols())?;
        // SAFETY: these are the kernel's arguments, and the mailbox has room for this grid.
        unsafe { launch!(self, kernel, leaf.element(), grid; a, t, mailbox, first_tag) }
    }
}
