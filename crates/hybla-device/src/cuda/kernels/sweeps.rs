//! The launches that apply the reflectors of a bulge chase.

use hybla_kernels::{Kernel, SWEEP_THREADS};
use hybla_tile::{Block, SweepKernels, Sweeps};

use super::CudaKernels;
use super::launch::{Grid, launch, matrix, writable_matrix};
use crate::Result;
use crate::cuda::status::narrow;

impl SweepKernels for CudaKernels<'_> {
    /// A group may take a step once the next group has, so each launch takes one diagonal of them.
    fn apply_sweeps(&mut self, storage: Block, x: Block) -> Result {
        assert_eq!(storage.element(), x.element());
        let (sweeps, element) = (Sweeps::stored_in(&storage, x.rows()), x.element());
        let (last, blocks) = (sweeps.groups() - 1, x.cols().div_ceil(SWEEP_THREADS));
        let (storage, x, band) = (matrix(storage)?, writable_matrix(x)?, narrow(sweeps.band)?);
        // Counted from the last group.
        let mut finished = 0;
        for diagonal in 0..last + sweeps.steps(0) {
            while diagonal - finished >= sweeps.steps((last - finished) * sweeps.group) {
                finished += 1;
            }
            let grid = Grid::new([blocks, diagonal.min(last) + 1 - finished], SWEEP_THREADS);
            let (group, step) = (narrow(last - finished)?, narrow(diagonal - finished)?);
            // SAFETY: these are the kernel's arguments, and each layer's group has that step.
            unsafe {
                launch!(self, Kernel::ApplySweeps, element, grid; storage, x, band, group, step)?
            };
        }
        Ok(())
    }
}
