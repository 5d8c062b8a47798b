//! The loop that LU, Cholesky and QR share.
//!
//! A column is first named when all before it can be finished, which is the order in which they
//! arrive on a device. Look-ahead comes from the dependencies. A matrix beyond device memory goes
//! in *slabs*: a slab's columns stay on the device while the earlier panels stream past them once.

use hybla_runtime::{Graph, Task, Tile};

use crate::shapes::slabs;

pub(crate) trait Factorization {
    /// The block columns.
    fn columns(&self) -> &[Tile];

    /// How many of them are factored. Those of a wide matrix beyond are only updated.
    fn panels(&self) -> usize;

    /// How many rows of panel `k`, from its bottom, the columns from `j` on need.
    fn rows_needed(&self, k: usize, j: usize) -> usize;

    fn factor_panel(&self, k: usize) -> Task;

    /// Applies panel `k`, whose needed rows are at the bottom of `panel`, to column `j`.
    fn update_column(&self, panel: Tile, k: usize, j: usize) -> Task;
}

/// `capacity` is the number of block columns that a device holds.
pub(crate) fn factor(graph: &mut Graph, a: &impl Factorization, capacity: usize) {
    let update = |panel, k, j| a.update_column(panel, k, j).urgent_if(k + 1 == j);
    for slab in slabs(a.columns().len(), capacity) {
        for k in 0..slab.start.min(a.panels()) {
            let panel = graph.bottom_of(a.columns()[k], a.rows_needed(k, slab.start));
            slab.clone().for_each(|j| graph.submit(update(panel, k, j)));
        }
        for j in slab.clone() {
            for k in slab.start..j.min(a.panels()) {
                graph.submit(update(a.columns()[k], k, j));
            }
            if j < a.panels() {
                graph.submit(a.factor_panel(j).urgent_if(true));
            }
        }
    }
}

pub(crate) fn last_rows(block: hybla_tile::Block, rows: usize) -> hybla_tile::Block {
    block.part(block.rows() - rows.., ..)
}
