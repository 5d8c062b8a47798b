//! A loop that decides by what it has computed, as one task for the cores.

use hybla_runtime::{Cost, Graph, Steps, Task};
use hybla_tile::{Block, Kernels, Stored};

use crate::{Computation, MatrixRef, Outcome, Result, Routine};

/// It may read and write all of its blocks, none of which is empty.
pub(super) struct OnHost<'m, const N: usize> {
    pub(super) name: &'static str,
    pub(super) blocks: [Block<'m>; N],
    pub(super) multiply_adds: f64,
    pub(super) steps: usize,
    pub(super) body: fn(&mut dyn Kernels, [Block; N]) -> Outcome,
}

impl<const N: usize> OnHost<'_, N> {
    pub(super) fn run(&self, computation: &mut Computation) -> Result {
        let was_cpu_only = std::mem::replace(&mut computation.cpu_only, true);
        let outcome = computation.run_blocked(self);
        computation.cpu_only = was_cpu_only;
        outcome
    }
}

impl<'m, const N: usize> Routine<'m> for OnHost<'m, N> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        self.blocks.iter().map(|&block| block.into())
    }

    fn multiply_adds(&self) -> f64 {
        self.multiply_adds
    }

    fn direct(&self, kernels: &mut dyn Kernels) -> Option<Outcome> {
        Some((self.body)(kernels, self.blocks))
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let accesses = self.blocks.map(|block| graph.whole(block).update());
        let cost = Cost::panel(self.multiply_adds, Steps::Searched(self.steps));
        graph.submit(Task::new(cost, accesses, self.body).on_host_if(true));
    }
}

pub(super) fn as_column<S: Stored>(entries: &mut [S]) -> Block<'_> {
    let shape = [entries.len(), 1];
    Block::of_columns_mut(entries, shape)
}

/// Those of one contiguous column, which no kernel may use while the slice lives.
#[inline(always)]
pub(super) fn entries<'b, S: Stored>(column: Block<'b>) -> &'b mut [S] {
    assert!(column.element() == S::ELEMENT && column.is_writable());
    assert!(column.cols() == 1 && column.is_column_major());
    // SAFETY: as just checked, and whoever holds a block keeps its uses apart.
    unsafe { std::slice::from_raw_parts_mut(column.start().cast(), column.rows()) }
}
