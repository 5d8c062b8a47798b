//! A thread that prints the status when a call stands still.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use hybla_device::fork;
use hybla_device::sync::thread::JoinHandle;

use crate::Error;
use crate::cpu::Queues;

/// Dropping the sender wakes the thread.
pub(crate) struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

/// A call's number, and how many operations it has started and not finished.
type Progress = (Option<u64>, usize, usize);

impl Watchdog {
    pub(crate) fn start(workers: &Arc<Queues>, patience: Duration) -> Result<Self, Error> {
        let (workers, (leash, released)) = (Arc::clone(workers), mpsc::channel());
        let watch = move || {
            let (mut before, mut reported) = (Vec::new(), Vec::new());
            while released.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                let now: Vec<Progress> = workers
                    .calls
                    .calls()
                    .iter()
                    .map(|call| (call.roll.number(), call.roll.started(), call.unfinished()))
                    .collect();
                let stalled: Vec<Progress> =
                    now.iter().copied().filter(|call| before.contains(call)).collect();
                if stalled.iter().any(|call| !reported.contains(call)) {
                    let status = super::describe(&workers);
                    let message = format!(
                        "hybla: no operation of a call has finished for {patience:?}\n{status}"
                    );
                    fork::print(&message);
                }
                (before, reported) = (now, stalled);
            }
        };
        let thread = fork::spawn("hybla-watchdog".into(), watch);
        Ok(Self(Some((leash, thread.map_err(|error| Error::Thread(error.to_string()))?))))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((leash, thread)) = self.0.take() {
            fork::join([thread], || drop(leash));
        }
    }
}
