//! How much is queued on an executor or a link.

use std::sync::Arc;

use hybla_device::sync::Mutex;

/// The predicted seconds of the unfinished operations on one resource, from all calls.
#[derive(Clone, Default)]
pub(crate) struct Backlog(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    seconds: f64,
    operations: usize,
    /// When an operation last finished, or the first was queued.
    progressed_at: f64,
}

impl Backlog {
    /// Until the resource is free. The running operation is taken to be of average length.
    pub(crate) fn seconds(&self, now: f64) -> f64 {
        let queue = self.0.lock();
        let average = queue.seconds / queue.operations.max(1) as f64;
        queue.seconds - (now - queue.progressed_at).max(0.0).min(average)
    }

    pub(crate) fn charge(&self, seconds: f64, now: f64) -> Charge {
        let mut queue = self.0.lock();
        if queue.operations == 0 {
            queue.progressed_at = now;
        }
        queue.operations += 1;
        queue.seconds += seconds;
        Charge { backlog: self.clone(), seconds }
    }
}

/// One operation's part of a backlog.
pub(crate) struct Charge {
    backlog: Backlog,
    seconds: f64,
}

impl Charge {
    pub(crate) fn settle(&self, now: f64) {
        let mut queue = self.backlog.0.lock();
        queue.operations -= 1;
        // Rounding errors must not outlast the operations that made them.
        let left = if queue.operations == 0 { 0.0 } else { queue.seconds - self.seconds };
        (queue.seconds, queue.progressed_at) = (left.max(0.0), now);
    }
}
