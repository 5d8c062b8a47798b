//! Inverses by block columns, each of which needs only the factor's columns from its own on.

use std::ops::Range;

use hybla_runtime::{Cost, Graph, Task, Tile};
use hybla_tile::{Block, Coefficient, Structure, spans};

use super::steps::{self, LOWER, UNIT_UPPER};
use crate::Subject;
use crate::left_looking::last_rows;
use crate::shapes::{BlockColumns, is_one_task};
use crate::structured::{self, solve_step};
use crate::sweep::{first_task, groups, steps_of};

pub(super) fn invert_triangle<'m>(graph: &mut Graph<'_, 'm>, l: Subject<'m>) {
    let columns = Columns::of_triangle(graph, l, |cols| cols.start);
    for group in columns.groups.clone() {
        columns.solve_forward(graph, group);
    }
}

pub(super) fn gram<'m>(graph: &mut Graph<'_, 'm>, l: Subject<'m>) {
    let first_row: fn(&Range<usize>) -> usize =
        if l.original.is_some() { |_| 0 } else { |cols| cols.start };
    let columns = Columns::of_triangle(graph, l, first_row);
    for group in columns.groups.clone() {
        columns.multiply_by_adjoint(graph, group.clone());
        if l.original.is_some() {
            group.for_each(|j| columns.mirror_into(graph, j));
        }
    }
}

/// In the transposed factors, Uᵀ is the lower triangle and Lᵀ the upper one.
pub(super) fn invert_lu<'m>(graph: &mut Graph<'_, 'm>, a: Subject<'m>, backward: Block<'m>) {
    let (x, factors) = (a.matrix.block, a.original.expect("only loops work in place").block);
    let width = BlockColumns::to_invert(graph.machine(), x).width;
    let columns = Columns::new(graph, x, Some(factors.with(LOWER)), width, |_| 0);
    let upper = |cols: &Range<usize>| factors.with(UNIT_UPPER).part(..cols.end, cols.clone());
    let uppers: Vec<Tile> = columns.spans.iter().map(|cols| graph.whole(upper(cols))).collect();
    let backward = graph.whole(backward);
    for group in groups(graph, x, width, factors) {
        columns.solve_forward(graph, group.clone());
        for (k, cols) in columns.spans.iter().enumerate().rev() {
            for j in group.clone() {
                let area = (cols.start + cols.end) as f64 / 2.0 * cols.len() as f64;
                let cost = Cost::parallel(area * columns.spans[j].len() as f64);
                let accesses = [columns.results[j].update(), uppers[k].read(), backward.read()];
                graph.submit(Task::new(cost, accesses, move |kernels, [x, upper, backward]| {
                    solve_step(kernels, upper, x.part(..upper.rows(), ..))?;
                    if k == 0 { kernels.swap_rows(x, backward) } else { Ok(()) }
                }));
            }
        }
    }
}

/// The block columns of a result, and the trapezoids of the lower triangle that it is made from.
struct Columns<'m> {
    x: Block<'m>,
    structure: Structure,
    spans: Vec<Range<usize>>,
    results: Vec<Tile>,
    /// In place, these are the results' own tiles.
    factor: Vec<Tile>,
    groups: Vec<Range<usize>>,
}

impl<'m> Columns<'m> {
    fn of_triangle(
        graph: &mut Graph<'_, 'm>,
        l: Subject<'m>,
        first_row: fn(&Range<usize>) -> usize,
    ) -> Self {
        // Of a Cholesky factor, a device has only the trapezoids that it was computed in.
        let (x, machine) = (l.matrix.block, graph.machine());
        let width =
            if is_one_task(machine) { x.cols() } else { BlockColumns::to_factor(machine, x).width };
        Self::new(graph, x, l.original.map(|l| l.block), width, first_row)
    }

    fn new(
        graph: &mut Graph<'_, 'm>,
        x: Block<'m>,
        original: Option<Block<'m>>,
        width: usize,
        first_row: fn(&Range<usize>) -> usize,
    ) -> Self {
        let (spans, l): (Vec<_>, _) = (spans(x.cols(), width).collect(), original.unwrap_or(x));
        let mut cut = |a: Block<'m>, first_row: fn(&Range<usize>) -> usize| -> Vec<Tile> {
            spans.iter().map(|cols| graph.whole(a.part(first_row(cols).., cols.clone()))).collect()
        };
        let factor = cut(l, |cols| cols.start);
        let results = match original {
            Some(_) => cut(x.with(Structure::General), first_row),
            None => factor.clone(),
        };
        let groups = groups(graph, x, width, l);
        Self { x, structure: l.structure(), spans, results, factor, groups }
    }

    /// Makes these columns those of L⁻¹.
    fn solve_forward(&self, graph: &mut Graph<'_, 'm>, group: Range<usize>) {
        for (k, j) in steps_of(group, self.spans.len()) {
            let (rows, structure) = (self.rows_from(k), self.structure);
            let (column, cost) = (self.results[j], self.cost(k, j));
            let task = if k == j {
                let shape = structured::workspace_shape(self.spans[k].len(), rows);
                let workspace = graph.workspace(&self.x.t(), shape).overwrite();
                first_task(
                    cost,
                    column,
                    self.original(j),
                    &[workspace],
                    move |kernels, x, others| {
                        let (above, own) = x.with(Structure::General).split_rows(x.rows() - rows);
                        kernels.scale(Coefficient::ZERO, above)?;
                        steps::invert(kernels, own.with(structure), others[0])
                    },
                )
            } else {
                Task::new(cost, [column.update(), self.factor[k].read()], move |kernels, [x, l]| {
                    solve_step(kernels, l, last_rows(x, rows))
                })
            };
            graph.submit(task);
        }
    }

    /// Makes these columns those of LᴴL.
    fn multiply_by_adjoint(&self, graph: &mut Graph<'_, 'm>, group: Range<usize>) {
        let shape = steps::gram_workspace_shape(self.spans[0].len());
        let workspaces: Vec<_> = group.clone().map(|_| graph.workspace(&self.x, shape)).collect();
        for (k, j) in steps_of(group.clone(), self.spans.len()) {
            let (rows, workspace) = (self.rows_from(k), workspaces[j - group.start].overwrite());
            let (column, cost, original) = (self.results[j], self.cost(k, j), self.original(j));
            graph.submit(if k == j {
                first_task(cost, column, original, &[workspace], move |kernels, x, others| {
                    let x = last_rows(x, rows);
                    steps::gram(kernels, x.with(LOWER), others[0])?;
                    original.map_or(Ok(()), |_| steps::mirror(kernels, x.part(..x.cols(), ..)))
                })
            } else {
                let accesses = [column.update(), self.factor[k].read(), workspace];
                Task::new(cost, accesses, move |kernels, [x, l, workspace]| {
                    steps::multiply_by_adjoint(kernels, l, last_rows(x, rows), workspace)
                })
            });
        }
    }

    /// Fills the rows above a finished column's square, from the earlier columns. A device does that
    /// far sooner than the cores could.
    fn mirror_into(&self, graph: &mut Graph<'_, 'm>, j: usize) {
        let Range { start, end } = self.spans[j];
        for (&earlier, rows) in self.results[..j].iter().zip(&self.spans) {
            let (top, accesses) = (rows.start, [self.results[j].update(), earlier.read()]);
            let task =
                Task::new(Cost::memory_bound(), accesses, move |kernels, [column, earlier]| {
                    kernels.copy(
                        earlier.part(start..end, ..).h(),
                        column.part(top..top + earlier.cols(), ..),
                    )
                });
            graph.submit(task.named("mirror"));
        }
    }

    fn original(&self, j: usize) -> Option<Tile> {
        Some(self.factor[j]).filter(|&tile| tile != self.results[j])
    }

    fn rows_from(&self, k: usize) -> usize {
        self.x.rows() - self.spans[k].start
    }

    /// That of using the factor's column `k` on the result's column `j`.
    fn cost(&self, k: usize, j: usize) -> Cost {
        let [rows, width, cols] =
            [self.rows_from(k), self.spans[k].len(), self.spans[j].len()].map(|len| len as f64);
        let depth = if k == j { rows / 2.0 - width / 3.0 } else { rows - width / 2.0 };
        Cost::parallel(depth * width * cols)
    }
}
