//! Q itself, from its reflectors. A column of the identity is left alone by all later ones.

use std::ops::Range;

use hybla_runtime::{Cost, Graph, Task, Tile};
use hybla_tile::{Block, Coefficient, Kernels, Scalar, spans, unblocked};

use super::{steps, taus};
use crate::left_looking::last_rows;
use crate::shapes::{BlockColumns, is_one_task};
use crate::structured::set_to_identity;
use crate::sweep::{first_task, groups, steps_of};
use crate::tuning::LONGEST_IN_LOOPS;
use crate::{Computation, Factors, MatrixRef, Outcome, Result, Routine, Subject};

impl Computation<'_> {
    /// Overwrites the matrix with as many of Q's first columns as it has, as `orgqr`. It must not
    /// be wide, nor have fewer columns than `t`. The reflectors and `t` are those of
    /// [`Factors::Q`], and an original may have any number of columns beyond its reflectors.
    #[inline(always)]
    pub fn form_q<'m, T: Scalar>(&mut self, mut a: Subject<'m>, t: MatrixRef<'m>) -> Result {
        a.original = a.original.map(|v| v.part(.., ..t.cols()));
        let (q, mut t, grouped) = (a.matrix, t, &mut None);
        if self.allows_direct_forms() && suits_loops(q, t) {
            a.original.take().map_or(Ok(()), |v| self.copy(v, q.part(.., ..t.cols())))?;
        } else if t.rows() == 1 && t.cols() > 1 {
            let v = a.original.unwrap_or(q).read_only();
            t = Block::of(grouped.insert(self.group_reflectors::<T>(v, &t, q)?)).into();
        }
        self.run::<T>(&ExplicitQ { a, t })
    }
}

#[inline(always)]
fn suits_loops(q: MatrixRef, t: MatrixRef) -> bool {
    let is_on_host = q.resident.is_none() && t.resident.is_none();
    is_on_host && t.rows() == 1 && q.row_stride() == 1 && q.rows() <= LONGEST_IN_LOOPS
}

/// For `count` reflectors in a Q of this shape.
fn multiply_adds([rows, cols]: [usize; 2], count: usize) -> f64 {
    let [m, n, k] = [rows, cols, count].map(|len| len as f64);
    k * (2.0 * m * n - (m + n) * k + 2.0 / 3.0 * k * k)
}

struct ExplicitQ<'m> {
    a: Subject<'m>,
    t: MatrixRef<'m>,
}

impl<'m> Routine<'m> for ExplicitQ<'m> {
    fn name(&self) -> &'static str {
        "form_q"
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        self.a.operands().chain([self.t.read_only()])
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        multiply_adds(self.a.matrix.shape(), self.t.cols())
    }

    fn reads_output(&self) -> bool {
        self.a.original.is_none()
    }

    #[inline(always)]
    fn in_loops<T: Scalar>(&self, _: &mut Computation) -> Option<Result> {
        suits_loops(self.a.matrix, self.t).then(|| {
            // SAFETY: T shares no entry with Q, and nothing writes it meanwhile.
            unblocked::form_q(self.a.matrix.block, unsafe { &*taus::<T>(&self.t) });
            Ok(())
        })
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        if !self.a.matrix.is_empty() {
            let v = self.a.original.map(|v| v.block);
            tiled(graph, self.a.matrix.block, v, self.t.block);
        }
    }
}

/// The sweep runs from the last block column to the first.
fn tiled<'m>(graph: &mut Graph<'_, 'm>, q: Block<'m>, original: Option<Block<'m>>, t: Block<'m>) {
    let (machine, order) = (graph.machine(), t.rows().min(t.cols()).max(1));
    let width = match is_one_task(machine) {
        true => q.cols(),
        false => (BlockColumns::to_apply(machine, q).width / order).max(1) * order,
    };
    let spans: Vec<_> = spans(q.cols(), width).rev().collect();
    let columns: Vec<Tile> =
        spans.iter().map(|cols| graph.whole(q.part(.., cols.clone()))).collect();
    let panel = |(cols, &column): (&Range<usize>, &Tile)| {
        let own = cols.start..cols.end.min(t.cols());
        (!own.is_empty()).then(|| {
            let v = original.map_or(column, |v| graph.whole(v.part(own.start.., own.clone())));
            (own.len(), v, graph.whole(t.part(..order.min(own.len()), own)))
        })
    };
    let panels: Vec<_> = spans.iter().zip(&columns).map(panel).collect();
    let shape = steps::workspace_shape(order, width.min(q.cols()));
    let workspaces: Vec<Tile> = spans.iter().map(|_| graph.workspace(&q, shape)).collect();

    let groups = groups(graph, q, width, original.unwrap_or(q));
    for (k, j) in groups.into_iter().flat_map(|group| steps_of(group, spans.len())) {
        let (top, cols, column) = (spans[k].start, spans[j].len(), columns[j]);
        let (rows, workspace) = (q.rows() - top, workspaces[j].overwrite());
        let task = match panels[k] {
            None if k == j => {
                Task::new(Cost::memory_bound(), [column.overwrite()], move |kernels, [q]| {
                    unit_vectors(kernels, q, top)
                })
            }
            None => continue,
            Some((count, v, t)) if k == j => {
                let spare = graph.workspace(&q, [rows, order]).overwrite();
                let cost = Cost::parallel(multiply_adds([rows, cols], count));
                let (original, others) = (original.map(|_| v), [t.read(), workspace, spare]);
                first_task(cost, column, original, &others, move |kernels, q, others| {
                    form(kernels, q, top, others[0], [others[1], others[2]])
                })
            }
            Some((count, v, t)) => {
                let cost = Cost::parallel((2 * rows - count) as f64 * count as f64 * cols as f64);
                let accesses = [column.update(), v.read(), t.read(), workspace];
                Task::new(cost, accesses, move |kernels, [q, v, t, workspace]| {
                    blocks(last_rows(v, rows), t).try_for_each(|(_, v, t)| {
                        steps::reflect(kernels, v, t, last_rows(q, v.rows()), workspace)
                    })
                })
            }
        };
        graph.submit(task);
    }
}

/// The columns, V and T of each block reflector, from the last to the first.
fn blocks<'b>(
    v: Block<'b>,
    t: Block<'b>,
) -> impl Iterator<Item = (Range<usize>, Block<'b>, Block<'b>)> {
    spans(t.cols(), t.rows()).rev().map(move |cols| {
        (cols.clone(), v.part(cols.start.., cols.clone()), t.part(..cols.len(), cols))
    })
}

/// Overwrites a block column, whose diagonal starts in row `top`, with the Q of its own reflectors.
fn form(
    kernels: &mut dyn Kernels,
    q: Block,
    top: usize,
    t: Block,
    [workspace, spare]: [Block; 2],
) -> Outcome {
    unit_vectors(kernels, q.part(.., t.cols()..), top + t.cols())?;
    for (cols, v, t) in blocks(q.part(top.., ..), t) {
        let (first, width) = (top + cols.start, cols.len());
        steps::reflect(kernels, v, t, q.part(first.., cols.end..), workspace)?;

        // On the block's own columns E of the identity, VᴴE is just the adjoint of V's top square.
        let (copy, weights) = (spare.part(..v.rows(), ..width), workspace.part(..width, ..width));
        kernels.copy(v.with(Factors::UNIT_LOWER), copy)?;
        kernels.gemm(
            Coefficient::ONE,
            t,
            copy.part(..width, ..).h(),
            Coefficient::ZERO,
            weights,
        )?;
        unit_vectors(kernels, q.part(.., cols), first)?;
        kernels.subtract_product(copy, weights, v)?;
    }
    Ok(())
}

/// Writes the identity's columns from `first` on.
fn unit_vectors(kernels: &mut dyn Kernels, a: Block, first: usize) -> Outcome {
    let (above, rest) = a.split_rows(first);
    kernels.scale(Coefficient::ZERO, above)?;
    set_to_identity(kernels, rest)
}
