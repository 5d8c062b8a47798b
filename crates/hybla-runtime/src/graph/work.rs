//! What an operation does, and who does it.

use std::sync::Arc;

use hybla_device::Direction;
use hybla_device::sync::Mutex;
use hybla_tile::Block;
use smallvec::SmallVec;

use crate::cpu::Queues;
use crate::external::Handler;
use crate::gpu::{Inbox, Link};
use crate::policy::Demand;
use crate::task::Body;

pub(crate) enum Work {
    Cpu(Arc<Queues>, BoundTask),
    Device(Arc<Inbox>, BoundTask),
    Transfer(Arc<Link>, Transfer),
    /// A download into escrow. It needs no core, so the cuBLAS worker sees to it.
    Deposit(Arc<Inbox>, Transfer),
    /// Moves tiles home from escrow, where each transfer's device block lies. It needs no device, so
    /// once it has begun it finishes, whatever becomes of the call.
    Commit(Arc<Link>, Vec<Transfer>),
    External(Arc<Queues>, Mutex<Option<Arc<Handler>>>),
}

impl Work {
    pub(crate) fn task(&self) -> Option<&BoundTask> {
        match self {
            Self::Cpu(_, task) | Self::Device(_, task) => Some(task),
            Self::Transfer(..) | Self::Deposit(..) | Self::Commit(..) | Self::External(..) => None,
        }
    }

    /// The workers of the runtime that it runs in.
    pub(crate) fn workers(&self) -> &Queues {
        match self {
            Self::Cpu(queues, _) | Self::External(queues, _) => queues,
            Self::Device(inbox, _) | Self::Deposit(inbox, _) => &inbox.link.workers,
            Self::Transfer(link, _) | Self::Commit(link, _) => &link.workers,
        }
    }

    pub(crate) fn shares_device_with(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Device(ours, _), Self::Device(theirs, _)) if Arc::ptr_eq(ours, theirs))
    }
}

/// A task with its tiles' blocks in the memory where it runs.
pub(crate) struct BoundTask {
    /// Dropped before the caller is told, so that nothing a user lent it outlives the call.
    pub(crate) body: Mutex<Option<Arc<Body>>>,
    pub(crate) blocks: SmallVec<[Block<'static>; 4]>,
    pub(crate) name: &'static str,
    pub(crate) demand: Demand,
    pub(crate) urgent: bool,
}

impl BoundTask {
    pub(crate) fn body(&self) -> Arc<Body> {
        self.body.lock().clone().expect("a task runs before it finishes")
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(crate) direction: Direction,
    pub(crate) host: Block<'static>,
    pub(crate) device: Block<'static>,
}
