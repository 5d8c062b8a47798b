//! The loop that LU, Cholesky and QR share.
//!
//! The order of submission is the order of placement, so it depends on what limits the run. If
//! that is the link, the loop looks left: a column is first named when all before it can be
//! finished, which is the order in which they arrive on a device. If it is arithmetic that several
//! executors share, the loop looks right, which offers them many independent updates to the end.
//!
//! A matrix beyond device memory goes in *slabs*: a slab's columns stay on the device while the
//! earlier panels stream past them once.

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
    let machine = graph.machine();
    let looks_right = machine.team_computes || machine.devices == 0;
    for slab in slabs(a.columns().len(), capacity) {
        for k in 0..slab.start.min(a.panels()) {
            let panel = graph.bottom_of(a.columns()[k], a.rows_needed(k, slab.start));
            slab.clone().for_each(|j| update(graph, a, panel, k, j));
        }
        let panels = slab.start..slab.end.min(a.panels());
        factor_panel(graph, a, slab.start);
        if looks_right {
            panels.for_each(|k| (k + 1..slab.end).for_each(|j| advance(graph, a, k, j)));
        } else {
            slab.for_each(|j| {
                (panels.start..j.min(panels.end)).for_each(|k| advance(graph, a, k, j))
            });
        }
    }
}

/// Applies panel `k` to column `j`, and factors that column if this was its last update.
fn advance(graph: &mut Graph, a: &impl Factorization, k: usize, j: usize) {
    update(graph, a, a.columns()[k], k, j);
    if k + 1 == j {
        factor_panel(graph, a, j);
    }
}

fn update(graph: &mut Graph, a: &impl Factorization, panel: Tile, k: usize, j: usize) {
    graph.submit(a.update_column(panel, k, j).named("update").urgent_if(k + 1 == j));
}

fn factor_panel(graph: &mut Graph, a: &impl Factorization, k: usize) {
    if k < a.panels() {
        graph.submit(a.factor_panel(k).urgent_if(true));
    }
}

pub(crate) fn last_rows(block: hybla_tile::Block, rows: usize) -> hybla_tile::Block {
    block.part(block.rows() - rows.., ..)
}
