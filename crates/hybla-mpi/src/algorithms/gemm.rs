//! SUMMA: for each k, A's block column goes along the rows of the grid and B's block row down its columns.

use hybla::Report;
use hybla_runtime::{Cost, Machine, Task};
use hybla_tile::{Block, Coefficient, spans};

use super::panels::Panels;
use super::workload;
use crate::messages::{self, Plan};
use crate::view::Spread;
use crate::{Grid, Result};

/// Wide enough for a GPU's full rate, and narrow enough that C goes home while it is still computed.
const DEVICE_WIDTH: usize = 2048;
const FEWEST_TILES_ON_DEVICE: usize = 8;

pub(crate) fn run<'m>(
    grid: &Grid,
    alpha: Coefficient,
    a: Spread<'m>,
    b: Spread<'m>,
    beta: Coefficient,
    c: Spread<'m>,
) -> Result<Report> {
    let ([m, n, k], b) = ([c.rows.len, c.cols.len, a.cols.len], b.t());
    let plan = Plan {
        workload: workload("mpi_gemm", m as f64 * n as f64 * k as f64, c),
        sizes: &[("m", m), ("n", n), ("k", k)],
        buffers: [Panels::shape(a, c.rows), Panels::shape(b, c.cols)],
    };
    messages::run(grid, plan, |job, [for_a, for_b]| {
        if m == 0 || n == 0 || k == 0 || alpha == Coefficient::ZERO {
            return hybla_dense::scale(job.graph, beta, c.local);
        }
        let mut lefts = Panels::new(job, a, c.rows, c.cols.line, for_a);
        let mut rights = Panels::new(job, b, c.cols, c.rows.line, for_b);
        let strips = spans(c.local.cols(), strip_width(job.graph.machine(), c.local));
        let strips = Vec::from_iter(strips.filter_map(|cols| {
            Some((super::tile(job.graph, c.local.part(.., cols.clone()))?, cols))
        }));

        for step in 0..a.cols.blocks() {
            let left = lefts.spread(job, step, 0..c.rows.blocks(), None);
            let right = rights.spread(job, step, 0..c.cols.blocks(), None);
            let Some((left, right)) = left.zip(right) else { continue };
            let beta = if step == 0 { beta } else { Coefficient::ONE };
            for (strip, cols) in strips.iter().cloned() {
                let cost =
                    Cost::parallel(c.local.rows() as f64 * cols.len() as f64 * left.width as f64);
                let output =
                    if beta == Coefficient::ZERO { strip.overwrite() } else { strip.update() };
                job.submit(Task::new(
                    cost,
                    [left.tile.read(), right.tile.read(), output],
                    move |kernels, [a, b, c]| {
                        kernels.gemm(
                            alpha,
                            left.rows(a, 0..c.rows()),
                            right.rows(b, cols.clone()).t(),
                            beta,
                            c,
                        )
                    },
                ));
            }
        }
    })
}

/// The cores share a product by themselves, and would only pack A again for each strip.
fn strip_width(machine: Machine, c: Block) -> usize {
    let fitting =
        machine.device_memory / FEWEST_TILES_ON_DEVICE / (c.rows().max(1) * c.element().bytes());
    let widest = if machine.team_computes {
        c.cols().div_ceil(2 * FEWEST_TILES_ON_DEVICE)
    } else {
        DEVICE_WIDTH
    };
    let width = if machine.devices == 0 { c.cols() } else { widest.min(fitting) };
    machine.forced_tile.unwrap_or(width).max(1)
}
