//! Products on tiles of C, each of which takes its terms one after another.

use hybla_runtime::{Access, Cost, Graph, Task, Tile, Tiling};
use hybla_tile::{Block, Coefficient, Structure};

use crate::elementwise::scale;
use crate::shapes::{Depth, ProductPlan};
use crate::structured::{
    fill_upper_triangle, is_lower, mirror_image, multiply_by_symmetric, multiply_into,
    workspace_shape,
};

/// Multiplies row panels of A by column panels of B.
pub(super) fn gemm<'m>(
    graph: &mut Graph<'_, 'm>,
    alpha: Coefficient,
    a: Block<'m>,
    b: Block<'m>,
    beta: Coefficient,
    c: Block<'m>,
) {
    if c.is_empty() || a.is_empty() || alpha == Coefficient::ZERO {
        return scale(graph, beta, c);
    }
    let plan = ProductPlan::new(graph, &[a, b], c, Depth::Long(a.cols()));
    let a = graph.tile(a, [plan.m, plan.k]);
    let b = graph.tile(b, [plan.k, plan.n]);
    let c = graph.tile(c, [plan.m, plan.n]);
    plan.for_each_step(|i, j, l| {
        let (beta, output) = accumulate(beta, l == 0, c.at(i, j));
        let cost = Cost::parallel(entries(&c, i, j) * a.cols(l).len() as f64);
        graph.submit(Task::new(
            cost,
            [a.at(i, l).read(), b.at(l, j).read(), output],
            move |kernels, [a, b, c]| kernels.gemm(alpha, a, b, beta, c),
        ));
    });
}

/// As [`gemm`], for a symmetric or Hermitian A. Each stored tile serves for its mirror image too.
pub(super) fn symm<'m>(
    graph: &mut Graph<'_, 'm>,
    alpha: Coefficient,
    a: Block<'m>,
    b: Block<'m>,
    beta: Coefficient,
    c: Block<'m>,
) {
    if c.is_empty() || alpha == Coefficient::ZERO {
        return scale(graph, beta, c);
    }
    let matrix = if is_lower(&a) { a } else { mirror_image(a, a.structure()) };
    let (plan, structure) =
        (ProductPlan::new(graph, &[matrix, b], c, Depth::Square), matrix.structure());
    let workspaces: Vec<Tile> = (0..c.cols().div_ceil(plan.n))
        .map(|_| graph.workspace(&c, workspace_shape(plan.m, 0)))
        .collect();
    let a = graph.tile(matrix, [plan.m, plan.m]);
    let b = graph.tile(b, [plan.m, plan.n]);
    let c = graph.tile(c, [plan.m, plan.n]);
    plan.for_each_step(|i, j, l| {
        let (beta, output) = accumulate(beta, l == 0, c.at(i, j));
        let cost = Cost::parallel(entries(&c, i, j) * a.cols(l).len() as f64);
        let (a, b) = (a.at(i.max(l), i.min(l)).read(), b.at(l, j).read());
        graph.submit(if i == l {
            Task::new(
                cost,
                [a, b, output, workspaces[j].overwrite()],
                move |kernels, [a, b, c, workspace]| {
                    multiply_by_symmetric(kernels, alpha, a, b, beta, c, workspace)
                },
            )
        } else {
            Task::new(cost, [a, b, output], move |kernels, [a, b, c]| {
                kernels.gemm(alpha, if i > l { a } else { mirror_image(a, structure) }, b, beta, c)
            })
        });
    });
}

pub(super) fn rank_update<'m>(
    graph: &mut Graph<'_, 'm>,
    alpha: Coefficient,
    a: Block<'m>,
    b: Option<Block<'m>>,
    beta: Coefficient,
    c: Block<'m>,
) {
    let is_hermitian = matches!(c.structure(), Structure::Hermitian(_));
    if c.is_empty() || a.is_empty() || alpha == Coefficient::ZERO {
        return scale(graph, beta, c);
    }
    if !is_lower(&c) && is_hermitian {
        return rank_update(graph, alpha.conj(), a.conj(), b.map(Block::conj), beta, c.t());
    }
    let lower = if is_lower(&c) { c } else { c.t() };
    let inputs: Vec<Block> = [Some(a), b].into_iter().flatten().collect();
    let (plan, structure) =
        (ProductPlan::new(graph, &inputs, lower, Depth::Long(a.cols())), lower.structure());
    let c = graph.tile(lower, [plan.m, plan.m]);
    let workspaces: Vec<Tile> = (0..c.down())
        .map(|i| graph.workspace(&lower, workspace_shape(c.rows(i).len(), 0)))
        .collect();
    let terms = match (graph.tile(a, [plan.m, plan.k]), b.map(|b| graph.tile(b, [plan.m, plan.k])))
    {
        (a, None) => vec![(alpha, a, a)],
        (a, Some(b)) => {
            vec![(alpha, a, b), (if is_hermitian { alpha.conj() } else { alpha }, b, a)]
        }
    };
    plan.for_each_step(|i, j, l| {
        for (term, &(alpha, left, right)) in terms.iter().enumerate().filter(|_| i >= j) {
            let (beta, output) = accumulate(beta, l == 0 && term == 0, c.at(i, j));
            let multiply_adds = entries(&c, i, j) * left.cols(l).len() as f64;
            let (left, right) = (left.at(i, l).read(), right.at(j, l).read());
            graph.submit(if i == j {
                Task::new(
                    Cost::parallel(multiply_adds / 2.0),
                    [left, right, output, workspaces[i].overwrite()],
                    move |kernels, [a, b, c, workspace]| {
                        multiply_into(
                            kernels,
                            alpha,
                            a,
                            mirror_image(b, structure),
                            beta,
                            c,
                            workspace,
                        )
                    },
                )
            } else {
                Task::new(
                    Cost::parallel(multiply_adds),
                    [left, right, output],
                    move |kernels, [a, b, c]| {
                        kernels.gemm(alpha, a, mirror_image(b, structure), beta, c)
                    },
                )
            });
        }
    });
}

/// All of AA′, for a C that is marked with its lower triangle. Each finished tile is mirrored.
pub(super) fn gram<'m>(graph: &mut Graph<'_, 'm>, a: Block<'m>, c: Block<'m>) {
    const ONE: Coefficient = Coefficient::ONE;
    let (plan, structure) =
        (ProductPlan::new(graph, &[a], c, Depth::Long(a.cols())), c.structure());
    // The cores mirror an ordinary C, which halves its download.
    let on_host = !graph.is_mirrored(&c);
    let tiles = graph.tile(c.with(Structure::General), [plan.m, plan.m]);
    let workspaces: Vec<Tile> = (0..tiles.down())
        .map(|i| graph.workspace(&c, workspace_shape(tiles.rows(i).len(), 0)))
        .collect();
    let a = graph.tile(a, [plan.m, plan.k]);
    plan.for_each_step(|i, j, l| {
        let (beta, output) = accumulate(Coefficient::ZERO, l == 0, tiles.at(i, j));
        let multiply_adds = entries(&tiles, i, j) * a.cols(l).len() as f64;
        let (panel, is_last) = (a.at(i, l).read(), l + 1 == a.across());
        if i == j {
            let (cost, workspace) =
                (Cost::parallel(multiply_adds / 2.0), workspaces[i].overwrite());
            graph.submit(Task::new(
                cost,
                [panel, output, workspace],
                move |kernels, [a, c, spare]| {
                    let c = c.with(structure);
                    multiply_into(kernels, ONE, a, mirror_image(a, structure), beta, c, spare)?;
                    if is_last { fill_upper_triangle(kernels, c) } else { Ok(()) }
                },
            ));
        } else if i > j {
            let accesses = [panel, a.at(j, l).read(), output];
            graph.submit(Task::new(
                Cost::parallel(multiply_adds),
                accesses,
                move |kernels, [a, b, c]| kernels.gemm(ONE, a, mirror_image(b, structure), beta, c),
            ));
        }
    });
    for (i, j) in (0..tiles.down()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let accesses = [tiles.at(i, j).read(), tiles.at(j, i).overwrite()];
        let task = Task::new(Cost::memory_bound(), accesses, move |kernels, [below, above]| {
            kernels.copy(mirror_image(below, structure), above)
        });
        graph.submit(task.on_host_if(on_host));
    }
}

/// The β and the access of a task that adds one term to a tile of C.
fn accumulate(beta: Coefficient, is_first: bool, c: Tile) -> (Coefficient, Access) {
    let beta = if is_first { beta } else { Coefficient::ONE };
    (beta, if beta == Coefficient::ZERO { c.overwrite() } else { c.update() })
}

fn entries(c: &Tiling, i: usize, j: usize) -> f64 {
    c.rows(i).len() as f64 * c.cols(j).len() as f64
}
