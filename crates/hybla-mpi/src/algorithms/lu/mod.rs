//! PA = LU with partial pivoting.
//!
//! A panel is gathered on the rank that has its diagonal block, and factored there in one task. So the
//! pivots are LAPACK's, and cost two rounds of messages where a search across ranks would take one a column.

mod swaps;
mod update;

use hybla::Report;
use hybla_dense::lu::steps;
use hybla_runtime::{Cost, Steps, Task, Tile};
use hybla_tile::{Block, spans};

use self::update::Updater;
use super::panels::{Panel, Panels, Ring};
use super::permute::Permutation;
use super::redistribute::{Way, of_column};
use super::substitute::Solved;
use super::{column_tiles, workload};
use crate::matrix::zeros;
use crate::messages::{self, Exchange, Job, Plan};
use crate::view::Spread;
use crate::{Grid, Result};

/// Fills `distances` on every rank.
pub(crate) fn run(grid: &Grid, a: Spread, distances: Block) -> Result<Report> {
    let (m, n, [height, width]) = (a.rows.len, a.cols.len, Solved::shape(a));
    let mut local_distances = grid.world.agree(zeros::<u64>([distances.rows(), 1]))?;
    let local_distances = Block::of_mut(&mut local_distances);
    let plan = Plan {
        workload: workload("mpi_lu_factor", hybla_dense::lu::multiply_adds(m, n), a),
        sizes: &[("m", m), ("n", n)],
        buffers: [
            Panels::shape(a, a.rows),
            [m, a.cols.widest()],
            [height, width],
            [width, height],
            Ring::shape([1, 1]),
        ],
    };
    messages::run(grid, plan, |job, [for_panels, gathered, for_solved, for_swapped, turns]| {
        let Some(gathered) = super::tile(job.graph, gathered).map(|tile| (tile, gathered)) else {
            return;
        };
        let columns = column_tiles(job.graph, a, a.local);
        let (pivots, local_pivots) = (by_step(job, a, distances), by_step(job, a, local_distances));
        let mut panels = Panels::new(job, a, a.rows, a.cols.line, for_panels);
        let updater = Updater::new(job, a, &columns, for_solved, for_swapped.t());

        let mut step = None;
        for k in 0..pivots.len() {
            // Column k is factored and sent while the last panel is still applied to the later ones.
            updater.update(job, step.as_ref(), k..k + 1, true);
            factor_panel(job, a, k, columns[k], pivots[k], gathered);
            let own = columns[k].map(|column| Panel::in_place(column, 0, a.cols.span(k).len()));
            let has_later_columns = k + 1 < a.cols.blocks();
            let panel =
                has_later_columns.then(|| panels.spread(job, k, k..a.rows.blocks(), own)).flatten();
            let next =
                panel.map(|panel| updater.prepare(job, k, panel, pivots[k].0, local_pivots[k].0));
            updater.update(job, step.as_ref(), k + 1..a.cols.blocks(), false);
            step = next;
        }
        updater.update(job, step.as_ref(), pivots.len()..a.cols.blocks(), false);
        let turns = Ring::new(job, turns, false);
        exchange_rows_of_l(job, a, &columns[..pivots.len() - 1], distances, turns);
    })
}

fn by_step<'m>(
    job: &mut Job<'_, '_, 'm>,
    a: Spread,
    distances: Block<'m>,
) -> Vec<(Tile, Block<'m>)> {
    let steps = spans(distances.rows(), a.rows.widest()).map(|rows| distances.part(rows, ..));
    steps.map(|step| (job.graph.whole(step), step)).collect()
}

/// Leaves the factored panel with its owners, and its pivots on every rank.
fn factor_panel<'m>(
    job: &mut Job<'_, '_, 'm>,
    a: Spread<'m>,
    k: usize,
    column: Option<Tile>,
    (pivots, distances): (Tile, Block<'m>),
    (gathered, memory): (Tile, Block<'m>),
) {
    let (root, blocks) = (a.owner(k, k), k..a.rows.blocks());
    let (height, width) = (a.rows.len - a.rows.span(k).start, a.cols.span(k).len());
    let is_split = a.rows.line.processes > 1 && blocks.len() > 1;
    let whole = (job.rank == root).then(|| memory.part(..height, ..width));
    let cost = Cost::panel(
        hybla_dense::lu::multiply_adds(height, width),
        Steps::Searched(distances.rows()),
    );
    let factor = |tile: Tile, top: usize| {
        let task = Task::new(
            cost,
            [tile.update(), pivots.overwrite()],
            move |kernels, [panel, pivots]| {
                steps::factor(kernels, panel.part(top..top + height, ..width), pivots)
            },
        );
        task.urgent_if(true)
    };

    if is_split {
        let on_root = whole.map(|_| gathered);
        let accesses =
            Vec::from_iter(column.map(Tile::read).into_iter().chain(on_root.map(Tile::overwrite)));
        job.exchange(&accesses, of_column(Way::Gather, a, blocks.clone(), k, root, whole));
        on_root.inspect(|&gathered| job.submit(factor(gathered, 0)));
        let accesses =
            Vec::from_iter(column.map(Tile::update).into_iter().chain(on_root.map(Tile::read)));
        job.exchange(&accesses, of_column(Way::Scatter, a, blocks, k, root, whole));
    } else if let Some(column) = column.filter(|_| job.rank == root) {
        job.submit(factor(column, a.rows.local_from(k).start));
    }

    let (mut exchange, ranks) =
        (Exchange::default(), a.rows.line.processes * a.cols.line.processes);
    if job.rank == root {
        exchange.send((0..ranks).filter(|&rank| rank != root), vec![distances]);
        job.exchange(&[pivots.read()], exchange);
    } else {
        exchange.receive(root, vec![distances]);
        job.exchange(&[pivots.overwrite()], exchange);
    }
}

/// Columns went home as they were finished, so the later exchanges reach them there.
fn exchange_rows_of_l<'m>(
    job: &mut Job<'_, '_, 'm>,
    a: Spread<'m>,
    columns: &[Option<Tile>],
    distances: Block,
    mut turns: Ring<'m>,
) {
    job.graph.wait_until_home();
    // After a failure they may be anything, and only the messages' number matters.
    let (distances, known) =
        (distances.view::<u64>(), if job.graph.failure().is_none() { usize::MAX } else { 0 });
    let pivots = Vec::from_iter(
        distances.iter().take(known).enumerate().map(|(row, &distance)| row + distance as usize),
    );
    for (j, column) in columns.iter().enumerate() {
        column.inspect(|&column| {
            Permutation::new(a.rows, j + 1, &pivots).apply(job, a, j, column, &mut turns)
        });
    }
}
