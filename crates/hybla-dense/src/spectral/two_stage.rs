//! The reduction by way of a band, as tasks.
//!
//! Every panel needs all that is left of the matrix, so that is one tile, and each block of panels
//! is one task. The band then goes home, and while the cores chase its bulges, the panels' reflectors
//! are joined into wider blocks where they lie.

use hybla_runtime::{Access, Cost, Graph, Intent, Steps, Task, Tile};
use hybla_tile::{Block, Coefficient, Kernels, Order, Scalar, Sweeps, reduction, spans};
use smallvec::SmallVec;

use super::decompose::{Problem, Reduced, Work};
use super::panels::Panels;
use crate::qr::steps as qr;
use crate::shapes::is_one_task;
use crate::tuning::{SMALLEST_IN_TWO_STAGES, largest_in_one_stage, reduced_block_width};
use crate::{Computation, MatrixRef, OwnedMatrix, Result, Routine};

/// How a matrix is to be reduced in two stages.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    panels: Panels,
    wants_vectors: bool,
    /// Whether the reflectors should stay on a device.
    is_resident: bool,
}

impl Computation<'_> {
    /// `None` if one stage is faster.
    #[inline]
    pub(super) fn plan_two_stages(
        &mut self,
        problem: Problem,
        a: MatrixRef,
        wants_vectors: bool,
    ) -> Result<Option<Plan>> {
        let (order, settings) = (a.rows(), self.required_engine().settings());
        let band = 1 << settings.tile.unwrap_or(usize::MAX).clamp(2, Sweeps::WIDEST_BAND).ilog2();
        if order <= band || order < SMALLEST_IN_TWO_STAGES && !settings.is_forced() {
            return Ok(None);
        }
        let panels = Panels { problem, order, band, width: band };
        let plan = Plan { panels, wants_vectors, is_resident: false };
        let (empty, scale) = (a.block.part(..0, ..0), 1.0);
        let unstarted = TwoStages {
            plan,
            a,
            scale,
            work: a,
            t: &[],
            sweeps: &[],
            band: empty,
            condensed: empty,
        };
        let machine = self.machine_for(&unstarted)?;
        let largest =
            largest_in_one_stage(a.element(), problem.sides(), machine.threads, wants_vectors);
        if is_one_task(machine) && order <= largest {
            return Ok(None);
        }
        let is_resident = machine.devices > 0;
        let width = match machine.forced_tile {
            Some(_) => 3 * band,
            None => reduced_block_width(order, is_resident),
        };
        Ok(Some(Plan { panels: Panels { width, ..panels }, is_resident, ..plan }))
    }

    pub(super) fn reduce_in_two_stages<T: Scalar>(
        &mut self,
        plan: Plan,
        a: MatrixRef,
        scale: f64,
        condensed: Block,
    ) -> Result<Reduced> {
        let Panels { problem, order, band, width } = plan.panels;
        let allocate = |shape, layout| match plan.is_resident {
            true => self.zeros::<T>(shape, layout),
            false => OwnedMatrix::on_host::<T>(shape, layout),
        };
        let mut work = Work::new::<T>(order, allocate)?;
        let (mut t, mut sweeps) = (SmallVec::<[OwnedMatrix; 2]>::new(), SmallVec::new());
        for &layout in &[Order::ColumnMajor, Order::RowMajor][..problem.sides()] {
            t.push(allocate([width, order], layout)?);
            if plan.wants_vectors {
                let shape = Sweeps::new(T::ELEMENT, order, band).shape();
                sweeps.push(OwnedMatrix::on_host::<T>(shape, Order::ColumnMajor)?);
            }
        }
        let mut stored_band = OwnedMatrix::on_host::<T>([band + 1, order], Order::ColumnMajor)?;
        self.run_blocked(&TwoStages {
            plan,
            a,
            scale,
            work: work.get_mut(),
            t: &Vec::from_iter(t.iter_mut().map(OwnedMatrix::get_mut)),
            sweeps: &Vec::from_iter(
                sweeps.iter_mut().map(|it: &mut OwnedMatrix| it.get_mut().block),
            ),
            band: stored_band.get_mut().block,
            condensed,
        })?;
        Ok(Reduced { problem, band, work, t, sweeps })
    }
}

struct TwoStages<'c, 'm> {
    plan: Plan,
    /// It is multiplied by `scale` on its way into `work`.
    a: MatrixRef<'m>,
    scale: f64,
    work: MatrixRef<'m>,
    t: &'c [MatrixRef<'m>],
    sweeps: &'c [Block<'m>],
    band: Block<'m>,
    condensed: Block<'m>,
}

impl<'m> Routine<'m> for TwoStages<'_, 'm> {
    fn name(&self) -> &'static str {
        match self.plan.panels.problem {
            Problem::Eigen => "tridiagonal",
            Problem::Svd => "bidiagonal",
        }
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        [self.work, self.a].into_iter().chain(self.t.iter().copied())
    }

    fn multiply_adds(&self) -> f64 {
        self.plan.panels.problem.multiply_adds(self.plan.panels.order)
    }

    fn steps(&self) -> Steps {
        Steps::Searched(self.plan.panels.problem.sides() * self.plan.panels.order)
    }

    fn reads_output(&self) -> bool {
        false
    }

    fn writing(&self) -> Intent {
        Intent::Write
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        // The driver starts again instead, so that only the band has to come home.
        graph.forgo_recovery();
        let (work, band) = (graph.whole(self.work.block), graph.whole(self.band));
        let t: Vec<Tile> = self.t.iter().map(|t| graph.whole(t.block)).collect();
        let sweeps: Vec<Tile> = self.sweeps.iter().map(|&it| graph.whole(it)).collect();
        let mut reduction = self.reduction_to_band(graph, work, &t, band).into_iter();
        graph.submit(reduction.next().expect("there is a block"));
        for &storage in &sweeps {
            // A page fault would hold up all the threads of the chase, so they are taken meanwhile.
            let clear = |kernels: &mut dyn Kernels, [it]: [Block; 1]| kernels.scale(0.0.into(), it);
            let task = Task::new(Cost::memory_bound(), [storage.overwrite()], clear);
            graph.submit(task.on_host_if(true).named("clear"));
        }
        reduction.for_each(|task| graph.submit(task));
        self.chase(graph, band, &sweeps);
        for (side, &t) in t.iter().enumerate().filter(|_| self.plan.wants_vectors) {
            self.join_panels(graph, work, side, t);
        }
    }
}

impl<'m> TwoStages<'_, 'm> {
    fn reduction_to_band(
        &self,
        graph: &mut Graph<'_, 'm>,
        work: Tile,
        t: &[Tile],
        band: Tile,
    ) -> Vec<Task> {
        let (panels, scale) = (self.plan.panels, Coefficient::from(self.scale));
        let workspace = graph.workspace(&self.work, panels.workspace_shape());
        let blocks: Vec<_> = panels.blocks().collect();
        let each = if is_one_task(graph.machine()) { blocks.len() } else { 1 };
        let task = |indices: std::ops::Range<usize>| {
            let (is_first, is_last) = (indices.start == 0, indices.end == blocks.len());
            let (own, sides) = (blocks[indices].to_vec(), t.len());
            let written = |tile: &Tile| if is_first { tile.overwrite() } else { tile.update() };
            let mut accesses: Vec<Access> = vec![written(&work), workspace.overwrite()];
            accesses.extend(t.iter().map(written));
            accesses.extend(is_first.then(|| graph.whole(self.a.block).read()));
            accesses.extend(is_last.then(|| band.overwrite()));

            let cols = own[0].start..own[own.len() - 1].end;
            let left = |col: usize| panels.problem.multiply_adds(panels.order - col);
            let cost =
                Cost::panel(left(cols.start) - left(cols.end), Steps::Searched(sides * cols.len()));
            let task = Task::with_slice(cost, &accesses, move |kernels, blocks| {
                let (a, workspace, t) = (blocks[0], blocks[1], &blocks[2..2 + sides]);
                if is_first {
                    kernels.combine(scale, blocks[2 + sides], Coefficient::ZERO, a)?;
                    t.iter().try_for_each(|&t| kernels.scale(Coefficient::ZERO, t))?;
                }
                for cols in &own {
                    panels.reduce_block(kernels, cols.clone(), a, t, workspace)?;
                }
                let band = blocks.last().filter(|_| is_last);
                band.map_or(Ok(()), |&band| panels.copy_band(kernels, a, band))
            });
            task.named("band")
        };
        spans(blocks.len(), each).map(task).collect()
    }

    fn chase(&self, graph: &mut Graph<'_, 'm>, band: Tile, sweeps: &[Tile]) {
        let Panels { problem, order, band: width, .. } = self.plan.panels;
        let mut accesses = vec![band.read(), graph.whole(self.condensed).overwrite()];
        accesses.extend(sweeps.iter().map(|storage| storage.update()));
        let multiply_adds = (3 * problem.sides() * width) as f64 * (order as f64).powi(2);
        let cost = Cost::panel(multiply_adds, Steps::Plain(order));
        let task = Task::with_slice(cost, &accesses, move |kernels, blocks| {
            let (team, band, condensed) =
                (kernels.team().expect("on the host"), blocks[0], blocks[1]);
            let storages = [2, 3].map(|at| blocks.get(at).copied().unwrap_or(band.part(..0, ..0)));
            match problem {
                Problem::Eigen => {
                    reduction::chase_to_tridiagonal(team, band, storages[0], condensed)
                }
                Problem::Svd => reduction::chase_to_bidiagonal(team, band, storages, condensed),
            }
            Ok(())
        });
        graph.submit(task.on_host_if(true).named("chase"));
    }

    /// Completes each block's T from those of its panels.
    fn join_panels(&self, graph: &mut Graph<'_, 'm>, work: Tile, side: usize, t: Tile) {
        let Panels { problem, order, band, width } = self.plan.panels;
        let workspace = graph.workspace(&self.t[side], [width; 2]);
        let multiply_adds = width as f64 * (order as f64).powi(2) / 4.0;
        let cost = Cost::panel(multiply_adds, Steps::Plain(order));
        let accesses = [work.read(), t.update(), workspace.overwrite()];
        let task = Task::new(cost, accesses, move |kernels, [work, t, workspace]| {
            let v = problem.reflectors(work, band, side).0;
            spans(v.cols(), width).try_for_each(|cols| {
                let (v, t) = (v.part(cols.start.., cols.clone()), t.part(..cols.len(), cols));
                qr::join_panels(kernels, v, t, band, workspace)
            })
        });
        graph.submit(task.named("join"));
    }
}
