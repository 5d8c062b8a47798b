//! B ← T⁻¹B. For each k, T's block column goes along the rows of the grid, and B's solved rows down its columns.

use std::ops::Range;

use hybla::{Diagonal, Triangle};
use hybla_runtime::{Cost, Task, Tile};
use hybla_tile::{Block, Structure};

use super::panels::Panels;
use super::{column_tiles, workload};
use crate::messages::{self, Exchange, Job, Plan};
use crate::view::Spread;
use crate::{Grid, Result};

pub(crate) fn run<'m>(
    grid: &Grid,
    t: Spread<'m>,
    triangle: Triangle,
    diagonal: Diagonal,
    b: Spread<'m>,
) -> Result<()> {
    let (structure, blocks) = (Structure::Triangular(triangle, diagonal), b.rows.blocks());
    let plan = Plan {
        workload: workload("mpi_trsm", (b.rows.len as f64).powi(2) / 2.0 * b.cols.len as f64, b),
        sizes: &[("n", b.rows.len), ("nrhs", b.cols.len)],
        buffers: [Panels::shape(t, b.rows), Panels::shape(t, b.rows), Solved::shape(b)],
    };
    let report = messages::run(grid, plan, |job, [for_squares, for_rests, for_solved]| {
        let mut squares =
            Panels::new(job, t, b.rows, b.cols.line, for_squares).of_triangles(structure);
        let mut rests = Panels::new(job, t, b.rows, b.cols.line, for_rests);
        let (columns, solved) =
            (column_tiles(job.graph, b, b.local), Solved::new(job, b, for_solved));
        let columns = Vec::from_iter(
            columns.into_iter().enumerate().filter_map(|(j, column)| Some((j, column?))),
        );

        for step in 0..if b.cols.len == 0 { 0 } else { blocks } {
            let k = if triangle == Triangle::Lower { step } else { blocks - 1 - step };
            let later = if triangle == Triangle::Lower { k + 1..blocks } else { 0..k };
            let square = squares.spread(job, k, k..k + 1, None);
            let rest = rests.spread(job, k, later.clone(), None);
            for &(j, column) in &columns {
                let (rows, width) = (b.rows.local_span(k), b.cols.span(j).len() as f64);
                if let Some(square) = square {
                    let cost = Cost::parallel((rows.len() as f64).powi(2) / 2.0 * width);
                    let accesses =
                        [square.tile.read(), column.update(), solved.tile(j).overwrite()];
                    let task = Task::new(cost, accesses, move |kernels, [t, b, solved]| {
                        let x = b.part(rows.clone(), ..);
                        kernels.trsm(square.rows(t, rows.clone()).with(structure), x)?;
                        kernels.copy(x, solved.part(..x.rows(), ..))
                    });
                    job.submit(task.urgent_if(true));
                }
                solved.share(job, k, j, later.clone());
            }
            let Some(rest) = rest else { continue };
            for &(j, column) in &columns {
                let rows = b.rows.local(later.clone());
                let cost = Cost::parallel(
                    rows.len() as f64 * rest.width as f64 * b.cols.span(j).len() as f64,
                );
                job.submit(Task::new(
                    cost,
                    [rest.tile.read(), solved.tile(j).read(), column.update()],
                    move |kernels, [t, x, b]| {
                        kernels.subtract_product(
                            rest.rows(t, rows.clone()),
                            x.part(..rest.width, ..),
                            b.part(rows.clone(), ..),
                        )
                    },
                ));
            }
        }
    });
    report.map(drop)
}

/// For each of this rank's block columns, the block row that has just been solved for.
pub(super) struct Solved<'m> {
    of: Spread<'m>,
    buffer: Block<'m>,
    tiles: Vec<Option<Tile>>,
}

impl<'m> Solved<'m> {
    pub(super) fn shape(of: Spread) -> [usize; 2] {
        [of.rows.widest(), of.cols.local_len()]
    }

    pub(super) fn new(job: &mut Job<'_, '_, 'm>, of: Spread<'m>, buffer: Block<'m>) -> Self {
        Self { of, buffer, tiles: column_tiles(job.graph, of, buffer) }
    }

    pub(super) fn tile(&self, j: usize) -> Tile {
        self.tiles[j].expect("this rank has the column")
    }

    /// Sends block (k, j) to the ranks of its column that have a part of the `later` block rows.
    pub(super) fn share(&self, job: &mut Job<'_, '_, 'm>, k: usize, j: usize, later: Range<usize>) {
        let (of, mut exchange) = (self.of, Exchange::default());
        let parts = vec![self.buffer.part(..of.rows.span(k).len(), of.cols.local_span(j))];
        let is_involved = |&row: &usize| {
            row == of.rows.owner(k) || !of.rows.local_on(row, later.clone()).is_empty()
        };
        let rows = of.rows.line.around_from(of.rows.owner(k)).filter(is_involved);
        exchange.relay(&Vec::from_iter(rows.map(|row| of.rank_in_row(row))), job.rank, parts);
        let access = if of.rows.owns(k) { Tile::read } else { Tile::overwrite };
        job.exchange(&[access(self.tile(j))], exchange);
    }
}
