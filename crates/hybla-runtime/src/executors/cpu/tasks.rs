//! Runs task bodies on host memory, on a worker or on the calling thread.

use std::sync::Arc;

use hybla_tile::{Alone, Block, CpuKernels, Interruption, Kernels, OwnedBlock, Team};
use smallvec::SmallVec;

use super::pool::{Band, Pool, Queues, Worker};
use crate::graph::{Body, Executor, ExternalTask, Operation, Platform, Task, Work};
use crate::observe::{Activity, Category, Tally, Trace, TracedTeam, wall_time};

/// The call's trace, if it has one, and the task's name in it.
type Tracing<'t> = Option<(&'t Trace, &'static str)>;

/// The calling thread, when it runs tasks itself.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'e> {
    pub(crate) platform: &'e dyn Platform,
    /// The workers that share its kernels.
    pub(crate) helpers: Option<&'e Pool>,
    pub(crate) trace: Option<&'e Trace>,
}

impl Caller<'_> {
    pub(crate) fn run(&self, task: &Task, blocks: &[Block], tally: &mut Tally) {
        let helped = self.helpers.map(|pool| pool.queues.team_of_caller());
        let team: &dyn Team = helped.as_ref().map_or(&Alone, |team| team);
        let trace = self.trace.map(|trace| (trace, task.name));
        let run = &mut || run_with_team(&*task.body, blocks, team, trace);
        self.platform.run_on_caller(task, blocks, team.size(), run);
        tally.add_task(task.cost.flops(blocks));
    }
}

impl Executor for Queues {
    fn submit(&self, operation: Arc<Operation>) {
        let Work::External(handler) = &operation.work else {
            let is_urgent = operation.work.task().is_some_and(|task| task.urgent);
            let band = if is_urgent { Band::Urgent } else { Band::Bulk };
            return self.push(band, Box::new(move |worker| run_task(&operation, worker, band)));
        };
        let handler = handler.lock().take();
        match handler.filter(|_| operation.begin()) {
            Some(handler) => {
                let call = Arc::clone(&operation.call);
                handler(ExternalTask { call, finish: Box::new(move || operation.mark_finished()) })
            }
            None => self.skip(operation),
        }
    }
}

impl Queues {
    /// Finishing it on this thread would recurse along a chain of such operations.
    pub(crate) fn skip(&self, operation: Arc<Operation>) {
        self.push(Band::Transfer, Box::new(move |_| operation.mark_finished()));
    }
}

fn run_task(operation: &Operation, worker: &Worker, band: Band) {
    if let (Some(task), true) = (operation.work.task(), operation.begin()) {
        worker.report(Activity(operation.sequence));
        let (call, body, team) = (&operation.call, task.body(), worker.team(band));
        let trace = call.trace.as_deref().map(|trace| (trace, task.name));
        let run = || call.watch.over(|| run_with_team(&*body, &task.blocks, &team, trace));
        operation.begin_measurement();
        let (start, outcome, end) = (wall_time(), call.catch_panic(run), wall_time());
        operation.end_measurement(outcome.map(|()| start..end));
        call.savings.record(end - start);
    }
    operation.mark_finished();
}

fn run_with_team(body: &Body, blocks: &[Block], team: &dyn Team, trace: Tracing) {
    let run = |team: &dyn Team| run_body(body, &mut CpuKernels::new(team), blocks);
    match trace {
        Some((trace, name)) => {
            trace.around(Category::TASK, name, || run(&TracedTeam { team, trace, name }))
        }
        None => run(team),
    }
}

/// Workspaces, which have no address on the host, get one meanwhile.
fn run_body(body: &Body, kernels: &mut dyn Kernels, blocks: &[Block]) {
    if blocks.iter().all(|block| !block.start().is_null()) {
        return body(kernels, blocks).expect("CPU kernels never fail");
    }
    let allocate = |block: &Block| {
        let shape = [block.rows(), block.cols()];
        OwnedBlock::zeros(block.element(), shape, block.order())
            .unwrap_or_else(|| Interruption::OutOfMemory(shape).raise())
    };
    let workspaces: SmallVec<[Option<OwnedBlock>; 4]> =
        blocks.iter().map(|block| block.start().is_null().then(|| allocate(block))).collect();
    let blocks: SmallVec<[Block; 4]> = blocks
        .iter()
        .zip(&workspaces)
        .map(|(block, own)| own.as_ref().map_or(*block, OwnedBlock::block))
        .collect();
    body(kernels, &blocks).expect("CPU kernels never fail");
}
