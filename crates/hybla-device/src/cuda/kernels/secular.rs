//! The vectors of a divide-and-conquer solver.

use std::ops::Range;

use hybla_kernels::Kernel;
use hybla_tile::{Block, Element, Secular, SecularKernels};

use super::CudaKernels;
use super::launch::{Grid, launch, matrix, writable_matrix};
use crate::Result;
use crate::cuda::status::narrow;

const THREADS: usize = 128;
/// Enough to fill a device several times, while each thread still has many rows.
const MOST_BLOCKS: usize = 8192;

impl SecularKernels for CudaKernels<'_> {
    fn secular_vectors(
        &mut self,
        kind: Secular,
        poles: Block,
        roots: Block,
        slots: Range<usize>,
        out: Block,
    ) -> Result {
        assert!(poles.rows() <= out.rows() && roots.rows() == out.cols());
        let (grid, element) = (grid_over(&out), out.element());
        let (poles, roots, out) = (table(poles, 2)?, table(roots, 4)?, writable_matrix(out)?);
        let (first, end) = (narrow(slots.start)?, narrow(slots.end)?);
        // SAFETY: these are the kernel's arguments, and their shapes agree.
        unsafe {
            launch!(self, Kernel::SecularVectors, element, grid; kind, poles, roots, first, end, out)
        }
    }

    fn pick_columns(&mut self, a: Block, first: usize, slots: Block, out: Block) -> Result {
        assert_eq!((a.rows(), slots.rows()), (out.rows(), out.cols()));
        let (grid, element, first) = (grid_over(&out), out.element(), narrow(first)?);
        let (a, slots, out) = (table(a, a.cols())?, table(slots, 1)?, writable_matrix(out)?);
        // SAFETY: these are the kernel's arguments, and their shapes agree.
        unsafe { launch!(self, Kernel::PickColumns, element, grid; a, first, slots, out) }
    }

    unsafe fn undo_deflation(&mut self, moves: Block, a: Block, out: Block) -> Result {
        assert_eq!([moves.rows(), a.rows(), a.cols()], [out.rows(), out.rows(), out.cols()]);
        let (grid, element) = (grid_over(&out), out.element());
        assert!(a.element() == element && !element.is_complex());
        let (moves, a, out) = (table(moves, 5)?, matrix(a)?, writable_matrix(out)?);
        // SAFETY: these are the kernel's arguments, and the caller vouches for the moves.
        unsafe { launch!(self, Kernel::UndoDeflation, element, grid; moves, a, out) }
    }
}

fn grid_over(out: &Block) -> Grid {
    let across = out.cols().div_ceil(THREADS);
    Grid::new([across, out.rows().min(MOST_BLOCKS.div_ceil(across.max(1)))], THREADS)
}

fn table(block: Block, cols: usize) -> Result<hybla_kernels::Matrix> {
    assert_eq!((block.element(), block.cols()), (Element::F64, cols));
    matrix(block)
}
