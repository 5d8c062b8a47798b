//! A thread that prints the status when a call stands still.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use hybla_device::fork;
use hybla_device::sync::thread::JoinHandle;

use super::status::describe_status;
use crate::error::Error;
use crate::executors::Queues;

/// Dropping the sender wakes the thread.
pub(super) struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    pub(super) fn start(workers: &Arc<Queues>, patience: Duration) -> Result<Self, Error> {
        let (workers, (sender, receiver)) = (Arc::clone(workers), mpsc::channel());
        let watch = move || {
            let (mut before, mut reported) = (Vec::new(), Vec::new());
            while receiver.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                let now: Vec<_> = workers.calls.logs().iter().map(|log| log.progress()).collect();
                let stalled: Vec<_> =
                    now.iter().copied().filter(|call| before.contains(call)).collect();
                if stalled.iter().any(|call| !reported.contains(call)) {
                    let status = describe_status(&workers);
                    let message = format!(
                        "hybla: no operation of a call has finished for {patience:?}\n{status}"
                    );
                    fork::print(&message);
                }
                (before, reported) = (now, stalled);
            }
        };
        let thread = fork::spawn("hybla-watchdog".into(), watch);
        Ok(Self(Some((sender, thread.map_err(|error| Error::Thread(error.to_string()))?))))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            fork::join([thread], || drop(sender));
        }
    }
}
