//! [`Kernels`] on an emulated stream: the CPU's kernels, checked and deferred.

use hybla_tile::{Alone, Block, Coefficient, CpuKernels, Diagonal, Kernels, Triangle};

use super::{EmulatedDevice, rejected};
use crate::{Handle, Result};

pub(super) struct EmulatedKernels<'g> {
    pub(super) device: &'g EmulatedDevice,
    pub(super) stream: Handle,
}

impl EmulatedKernels<'_> {
    fn launch<const N: usize>(
        &self,
        operation: &'static str,
        blocks: [Block; N],
        kernel: impl FnOnce(&mut CpuKernels, [Block; N]) -> Result + Send + 'static,
    ) -> Result {
        let mut state = self.device.enter(operation)?;
        let mut allocations = Vec::new();
        for block in blocks.iter().filter(|block| !block.is_empty()) {
            if block.row_stride().min(block.col_stride()) != 1 {
                return Err(rejected(operation, "a block is neither row-major nor column-major"));
            }
            let last = block.part(block.rows() - 1.., block.cols() - 1..);
            let range = block.start() as Handle..last.start() as Handle + block.element().bytes();
            allocations.push(state.memory.allocation_of(range, false)?);
        }
        // SAFETY: the blocks lie in device memory, which cannot be freed while queued work uses it.
        let blocks = blocks.map(|block| unsafe { block.detached() });
        state.streams.enqueue(self.stream, allocations, move || {
            kernel(&mut CpuKernels::new(&Alone), blocks).expect("CPU kernels never fail");
        })
    }
}

impl Kernels for EmulatedKernels<'_> {
    fn gemm(
        &mut self,
        alpha: Coefficient,
        a: Block,
        b: Block,
        beta: Coefficient,
        c: Block,
    ) -> Result {
        self.launch("gemm", [a, b, c], move |cpu, [a, b, c]| cpu.gemm(alpha, a, b, beta, c))
    }

    fn trsm(&mut self, triangle: Triangle, diagonal: Diagonal, a: Block, b: Block) -> Result {
        self.launch("trsm", [a, b], move |cpu, [a, b]| cpu.trsm(triangle, diagonal, a, b))
    }

    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result {
        self.launch("swap_rows", [a, pivots], |cpu, [a, pivots]| cpu.swap_rows(a, pivots))
    }

    fn narrow_width(&self) -> usize {
        16
    }

    fn factor_narrow(&mut self, a: Block, pivots: Block) -> Result {
        self.launch("factor_narrow", [a, pivots], |cpu, [a, pivots]| cpu.factor_narrow(a, pivots))
    }
}
