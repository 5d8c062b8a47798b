//! Runs task bodies on host memory.

use hybla_tile::{Alone, Block, CpuKernels, Interruption, Kernels, OwnedBlock, Team};
use smallvec::SmallVec;

use crate::cpu::Pool;
use crate::task::Body;
use crate::trace::{Category, Trace, TracedTeam};
use crate::{Tally, Task};

/// The call's trace, if it has one, and the task's name in it.
type Tracing<'t> = Option<(&'t Trace, &'static str)>;

/// Runs a task on this thread, which leads the pool's workers if there is a pool.
pub(crate) fn run_on_caller(
    task: &Task,
    blocks: &[Block],
    pool: Option<&Pool>,
    trace: Option<&Trace>,
    tally: &mut Tally,
) {
    let trace = trace.map(|trace| (trace, task.name));
    let work = &mut |kernels: &mut dyn Kernels| run_body(&*task.body, kernels, blocks);
    match pool {
        Some(pool) => with_team(&pool.queues.led_by_caller(), trace, work),
        None => with_team(&Alone, trace, work),
    }
    tally.add_task(task.cost.flops(blocks));
}

pub(crate) fn with_team(team: &dyn Team, trace: Tracing, work: &mut dyn FnMut(&mut dyn Kernels)) {
    match trace {
        Some((trace, name)) => trace.around(Category::Task, name, || {
            work(&mut CpuKernels::new(&TracedTeam { team, trace, name }))
        }),
        None => work(&mut CpuKernels::new(team)),
    }
}

/// Workspaces, which have no address on the host, get one meanwhile.
pub(crate) fn run_body(body: &Body, kernels: &mut dyn Kernels, blocks: &[Block]) {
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
