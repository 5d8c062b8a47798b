//! The launch of a panel whose blocks each keep a few whole columns.

use hybla_kernels::{
    BOARD_PITCH, RELAY_ROWS_PER_THREAD, RELAY_THREADS, WARP, relay_width, strip_width,
};
use hybla_tile::Block;

use super::CudaKernels;
use super::launch::{Grid, arguments, writable_matrix};
use crate::cuda::module::Kernel;
use crate::{DeviceBuffer, Result};

/// Leaves half of a large GPU to the updates.
const MOST_BLOCKS: usize = 64;
const MOST_ROWS: usize = RELAY_THREADS * RELAY_ROWS_PER_THREAD;
const BOARD_BYTES: usize = MOST_BLOCKS * relay_width(16) * 16 * BOARD_PITCH;

impl CudaKernels<'_> {
    /// The most columns of a relay as tall as `a`, unless strips do better.
    pub(super) fn relay_capacity(&self, a: &Block) -> Option<usize> {
        let bytes = a.element().bytes();
        let cols = self.resident_blocks.min(MOST_BLOCKS) * relay_width(bytes);
        (a.rows() <= MOST_ROWS && cols >= strip_width(bytes)).then_some(cols)
    }

    /// # Safety
    ///
    /// `output` must be the kernel's second argument, with room for `panel`'s columns.
    pub(super) unsafe fn relay<O>(&mut self, kernel: Kernel, panel: Block, output: O) -> Result {
        assert!(self.relay_capacity(&panel).is_some_and(|most| panel.cols() <= most));
        let element = panel.element();
        if self.board.is_none() {
            self.board = Some(DeviceBuffer::new(self.guard, BOARD_BYTES)?);
        }
        let board = self.board.as_ref().expect("it was just allocated");
        self.fill(board, panel.cols() * BOARD_PITCH * element.bytes(), u8::MAX)?;

        let blocks = panel.cols().div_ceil(relay_width(element.bytes()));
        let threads = panel.rows().div_ceil(RELAY_ROWS_PER_THREAD).max(panel.cols());
        let grid = Grid { blocks, threads: threads.next_multiple_of(WARP) };
        let (a, board) = (writable_matrix(panel)?, board.address());
        // SAFETY: these are the kernel's arguments, and its part of the board is blank.
        unsafe { self.launch_ours(kernel, element, grid, arguments![a, output, board]) }
    }
}
