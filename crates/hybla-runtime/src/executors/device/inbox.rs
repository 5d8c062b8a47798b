//! Where released operations wait for the cuBLAS worker.

use std::sync::Arc;
use std::time::Duration;

use hybla_device::sync::{Condvar, Mutex};

use crate::graph::Operation;

#[derive(Default)]
pub(crate) struct Inbox {
    queue: Mutex<Queue>,
    arrived: Condvar,
}

#[derive(Default)]
struct Queue {
    operations: Vec<Arc<Operation>>,
    is_closed: bool,
    is_awaited: bool,
}

impl Inbox {
    pub(super) fn deliver(&self, operation: Arc<Operation>) {
        let mut queue = self.queue.lock();
        queue.operations.push(operation);
        if std::mem::take(&mut queue.is_awaited) {
            drop(queue);
            self.arrived.notify_one();
        }
    }

    pub(crate) fn close(&self) {
        self.queue.lock().is_closed = true;
        self.arrived.notify_one();
    }

    /// What has been delivered, and whether nothing more will be.
    pub(super) fn collect(&self) -> (Vec<Arc<Operation>>, bool) {
        let mut queue = self.queue.lock();
        (std::mem::take(&mut queue.operations), queue.is_closed)
    }

    /// Returns whether there is news.
    pub(super) fn wait(&self, limit: Option<Duration>) -> bool {
        let is_quiet = |queue: &Queue| queue.operations.is_empty() && !queue.is_closed;
        let mut queue = self.queue.lock();
        if is_quiet(&queue) {
            queue.is_awaited = true;
            queue = self.arrived.wait(queue, limit);
            queue.is_awaited = false;
        }
        !is_quiet(&queue)
    }
}
