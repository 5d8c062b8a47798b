//! The launch of a panel whose blocks each keep a few whole columns.

use hybla_kernels::{
    BROADCAST_PITCH, Kernel, PIPELINE_ROWS_PER_THREAD, PIPELINE_THREADS, WARP, pipeline_width,
    strip_width,
};
use hybla_tile::Block;

use super::CudaKernels;
use super::launch::{Grid, launch, writable_matrix};
use crate::{DeviceBuffer, Result};

/// Leaves half of a large GPU to the updates.
const MOST_BLOCKS: usize = 64;
const MOST_ROWS: usize = PIPELINE_THREADS * PIPELINE_ROWS_PER_THREAD;
const BROADCAST_BYTES: usize = MOST_BLOCKS * pipeline_width(16) * 16 * BROADCAST_PITCH;

impl CudaKernels<'_> {
    /// The most columns of a pipeline as tall as `a`, unless strips do better.
    pub(super) fn pipeline_capacity(&self, a: &Block) -> Option<usize> {
        let bytes = a.element().bytes();
        let cols = self.resident_blocks.min(MOST_BLOCKS) * pipeline_width(bytes);
        (a.rows() <= MOST_ROWS && cols >= strip_width(bytes)).then_some(cols)
    }

    /// # Safety
    ///
    /// `output` must be the kernel's second argument, with room for `panel`'s columns.
    pub(super) unsafe fn pipeline<O>(&mut self, kernel: Kernel, panel: Block, output: O) -> Result {
        assert!(self.pipeline_capacity(&panel).is_some_and(|most| panel.cols() <= most));
        let element = panel.element();
        if self.broadcast.is_none() {
            self.broadcast = Some(DeviceBuffer::new(self.guard, BROADCAST_BYTES)?);
        }
        let broadcast = self.broadcast.as_ref().expect("it was just allocated");
        self.fill(broadcast, panel.cols() * BROADCAST_PITCH * element.bytes(), u8::MAX)?;

        let blocks = panel.cols().div_ceil(pipeline_width(element.bytes()));
        let threads = panel.rows().div_ceil(PIPELINE_ROWS_PER_THREAD).max(panel.cols());
        let grid = Grid::new([blocks, 1], threads.next_multiple_of(WARP));
        let (a, broadcast) = (writable_matrix(panel)?, broadcast.address());
        // SAFETY: these are the kernel's arguments, and its part of the buffer is blank.
        unsafe { launch!(self, kernel, element, grid; a, output, broadcast) }
    }
}
