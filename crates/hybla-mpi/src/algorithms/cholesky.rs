//! A = LLᴴ. Each finished block column goes along the rows of the grid, and its transpose down the columns.

use hybla::{Diagonal, Report, Triangle};
use hybla_dense::cholesky::steps;
use hybla_runtime::{Cost, Steps, Task, Tile};
use hybla_tile::Structure;

use super::panels::{Panel, Panels, Ring};
use super::workload;
use crate::messages::{self, Exchange, Job, Plan};
use crate::view::Spread;
use crate::{Grid, Result};

const L: Structure = Structure::Triangular(Triangle::Lower, Diagonal::NonUnit);

pub(crate) fn run(grid: &Grid, a: Spread) -> Result<Report> {
    let plan = Plan {
        workload: workload("mpi_cholesky", hybla_dense::cholesky::multiply_adds(a.rows.len), a),
        sizes: &[("n", a.rows.len)],
        buffers: [
            Panels::shape(a, a.rows),
            Panels::shape(a, a.cols),
            Ring::shape([a.rows.widest(); 2]),
        ],
    };
    messages::run(grid, plan, |job, [for_lefts, for_rights, for_diagonals]| {
        let mut cholesky = Cholesky {
            a,
            columns: (0..a.cols.blocks()).map(|j| Column::new(job, a, j)).collect(),
            lefts: Panels::new(job, a, a.rows, a.cols.line, for_lefts),
            rights: Panels::new(job, a, a.cols, a.rows.line, for_rights).for_other_rows(),
            diagonals: Ring::new(job, for_diagonals, false),
        };
        let mut panel = [None; 2];
        for k in 0..a.cols.blocks() {
            // Column k is finished and sent while the last panel is still applied to the later ones.
            cholesky.update(job, panel, k, true);
            cholesky.factor(job, k);
            let next = cholesky.spread(job, k);
            (k + 1..a.cols.blocks()).for_each(|j| cholesky.update(job, panel, j, false));
            panel = next;
        }
    })
}

struct Cholesky<'m> {
    a: Spread<'m>,
    columns: Vec<Option<Column>>,
    lefts: Panels<'m>,
    rights: Panels<'m>,
    diagonals: Ring<'m>,
}

/// This rank's part of a block column, from the diagonal down.
#[derive(Clone, Copy)]
struct Column {
    entries: Panel,
    workspace: Tile,
}

impl Column {
    fn new<'m>(job: &mut Job<'_, '_, 'm>, a: Spread<'m>, j: usize) -> Option<Self> {
        let rows = a.rows.local_from(j);
        let structure =
            if a.rows.owns(j) { Structure::Hermitian(Triangle::Lower) } else { Structure::General };
        let block = a.column(j).part(rows.clone(), ..).with(structure);
        let entries = Panel::in_place(super::tile(job.graph, block)?, rows.start, block.cols());
        let workspace =
            job.graph.workspace(&block, hybla_dense::structured::workspace_shape(block.cols(), 0));
        Some(Self { entries, workspace })
    }
}

impl<'m> Cholesky<'m> {
    fn factor(&mut self, job: &mut Job<'_, '_, 'm>, k: usize) {
        let (a, (slot, memory)) = (self.a, self.diagonals.next());
        let Some(Column { entries, workspace }) = self.columns[k] else { return };
        let (width, below) = (entries.width, a.rows.local_from(k + 1).len());
        let solving = below as f64 * (width as f64).powi(2) / 2.0;
        let factoring = hybla_dense::cholesky::multiply_adds(width);
        let peers = Vec::from_iter(
            a.rows.others_with(k + 1..a.rows.blocks()).map(|row| a.rank_in_row(row)),
        );
        if a.rows.owns(k) && peers.is_empty() {
            let cost = Cost::panel(factoring + solving, Steps::Plain(width));
            let task = Task::new(
                cost,
                [entries.tile.update(), workspace.overwrite()],
                |kernels, [column, workspace]| steps::factor(kernels, column, workspace),
            );
            return job.submit(task.urgent_if(true));
        }

        let (mut exchange, diagonal) = (Exchange::default(), memory.part(..width, ..width));
        if a.rows.owns(k) {
            let accesses = [entries.tile.update(), slot.overwrite(), workspace.overwrite()];
            let task = Task::new(
                Cost::panel(factoring, Steps::Plain(width)),
                accesses,
                move |kernels, [column, slot, workspace]| {
                    let square = column.part(..width, ..);
                    steps::factor(kernels, square, workspace)?;
                    kernels.copy(square.with(L), slot.part(..width, ..width))
                },
            );
            job.submit(task.urgent_if(true));
            exchange.send(peers, vec![diagonal]);
            job.exchange(&[slot.read()], exchange);
        } else {
            exchange.receive(a.owner(k, k), vec![diagonal]);
            job.exchange(&[slot.overwrite()], exchange);
        }
        if below > 0 {
            let task = Task::new(
                Cost::parallel(solving),
                [slot.read(), entries.tile.update()],
                move |kernels, [l, column]| {
                    kernels.cholesky_below(
                        l.part(..width, ..width),
                        column.part(column.rows() - below.., ..),
                    )
                },
            );
            job.submit(task.urgent_if(true));
        }
    }

    /// Column k's blocks for this rank's rows, and those for its columns that are not among them.
    fn spread(&mut self, job: &mut Job<'_, '_, 'm>, k: usize) -> [Option<Panel>; 2] {
        let (later, own) =
            (k + 1..self.a.rows.blocks(), self.columns[k].map(|column| column.entries));
        [self.lefts.spread(job, k, later.clone(), own), self.rights.spread(job, k, later, own)]
    }

    fn update(&self, job: &mut Job, [left, right]: [Option<Panel>; 2], j: usize, is_urgent: bool) {
        let (Some(Column { entries, workspace }), Some(left)) = (self.columns[j], left) else {
            return;
        };
        let (rows, width) = (self.a.rows.local_from(j), entries.width as f64);
        let task = match right.filter(|_| !self.a.rows.owns(j)) {
            Some(right) => {
                let (cost, cols) = (
                    Cost::parallel(rows.len() as f64 * width * left.width as f64),
                    self.a.cols.local_span(j),
                );
                Task::new(
                    cost,
                    [left.tile.read(), right.tile.read(), entries.tile.update()],
                    move |kernels, [l, r, column]| {
                        kernels.subtract_product(
                            left.rows(l, rows.clone()),
                            right.rows(r, cols.clone()).h(),
                            column,
                        )
                    },
                )
            }
            None => {
                let cost =
                    Cost::parallel((rows.len() as f64 - width / 2.0) * width * left.width as f64);
                Task::new(
                    cost,
                    [left.tile.read(), entries.tile.update(), workspace.overwrite()],
                    move |kernels, [l, column, workspace]| {
                        steps::update(kernels, left.rows(l, rows.clone()), column, workspace)
                    },
                )
            }
        };
        job.submit(task.named("update").urgent_if(is_urgent));
    }
}
