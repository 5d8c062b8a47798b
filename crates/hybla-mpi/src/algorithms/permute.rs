//! Applies many row exchanges at once, on the host: to right-hand sides, and to L at the end of LU.
//!
//! Each rank moves the rows that leave it to its top, swaps them for those that come, and then sorts all.

use std::ops::Range;
use std::sync::Arc;

use hybla_runtime::{Cost, Task, Tile};
use hybla_tile::Block;

use super::panels::Ring;
use super::row_order::RowOrder;
use super::{column_tiles, workload};
use crate::axis::Axis;
use crate::messages::{self, Exchange, Job, Plan};
use crate::view::Spread;
use crate::{Grid, Result};

pub(crate) fn run(grid: &Grid, b: Spread, pivots: &[usize]) -> Result<()> {
    let sizes = [("n", b.rows.len), ("nrhs", b.cols.len)];
    let plan = Plan {
        workload: workload("mpi_permute", 0.0, b),
        sizes: &sizes,
        buffers: [Ring::shape([1, 1])],
    };
    let report = messages::run(grid, plan, |job, [turns]| {
        let (mut turns, permutation) =
            (Ring::new(job, turns, false), Permutation::new(b.rows, 0, pivots));
        for (j, column) in column_tiles(job.graph, b, b.local).into_iter().enumerate() {
            column.inspect(|&column| permutation.apply(job, b, j, column, &mut turns));
        }
    });
    report.map(drop)
}

/// This rank's part in the exchanges from one block row on. Its local rows count from there.
pub(super) struct Permutation {
    first_block: usize,
    gathering: Arc<[u64]>,
    /// For each row of the grid: the rows that go to it, and those that come from it.
    swaps: Vec<[Range<usize>; 2]>,
    sorting: Arc<[u64]>,
}

impl Permutation {
    /// `pivots` are those of the whole matrix.
    pub(super) fn new(rows: Axis, first_block: usize, pivots: &[usize]) -> Self {
        let (top, local, own) =
            (rows.span(first_block).start, rows.local_from(first_block), rows.line.own);
        let whole =
            RowOrder::after(rows.len - top, pivots.iter().skip(top).map(|pivot| pivot - top));
        let moves = (top..rows.len)
            .map(|row| [top + whole.row_at(row - top), row].map(|row| rows.locate(row)));

        // Both sides of a swap list its rows in the order of their final places.
        let mut swapped = vec![[Vec::new(), Vec::new()]; rows.line.processes];
        let mut sources = vec![0; local.len()];
        for [(giver, from), (taker, to)] in moves {
            match (giver == own, taker == own) {
                (true, true) => sources[to - local.start] = from - local.start,
                (true, false) => swapped[taker][0].push(from - local.start),
                (false, true) => swapped[giver][1].push(to - local.start),
                (false, false) => {}
            }
        }
        let mut order = RowOrder::new(local.len());
        let gathering = order.bring_to_top(swapped.iter().flat_map(|[given, _]| given).copied());
        for (position, &to) in swapped.iter().flat_map(|[_, taken]| taken).enumerate() {
            sources[to] = order.row_at(position);
        }
        let mut ends = [0, 0];
        let stretch = |lists: &[Vec<usize>; 2]| {
            [0, 1].map(|way| {
                ends[way] += lists[way].len();
                ends[way] - lists[way].len()..ends[way]
            })
        };
        let swaps = swapped.iter().map(stretch).collect();
        Self {
            first_block,
            gathering: gathering.into(),
            swaps,
            sorting: order.bring_to_top(sources).into(),
        }
    }

    /// To this rank's `column` of block column `j`. `turns` limits how many are packed at a time.
    pub(super) fn apply<'m>(
        &self,
        job: &mut Job<'_, '_, 'm>,
        a: Spread<'m>,
        j: usize,
        column: Tile,
        turns: &mut Ring<'m>,
    ) {
        let (blocks, local) =
            (self.first_block..a.rows.blocks(), a.rows.local_from(self.first_block));
        let swap = |job: &mut Job, distances: &Arc<[u64]>| {
            let (distances, top) = (Arc::clone(distances), local.start);
            if distances.iter().any(|&distance| distance > 0) {
                let task =
                    Task::new(Cost::memory_bound(), [column.update()], move |kernels, [column]| {
                        kernels.swap_rows(
                            column.part(top.., ..),
                            Block::of_columns(&distances, [distances.len(), 1]),
                        )
                    });
                job.submit(task.on_host_if(true));
            }
        };
        swap(job, &self.gathering);
        let (mut exchange, entries) = (Exchange::default(), a.column(j).part(local.clone(), ..));
        for row in a.rows.others_with(blocks.clone()) {
            let most_rows = local.len().min(a.rows.local_on(row, blocks.clone()).len());
            let parts = self.swaps[row].clone().map(|rows| -> Box<dyn FnOnce() -> _ + Send> {
                Box::new(move || vec![entries.part(rows, ..)])
            });
            exchange.send_receive(a.rank_in_row(row), entries.part(..most_rows, ..).bytes(), parts);
        }
        job.exchange(&[column.update(), turns.next().0.overwrite()], exchange);
        swap(job, &self.sorting);
    }
}
