//! Passes over a matrix. Memory limits them, so they run where the data is.

use hybla_runtime::{Access, Cost, Graph, Task};
use hybla_tile::{Block, Coefficient, Kernels, Norm};

use crate::allocate::{Short, short_zeros};
use crate::{Computation, MatrixRef, Outcome, Result, Routine};

impl Computation<'_> {
    /// B ← A on the entries that B stores, in B's precision. The team shares the page faults of a new B.
    pub fn copy<'m>(&mut self, a: MatrixRef<'m>, b: MatrixRef<'m>) -> Result {
        let operands = [a.read_only(), b];
        self.run_blocked(&Pass::new("copy", operands, false, |kernels, [a, b]| kernels.copy(a, b)))
    }

    /// B ← βB. B is not read when β is zero.
    pub(crate) fn scale(&mut self, beta: Coefficient, b: MatrixRef) -> Result {
        if beta == Coefficient::ONE { Ok(()) } else { self.run_blocked(&scaling(beta, b)) }
    }

    /// The norm of each of A's columns.
    pub(crate) fn column_norms(&mut self, norm: Norm, a: MatrixRef) -> Result<Short<f64>> {
        let mut norms = short_zeros(a.cols())?;
        let operands = [a.read_only(), Block::of_columns_mut(&mut norms, [a.cols(), 1]).into()];
        let kernel = move |kernels: &mut dyn Kernels, [a, norms]: [Block; 2]| {
            kernels.column_norms(norm, a, norms)
        };
        self.run_blocked(&Pass::new("norms", operands, false, kernel)).map(|()| norms)
    }

    /// Y ← Y + |A||X|, for a few columns.
    pub(crate) fn add_product_of_magnitudes<'m>(
        &mut self,
        a: MatrixRef<'m>,
        x: MatrixRef<'m>,
        y: MatrixRef<'m>,
    ) -> Result {
        let operands = [a.read_only(), x.read_only(), y];
        self.run_blocked(&Pass::new("magnitudes", operands, true, |kernels, [a, x, y]| {
            kernels.add_product_of_magnitudes(a, x, y)
        }))
    }
}

/// B ← βB, inside another routine's graph.
pub fn scale<'m>(graph: &mut Graph<'_, 'm>, beta: Coefficient, b: Block<'m>) {
    if beta != Coefficient::ONE {
        scaling(beta, b.into()).tiled(graph);
    }
}

fn scaling<'m>(beta: Coefficient, b: MatrixRef<'m>) -> impl Routine<'m> {
    Pass::new("scale", [b], beta != Coefficient::ZERO, move |kernels, [b]| kernels.scale(beta, b))
}

/// One kernel on whole operands. It runs on a device only if the first of them is resident there.
pub(crate) struct Pass<'m, const N: usize, K> {
    name: &'static str,
    operands: [MatrixRef<'m>; N],
    reads_output: bool,
    prefers_device: bool,
    kernel: K,
}

impl<'m, const N: usize, K: Fn(&mut dyn Kernels, [Block; N]) -> Outcome> Pass<'m, N, K> {
    pub(crate) fn new(
        name: &'static str,
        operands: [MatrixRef<'m>; N],
        reads_output: bool,
        kernel: K,
    ) -> Self {
        Self { name, operands, reads_output, prefers_device: false, kernel }
    }

    /// See [`Routine::prefers_device`].
    pub(crate) fn preferring_device(self) -> Self {
        Self { prefers_device: true, ..self }
    }
}

impl<'m, const N: usize, K> Routine<'m> for Pass<'m, N, K>
where
    K: Fn(&mut dyn Kernels, [Block; N]) -> Outcome + Copy + Send + Sync + 'static,
{
    fn name(&self) -> &'static str {
        self.name
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        self.operands.iter().copied()
    }

    fn multiply_adds(&self) -> f64 {
        0.0
    }

    fn reads_output(&self) -> bool {
        self.reads_output
    }

    fn is_memory_bound(&self) -> bool {
        true
    }

    fn prefers_device(&self) -> bool {
        self.prefers_device
    }

    fn direct(&self, kernels: &mut dyn Kernels) -> Option<Outcome> {
        let blocks = self.operands.map(|operand| operand.block);
        Some(if blocks[0].is_empty() { Ok(()) } else { (self.kernel)(kernels, blocks) })
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        if self.operands.iter().any(|operand| operand.is_empty()) {
            return;
        }
        let accesses: [Access; N] = self.operands.map(|operand| {
            let tile = graph.whole(operand.block);
            match (operand.is_writable(), self.reads_output) {
                (false, _) => tile.read(),
                (true, true) => tile.update(),
                (true, false) => tile.overwrite(),
            }
        });
        let on_host = !graph.is_mirrored(&self.operands[0]);
        graph.submit(Task::new(Cost::memory_bound(), accesses, self.kernel).on_host_if(on_host));
    }
}
