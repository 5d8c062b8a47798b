//! Between a whole matrix on one rank and its blocks on all.

use hybla_tile::Block;

use super::panels::Ring;
use super::workload;
use crate::messages::{self, Exchange, Plan};
use crate::view::Spread;
use crate::{Grid, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Scatter,
    Gather,
}

/// One block column at a time. Only the root has `whole`.
pub(crate) fn run<'m>(
    grid: &Grid,
    way: Way,
    a: Spread<'m>,
    root: usize,
    whole: Option<Block<'m>>,
) -> Result<()> {
    let routine = if way == Way::Scatter { "mpi_scatter" } else { "mpi_gather" };
    let sizes = [("m", a.rows.len), ("n", a.cols.len)];
    let plan =
        Plan { workload: workload(routine, 0.0, a), sizes: &sizes, buffers: [Ring::shape([1, 1])] };
    let report = messages::run(grid, plan, |job, [turns]| {
        let mut turns = Ring::new(job, turns, false);
        for j in 0..if a.rows.len == 0 { 0 } else { a.cols.blocks() } {
            let exchange = of_column(
                way,
                a,
                0..a.rows.blocks(),
                j,
                root,
                whole.map(|whole| whole.part(.., a.cols.span(j))),
            );
            job.exchange(&[turns.next().0.overwrite()], exchange);
        }
    });
    report.map(drop)
}

/// For some blocks of column `j`, which lie one below the other in the root's `whole`.
pub(super) fn of_column<'m>(
    way: Way,
    a: Spread<'m>,
    blocks: std::ops::Range<usize>,
    j: usize,
    root: usize,
    whole: Option<Block<'m>>,
) -> Exchange<'m> {
    let (mut exchange, top) = (Exchange::default(), a.rows.span(blocks.start).start);
    let mut add = |is_sent: bool, rank, parts| {
        if is_sent { exchange.send([rank], parts) } else { exchange.receive(rank, parts) }
    };
    if a.cols.owns(j) {
        add(way == Way::Gather, root, a.rows.own(blocks.clone()).map(|i| a.block(i, j)).collect());
    }
    for (row, whole) in (0..a.rows.line.processes).filter_map(|row| Some((row, whole?))) {
        let spans = blocks.clone().filter(|&i| a.rows.owner(i) == row).map(|i| a.rows.span(i));
        let parts = spans.map(|span| whole.part(span.start - top..span.end - top, ..)).collect();
        add(way == Way::Scatter, a.rank_at(row, a.cols.owner(j)), parts);
    }
    exchange
}
