//! C ← αAB + βC.

use hybla_runtime::{Cost, Graph, Task};
use hybla_tile::{Block, Coefficient, Kernels};

use crate::shapes::product_tile;

/// Multiplies row panels of A by column panels of B. A and B are not read when α is zero.
pub fn gemm<'m>(
    graph: &mut Graph<'_, 'm>,
    alpha: Coefficient,
    a: Block<'m>,
    b: Block<'m>,
    beta: Coefficient,
    c: Block<'m>,
) {
    if c.is_empty() {
        return;
    }
    if alpha == Coefficient::ZERO || a.is_empty() {
        return scale(graph, beta, c);
    }
    let tile = product_tile(graph.machine(), c.element(), [c.rows(), c.cols(), a.cols()]);
    let a = graph.tile(a, [tile.m, tile.k]);
    let b = graph.tile(b, [tile.k, tile.n]);
    let c = graph.tile(c, [tile.m, tile.n]);
    for (i, j) in growing_rectangle(c.down(), c.across()) {
        for l in 0..a.across() {
            let beta = if l == 0 { beta } else { Coefficient::ONE };
            let output = if beta == Coefficient::ZERO {
                c.at(i, j).overwrite()
            } else {
                c.at(i, j).update()
            };
            let cost = Cost::parallel(
                c.rows(i).len() as f64 * c.cols(j).len() as f64 * a.cols(l).len() as f64,
            );
            graph.submit(Task::new(
                cost,
                [a.at(i, l).read(), b.at(l, j).read(), output],
                move |kernels, [a, b, c]| kernels.gemm(alpha, a, b, beta, c),
            ));
        }
    }
}

fn scale<'m>(graph: &mut Graph<'_, 'm>, beta: Coefficient, c: Block<'m>) {
    let accesses = [graph.whole(c).update()];
    graph.submit(Task::on_host(accesses, move |cpu, [c]| {
        cpu.gemm(Coefficient::ZERO, c.part(.., ..0), c.part(..0, ..), beta, c)
    }));
}

/// All of a grid, adding a row and a column in turn to a rectangle in its corner. Each new panel
/// then meets every earlier one of the other operand, which gives the most arithmetic per upload.
fn growing_rectangle(down: usize, across: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..down.max(across)).flat_map(move |edge| {
        let new_row = (0..if edge < down { edge.min(across) } else { 0 }).map(move |j| (edge, j));
        let new_column =
            (0..if edge < across { down.min(edge + 1) } else { 0 }).map(move |i| (i, edge));
        new_row.chain(new_column)
    })
}
