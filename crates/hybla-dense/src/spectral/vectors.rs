//! From the vectors of the condensed matrix back to those of A, in strips of columns.

use std::sync::Arc;

use hybla_runtime::{Cost, Graph, Machine, Steps, Task, Tile};
use hybla_tile::condensed::{Tree, Vectors};
use hybla_tile::{
    Alone, Block, CpuKernels, Interruption, Kernels, Order, Scalar, spans, unblocked,
};

use super::decompose::{Decomposition, Problem, Reduced};
use crate::allocate::short_zeros;
use crate::qr::steps as qr;
use crate::shapes::is_one_task;
use crate::steps::Outcome;
use crate::tuning::{LARGEST_VECTORS_IN_LOOPS, NARROWEST_VECTOR_STRIP, WIDEST_VECTOR_STRIP};
use crate::{Computation, Factors, Form, MatrixRef, Result, Routine};

impl Computation<'_> {
    /// Fills the columns of each side's matrix, from the index `first` on.
    pub(super) fn write_vectors<T: Scalar>(
        &mut self,
        Decomposition { vectors, reduced, .. }: Decomposition,
        first: usize,
        sides: [Option<MatrixRef>; 2],
    ) -> Result {
        let Some(Reduced { problem, band, work, t, sweeps }) = &reduced else { return Ok(()) };
        for (side, (out, vectors)) in sides.into_iter().zip(&vectors).enumerate() {
            let Some(out) = out.filter(|out| !out.is_empty()) else { continue };
            assert!(out.rows() == work.get().rows() && first + out.cols() <= out.rows());
            let (work, t, problem, band) = (work.get(), t[side].get(), *problem, *band);
            let (v, top) = problem.reflectors(work.block, band, side);
            let suits_loops = self.allows_direct_forms() && out.resident.is_none();
            if suits_loops && band == 1 && out.rows() <= LARGEST_VECTORS_IN_LOOPS {
                self.write_in_loops::<T>(vectors, first, [v, t.block], out.block)?;
                continue;
            }
            let reflectors = sweeps.get(side).map(|sweeps| Reflectors {
                work,
                t,
                sweeps: sweeps.get().block,
                place: Place { problem, band, side },
            });
            self.run_blocked(&Strips { vectors, first, reflectors, out })?;
            if reflectors.is_none() && !v.is_empty() {
                let q = Factors::Q { v: v.into(), t: t.part(.., ..v.cols()) };
                self.multiply::<T>(&q, Form::Plain, out.part(top.., ..))?;
            }
        }
        Ok(())
    }

    /// After one stage, whose reflectors act on the last rows.
    fn write_in_loops<T: Scalar>(
        &mut self,
        vectors: &Vectors,
        first: usize,
        [v, tau]: [Block; 2],
        out: Block,
    ) -> Result {
        let (rows, cols) = (out.rows(), out.cols());
        let [height, width] = vectors.tree.workspace_shape(cols);
        let mut entries = short_zeros::<T>((rows + 1) * cols + height * width)?;
        let (x, rest) = entries.split_at_mut(rows * cols);
        let (spare, workspace) = rest.split_at_mut(cols);
        let workspace = Block::of_columns_mut(workspace, [width, height]).t();
        Interruption::catch(|| {
            let kernels: &mut dyn Kernels = &mut CpuKernels::new(&Alone);
            let by_rows = Block::of_columns_mut(x, [cols, rows]).t();
            vectors.tree.write(kernels, numbers_of(vectors), first, by_rows, workspace)?;
            unblocked::reflect_rows(v, tau, &mut x[(rows - v.rows()) * cols..], spare);
            kernels.copy(Block::of_columns(x, [cols, rows]).t(), out)
        })?
        .expect("CPU kernels never fail");
        self.count((rows * rows * cols) as f64 * T::ELEMENT.flops_per_multiply_add());
        Ok(())
    }
}

fn numbers_of(vectors: &Vectors) -> Block<'_> {
    Block::of_columns(&vectors.numbers, [vectors.numbers.len(), 1])
}

/// Those of both stages, for one side.
#[derive(Clone, Copy)]
struct Reflectors<'m> {
    work: MatrixRef<'m>,
    t: MatrixRef<'m>,
    sweeps: Block<'m>,
    place: Place,
}

/// Where the first stage's lie in the reduced matrix.
#[derive(Clone, Copy)]
struct Place {
    problem: Problem,
    band: usize,
    side: usize,
}

impl Place {
    /// X ← Q₁Q₂X.
    fn apply(
        self,
        kernels: &mut dyn Kernels,
        [work, t, sweeps, workspace]: [Block; 4],
        x: Block,
    ) -> Outcome {
        kernels.apply_sweeps(sweeps, x)?;
        let (v, top) = self.problem.reflectors(work, self.band, self.side);
        spans(v.cols(), t.rows()).rev().try_for_each(|cols| {
            let (v, x) = (v.part(cols.start.., cols.clone()), x.part(top + cols.start.., ..));
            qr::reflect(kernels, v, t.part(..cols.len(), cols), x, workspace)
        })
    }
}

struct Strips<'m> {
    vectors: &'m Vectors,
    first: usize,
    reflectors: Option<Reflectors<'m>>,
    out: MatrixRef<'m>,
}

impl Strips<'_> {
    fn multiply_adds_for(&self, cols: usize) -> f64 {
        let both_stages = 2.0 * (self.out.rows() as f64).powi(2) * cols as f64;
        self.vectors.tree.multiply_adds(cols) + self.reflectors.map_or(0.0, |_| both_stages)
    }

    fn width(&self, machine: Machine) -> usize {
        let [rows, cols] = self.out.shape();
        let fitting = || {
            let sweeps = self.reflectors.map_or(0, |it| it.sweeps.bytes());
            let room =
                machine.device_memory.saturating_sub(sweeps + numbers_of(self.vectors).bytes());
            room / (6 * rows * self.out.element().bytes())
        };
        let widest = match machine.forced_tile {
            Some(tile) => return tile.saturating_mul(5).min(cols),
            // A strip goes home while the next is computed.
            None if machine.devices > 0 => {
                (cols / 4).max(2 * NARROWEST_VECTOR_STRIP).min(fitting())
            }
            // Its three copies add up to no more than the matrix.
            None => rows / 3,
        };
        let strips = cols.div_ceil(widest.clamp(NARROWEST_VECTOR_STRIP, WIDEST_VECTOR_STRIP));
        cols.div_ceil(strips).next_multiple_of(128).min(cols)
    }
}

impl<'m> Routine<'m> for Strips<'m> {
    fn name(&self) -> &'static str {
        "vectors"
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        let reflectors = self.reflectors.map(|it| [it.work, it.t, it.sweeps.into()]);
        std::iter::once(self.out).chain(reflectors.into_iter().flatten())
    }

    fn multiply_adds(&self) -> f64 {
        self.multiply_adds_for(self.out.cols())
    }

    fn reads_output(&self) -> bool {
        false
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let (out, tree, machine) = (self.out.block, &self.vectors.tree, graph.machine());
        let width = self.width(machine);
        let mut by_rows = |shape| graph.workspace_in(out.element(), shape, Order::RowMajor);
        // A device pads any other length of row, and the tree needs them to follow each other.
        let [height, pitch] = tree.workspace_shape(width);
        let spare = by_rows([height, pitch.next_multiple_of(32)]);
        let x = by_rows([out.rows(), width]);
        let mut shared =
            vec![x.overwrite(), spare.overwrite(), graph.whole(numbers_of(self.vectors)).read()];
        if let Some(Reflectors { work, t, sweeps, .. }) = self.reflectors {
            if work.resident.is_some() {
                graph.forgo_recovery();
            }
            shared.extend([work.block, t.block, sweeps].map(|block| graph.whole(block).read()));
            shared.push(graph.workspace(&t, qr::workspace_shape(t.rows(), width)).overwrite());
        }
        let each = if is_one_task(machine) { out.cols() } else { width };
        for cols in spans(out.cols(), each) {
            let tile: Tile = graph.whole(out.part(.., cols.clone()));
            let (tree, first): (Arc<Tree>, _) = (Arc::clone(tree), self.first + cols.start);
            let place = self.reflectors.map(|it| it.place);
            let cost = Cost::panel(self.multiply_adds_for(cols.len()), Steps::Plain(0));
            let accesses = [&[tile.overwrite()], &shared[..]].concat();
            let task = Task::with_slice(cost, &accesses, move |kernels, blocks| {
                let (&[out, x, spare, numbers], rest) = blocks.split_first_chunk().expect("named");
                for cols in spans(out.cols(), width) {
                    let x = x.part(.., ..cols.len());
                    tree.write(kernels, numbers, first + cols.start, x, spare)?;
                    if let Some((place, &reflectors)) = place.zip(rest.first_chunk()) {
                        place.apply(kernels, reflectors, x)?;
                    }
                    kernels.copy(x, out.part(.., cols))?;
                }
                Ok(())
            });
            graph.submit(task.named("strip"));
        }
    }
}
