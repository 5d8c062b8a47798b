//! Applies a factored panel to later block columns.
//!
//! The columns stay where they are computed. Only one block row of each crosses to the host and back,
//! for the rows that change ranks and for U.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hybla::{Diagonal, Triangle};
use hybla_dense::lu::steps;
use hybla_runtime::{Cost, Task, Tile};
use hybla_tile::{Block, Structure};

use super::super::column_tiles;
use super::super::panels::Panel;
use super::super::substitute::Solved;
use super::swaps::RowSwaps;
use crate::messages::{Exchange, Job};
use crate::view::Spread;

const L: Structure = Structure::Triangular(Triangle::Lower, Diagonal::Unit);

pub(super) struct Updater<'c, 'm> {
    a: Spread<'m>,
    columns: &'c [Option<Tile>],
    solved: Solved<'m>,
    /// Each column's top rows during a swap. It is row-major, so that single rows pack quickly.
    swapped: (Block<'m>, Vec<Option<Tile>>),
}

/// A panel that this rank has rows of.
pub(super) struct Step {
    k: usize,
    panel: Panel,
    /// This rank's exchanges.
    pivots: Tile,
    /// `None` if all its rows are on one rank. It is set by the task that writes `pivots`.
    swaps: Option<Arc<OnceLock<RowSwaps>>>,
}

impl<'c, 'm> Updater<'c, 'm> {
    pub(super) fn new(
        job: &mut Job<'_, '_, 'm>,
        a: Spread<'m>,
        columns: &'c [Option<Tile>],
        solved: Block<'m>,
        swapped: Block<'m>,
    ) -> Self {
        Self {
            a,
            columns,
            solved: Solved::new(job, a, solved),
            swapped: (swapped, column_tiles(job.graph, a, swapped)),
        }
    }

    pub(super) fn prepare(
        &self,
        job: &mut Job,
        k: usize,
        panel: Panel,
        pivots: Tile,
        local_pivots: Tile,
    ) -> Step {
        let rows = self.a.rows;
        if rows.line.processes == 1 || k + 1 == rows.blocks() {
            return Step { k, panel, pivots, swaps: None };
        }
        let swaps = Arc::new(OnceLock::new());
        let step = Step { k, panel, pivots: local_pivots, swaps: Some(Arc::clone(&swaps)) };
        let task = Task::new(
            Cost::memory_bound(),
            [pivots.read(), local_pivots.overwrite()],
            move |_, [pivots, local]| {
                let own = swaps.get_or_init(|| {
                    RowSwaps::new(rows, k, &Vec::from_iter(pivots.view::<u64>().iter().copied()))
                });
                local
                    .view_mut::<u64>()
                    .iter_mut()
                    .zip(&own.distances)
                    .for_each(|(target, &distance)| *target = distance);
                Ok(())
            },
        );
        job.submit(task.on_host_if(true).urgent_if(true));
        step
    }

    /// Each stage is submitted for all columns before the next, so that their messages overlap.
    pub(super) fn update(
        &self,
        job: &mut Job<'_, '_, 'm>,
        step: Option<&Step>,
        columns: Range<usize>,
        is_urgent: bool,
    ) {
        let Some(step) = step else { return };
        let columns = Vec::from_iter(columns.filter_map(|j| Some((j, self.columns[j]?))));
        let submit =
            |job: &mut Job, task: Task| job.submit(task.named("update").urgent_if(is_urgent));
        let Some(swaps) = &step.swaps else {
            return columns
                .into_iter()
                .for_each(|(j, column)| submit(job, self.update_alone(step, j, column)));
        };
        for &(j, column) in &columns {
            // The other ranks wait for these short tasks.
            job.submit(self.lift(step, j, column).urgent_if(true));
            self.swap(job, step, swaps, j);
        }
        for &(j, column) in &columns {
            if self.a.rows.owns(step.k) {
                job.submit(self.solve(step, j, column).urgent_if(true));
            }
            self.solved.share(job, step.k, j, step.k + 1..self.a.rows.blocks());
        }
        if !self.a.rows.local_from(step.k + 1).is_empty() {
            columns.into_iter().for_each(|(j, column)| submit(job, self.subtract(step, j, column)));
        }
    }

    fn update_alone(&self, &Step { k, panel, pivots, .. }: &Step, j: usize, column: Tile) -> Task {
        let (rows, steps) = (self.a.rows.local_from(k), self.a.rows.span(k).len() as f64);
        let cost = Cost::parallel(
            (rows.len() as f64 - steps / 2.0) * steps * self.a.cols.span(j).len() as f64,
        );
        Task::new(
            cost,
            [panel.tile.read(), pivots.read(), column.update()],
            move |kernels, [l, pivots, column]| {
                steps::update(
                    kernels,
                    panel.rows(l, rows.clone()),
                    pivots,
                    column.part(rows.clone(), ..),
                )
            },
        )
    }

    /// Copies out the top rows, after bringing those there that are to be swapped.
    fn lift(&self, &Step { k, pivots, .. }: &Step, j: usize, column: Tile) -> Task {
        let (rows, count, swapped) =
            (self.a.rows.local_from(k), self.top_rows(k), self.swapped_tile(j).overwrite());
        let copy_out = move |kernels: &mut dyn hybla_tile::Kernels,
                             column: Block,
                             swapped: Block| {
            kernels.copy(column.part(rows.start..rows.start + count, ..), swapped.part(..count, ..))
        };
        if self.a.rows.owns(k) {
            return Task::new(
                Cost::memory_bound(),
                [column.read(), swapped],
                move |kernels, [column, swapped]| copy_out(kernels, column, swapped),
            );
        }
        Task::new(
            Cost::memory_bound(),
            [column.update(), swapped, pivots.read()],
            move |kernels, [column, swapped, pivots]| {
                kernels.swap_rows(column.part(rows.start.., ..), pivots.part(..count, ..))?;
                copy_out(kernels, column, swapped)
            },
        )
    }

    fn swap(
        &self,
        job: &mut Job<'_, '_, 'm>,
        step: &Step,
        swaps: &Arc<OnceLock<RowSwaps>>,
        j: usize,
    ) {
        let (a, k, mut exchange) = (self.a, step.k, Exchange::default());
        let swapped = self.swapped.0.part(.., a.cols.local_span(j));
        let partners = a.rows.others_with(k..a.rows.blocks());
        for row in partners.filter(|&row| a.rows.owns(k) || row == a.rows.owner(k)) {
            let parts = [(); 2].map(|()| -> Box<dyn FnOnce() -> _ + Send> {
                let swaps = Arc::clone(swaps);
                Box::new(move || {
                    swaps.wait().rows[row]
                        .iter()
                        .map(|&row| swapped.part(row..=row, ..).t())
                        .collect()
                })
            });
            exchange.send_receive(a.rank_in_row(row), swapped.bytes(), parts);
        }
        job.exchange(&[self.swapped_tile(j).update(), step.pivots.read()], exchange);
    }

    /// On the top block's rank: finishes the exchanges, and solves for U's block.
    fn solve(&self, &Step { k, panel, pivots, .. }: &Step, j: usize, column: Tile) -> Task {
        let top = self.a.rows.local_span(k);
        let cost =
            Cost::parallel((top.len() as f64).powi(2) / 2.0 * self.a.cols.span(j).len() as f64);
        let accesses = [
            panel.tile.read(),
            pivots.read(),
            self.swapped_tile(j).read(),
            column.update(),
            self.solved.tile(j).overwrite(),
        ];
        Task::new(cost, accesses, move |kernels, [l, pivots, swapped, column, solved]| {
            let u = column.part(top.clone(), ..);
            kernels.copy(swapped, u)?;
            kernels.swap_rows(column.part(top.start.., ..), pivots)?;
            kernels.trsm(panel.rows(l, top.clone()).with(L), u)?;
            kernels.copy(u, solved)
        })
    }

    /// On the other ranks it first puts the swapped rows in their places.
    fn subtract(&self, &Step { k, panel, pivots, .. }: &Step, j: usize, column: Tile) -> Task {
        let (rows, count, has_swapped) =
            (self.a.rows.local_from(k + 1), self.top_rows(k), !self.a.rows.owns(k));
        let cost = Cost::parallel(
            rows.len() as f64 * panel.width as f64 * self.a.cols.span(j).len() as f64,
        );
        let accesses = [
            panel.tile.read(),
            self.solved.tile(j).read(),
            column.update(),
            pivots.read(),
            self.swapped_tile(j).read(),
        ];
        Task::new(cost, accesses, move |kernels, [l, u, column, pivots, swapped]| {
            let below = column.part(rows.clone(), ..);
            if has_swapped {
                kernels.copy(swapped.part(..count, ..), below.part(..count, ..))?;
                kernels.swap_rows(below, pivots.part(..count, ..))?;
            }
            kernels.subtract_product(panel.rows(l, rows.clone()), u, below)
        })
    }

    /// How many of this rank's rows can take part in a swap.
    fn top_rows(&self, k: usize) -> usize {
        self.a.rows.block.min(self.a.rows.local_from(k).len())
    }

    fn swapped_tile(&self, j: usize) -> Tile {
        self.swapped.1[j].expect("this rank has the column")
    }
}
