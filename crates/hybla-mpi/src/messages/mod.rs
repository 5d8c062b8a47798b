//! Messages as tasks of a rank's graph.
//!
//! Every rank goes through the same loop, and submits the tasks and the *exchanges* that concern it.
//! An exchange is an external task that names the tiles it sends and fills, so the runtime overlaps it with
//! whatever does not depend on it, and moves tiles to and from the GPU as for any task. Each waits only
//! for what comes earlier in the loop, on any rank, which rules out deadlock.
//!
//! That holds after a failure too, because every message is still sent and received. One that the graph
//! skips goes out empty, which fails its receiver's graph in turn.

mod exchange;
mod packing;
mod progress;
mod state;
mod transfer;

use std::sync::mpsc::{self, Sender};
use std::thread;

use hybla::Report;
use hybla::internal::run_with_external_tasks;
use hybla_runtime::sync::Mutex;
use hybla_runtime::{Access, Graph, Task, Workload};
use hybla_tile::{Block, Order, OwnedBlock, Watch};
use mpi::traits::Communicator;

pub(crate) use self::exchange::Exchange;
use self::exchange::Tags;
use self::progress::{ECHO, ProgressThread, Submission};
pub(crate) use self::state::MessageState;
use crate::collective::{Checked, Trouble};
use crate::{Grid, Result};

/// A rank's graph, with a way to reach the other ranks.
pub(crate) struct Job<'j, 'e, 'm> {
    pub(crate) graph: &'j mut Graph<'e, 'm>,
    pub(crate) rank: usize,
    tags: Tags,
    queue: Sender<Submission>,
}

impl<'m> Job<'_, '_, 'm> {
    /// `accesses` must cover the blocks that other tasks use too.
    pub(crate) fn exchange(&mut self, accesses: &[Access], exchange: Exchange<'m>) {
        if exchange.messages.is_empty() {
            return;
        }
        // SAFETY: the blocks are used only under the task, which the graph waits for.
        let mut exchange = unsafe { exchange.detached() };
        self.tags.assign(&mut exchange);
        let pending = Pending { exchange: Mutex::new(Some(exchange)), queue: self.queue.clone() };
        self.graph.submit(Task::external(accesses, move |task| pending.start(Some(task))));
    }

    pub(crate) fn submit(&mut self, task: Task) {
        self.graph.submit(task);
    }
}

/// An exchange that reaches the progress thread once, with its task or abandoned.
struct Pending {
    exchange: Mutex<Option<Exchange<'static>>>,
    queue: Sender<Submission>,
}

impl Pending {
    fn start(&self, task: Option<hybla_runtime::ExternalTask>) {
        if let Some(exchange) = self.exchange.lock().take() {
            // The progress thread stays for as long as anything can send.
            drop(self.queue.send((exchange, task)));
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.start(None);
    }
}

/// What the runtime and the log must know of a rank's part.
pub(crate) struct Plan<'s, const N: usize> {
    pub(crate) workload: Workload,
    pub(crate) sizes: &'s [(&'static str, usize)],
    /// The shapes of the column-major buffers that it needs. Pages that are never used cost nothing.
    pub(crate) buffers: [[usize; 2]; N],
}

/// Collective. The graph gets a thread of its own, while this one calls MPI for it.
pub(crate) fn run<'m, const N: usize>(
    grid: &Grid,
    plan: Plan<N>,
    submit: impl FnOnce(&mut Job<'_, '_, 'm>, [Block<'m>; N]) + Send,
) -> Result<Report> {
    let Plan { workload, sizes, buffers } = plan;
    let allocate = |shape| {
        OwnedBlock::zeros(workload.element, shape, Order::ColumnMajor)
            .ok_or(Trouble::no_memory(shape))
    };
    let buffers: Checked<Vec<OwnedBlock>> = buffers.into_iter().map(allocate).collect();
    let (runtime, watch, rank, tags) =
        (grid.runtime(), Watch::current(), grid.rank(), Tags::new(grid.world.size()));
    let ((go, started), (queue, submitted)) = (mpsc::channel::<Vec<OwnedBlock>>(), mpsc::channel());

    let lead = move || {
        let buffers = started.recv().ok()?;
        // SAFETY: the buffers outlive the graph, and with it every use of these blocks.
        let blocks = std::array::from_fn(|index| unsafe { buffers[index].block().detached() });
        let submit =
            |graph: &mut Graph<'_, 'm>| submit(&mut Job { graph, rank, tags, queue }, blocks);
        Some(watch.over(|| run_with_external_tasks(runtime, workload, sizes, submit)))
    };
    thread::scope(|scope| {
        let go = go;
        let leader = grid.on_its_cores(|| {
            thread::Builder::new().name("hybla-rank".into()).spawn_scoped(scope, lead)
        });
        let leader = leader
            .map_err(|error| Trouble::Failed(format!("a thread could not be started: {error}")));
        let (leader, buffers) =
            grid.world.agree(leader.and_then(|leader| Ok((leader, buffers?))))?;
        drop(go.send(buffers));
        ProgressThread::new(grid).serve(&submitted);
        let Ok(Some(outcome)) = leader.join() else {
            // A panic in the loop is a bug, after which the others' messages would never be taken.
            grid.world.communicator().abort(1)
        };
        grid.world.agree(outcome.map_err(|error| match &error {
            hybla::Error::TaskFailed { message, .. } if message == ECHO => Trouble::Echo,
            _ => error.into(),
        }))
    })
}
