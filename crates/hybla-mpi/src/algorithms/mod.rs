//! The loops that every rank goes through. They look right, so that each rank has work to the end.
//!
//! A tile is a rank's part of a block column. It stays on the GPU from its first update to its last,
//! since only finished panels and a few rows are ever sent.

pub(crate) mod cholesky;
pub(crate) mod gemm;
pub(crate) mod lu;
mod panels;
pub(crate) mod permute;
pub(crate) mod redistribute;
mod row_order;
pub(crate) mod substitute;

use hybla_runtime::{Graph, Tile, Workload};
use hybla_tile::Block;

use crate::view::Spread;

/// This rank's part of a call of so many multiply-adds on `output`.
fn workload(routine: &'static str, multiply_adds: f64, output: Spread) -> Workload {
    let (element, ranks) =
        (output.local.element(), output.rows.line.processes * output.cols.line.processes);
    let flops = multiply_adds * element.flops_per_multiply_add() / ranks as f64;
    Workload {
        routine,
        element,
        flops,
        bytes: 2.0 * output.local.bytes() as f64,
        ..Workload::default()
    }
}

/// `None` for a block without entries.
fn tile<'m>(graph: &mut Graph<'_, 'm>, block: Block<'m>) -> Option<Tile> {
    (!block.is_empty()).then(|| graph.whole(block))
}

/// For each block column, the tile of this rank's part of it, and of the same columns of a buffer.
fn column_tiles<'m>(graph: &mut Graph<'_, 'm>, a: Spread, block: Block<'m>) -> Vec<Option<Tile>> {
    (0..a.cols.blocks()).map(|j| tile(graph, block.part(.., a.cols.local_span(j)))).collect()
}
