//! B ← A⁻¹B from the factors of a square A.

use hybla_runtime::{Cost, Graph, Task, Tile, Tiling};
use hybla_tile::{Block, Coefficient, Diagonal, Kernels, Triangle};

use crate::lu_panel::eliminate_below;
use crate::shapes::column_width;

/// Substitutes forwards and backwards through the block columns of `factors`.
pub fn lu_solve<'m>(
    graph: &mut Graph<'_, 'm>,
    factors: Block<'m>,
    pivots: Block<'m>,
    b: Block<'m>,
) {
    if b.is_empty() {
        return;
    }
    let (machine, n) = (graph.machine(), b.rows());
    let lu = graph.tile(factors, [n, column_width(machine, b.element(), n, n)]);
    let b = graph.tile(b, [n, column_width(machine, b.element(), n, b.cols())]);
    let pivots = graph.whole(pivots);
    for j in 0..b.across() {
        graph.submit(permute(b.at(0, j), pivots));
        for k in 0..lu.across() {
            graph.submit(forward_step(&lu, &b, k, j));
        }
        for k in (0..lu.across()).rev() {
            graph.submit(backward_step(&lu, &b, k, j));
        }
    }
}

fn permute(b: Tile, pivots: Tile) -> Task {
    Task::on_host([b.update(), pivots.read()], |cpu, [b, pivots]| cpu.swap_rows(b, pivots))
}

fn forward_step(lu: &Tiling, b: &Tiling, k: usize, j: usize) -> Task {
    let top = lu.cols(k).start;
    let cost = step_cost(lu.rows(0).end - top, lu.cols(k).len(), b.cols(j).len());
    Task::new(cost, [lu.at(0, k).read(), b.at(0, j).update()], move |kernels, [l, b]| {
        eliminate_below(kernels, l.part(top.., ..), b.part(top.., ..))
    })
}

fn backward_step(lu: &Tiling, b: &Tiling, k: usize, j: usize) -> Task {
    let (top, end) = (lu.cols(k).start, lu.cols(k).end);
    let cost = step_cost(end, end - top, b.cols(j).len());
    Task::new(cost, [lu.at(0, k).read(), b.at(0, j).update()], move |kernels, [u, b]| {
        let solved = b.part(top..end, ..);
        kernels.trsm(Triangle::Upper, Diagonal::Stored, u.part(top..end, ..), solved)?;
        kernels.gemm(
            -Coefficient::ONE,
            u.part(..top, ..),
            solved,
            Coefficient::ONE,
            b.part(..top, ..),
        )
    })
}

/// Of a trapezoid with `rows` × `width` entries.
fn step_cost(rows: usize, width: usize, sides: usize) -> Cost {
    Cost::parallel((rows as f64 - width as f64 / 2.0) * width as f64 * sides as f64)
}
