//! [`Kernels`] on an emulated stream: the CPU's kernels, checked and deferred.

use hybla_tile::{Alone, Block, Coefficient, CpuKernels, CustomKernel, Kernels, Leaf};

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
            if !block.is_column_major() && !block.t().is_column_major() {
                return Err(rejected(operation, "a block is neither row-major nor column-major"));
            }
            allocations.push(state.memory.allocation_of(block.addresses(), false)?);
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

    fn trsm(&mut self, a: Block, b: Block) -> Result {
        self.launch("trsm", [a, b], |cpu, [a, b]| cpu.trsm(a, b))
    }

    fn combine(&mut self, alpha: Coefficient, a: Block, beta: Coefficient, b: Block) -> Result {
        self.launch("combine", [a, b], move |cpu, [a, b]| cpu.combine(alpha, a, beta, b))
    }

    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result {
        self.launch("swap_rows", [a, pivots], |cpu, [a, pivots]| cpu.swap_rows(a, pivots))
    }

    /// Not the CPU's, so that tests see the recursions stop at other depths.
    fn leaf_width(&self, _leaf: Leaf, _a: &Block) -> usize {
        12
    }

    fn lu_leaf(&mut self, a: Block, pivots: Block) -> Result {
        self.launch("lu_leaf", [a, pivots], |cpu, [a, pivots]| cpu.lu_leaf(a, pivots))
    }

    fn cholesky_leaf(&mut self, a: Block) -> Result {
        self.launch("cholesky_leaf", [a], |cpu, [a]| cpu.cholesky_leaf(a))
    }

    fn qr_leaf(&mut self, a: Block, t: Block) -> Result {
        self.launch("qr_leaf", [a, t], |cpu, [a, t]| cpu.qr_leaf(a, t))
    }

    /// Runs the CPU body on device memory, here and now, so that its panic reaches its own call.
    fn custom(&mut self, kernel: &dyn CustomKernel, blocks: &[Block]) -> Result {
        self.device.enter("custom")?.streams.run_until_empty(self.stream)?;
        kernel.on_cpu(blocks);
        Ok(())
    }
}
