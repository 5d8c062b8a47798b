//! The meeting point of a calling thread and its operations.

use std::sync::OnceLock;

use parking_lot::{Condvar, Mutex};

use crate::Error;

#[derive(Default)]
pub(crate) struct Call {
    progress: Mutex<Progress>,
    progressed: Condvar,
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct Progress {
    unfinished: usize,
    /// The caller is woken only once this few operations are left.
    wake_at: usize,
}

impl Call {
    /// Counts a new operation, and returns how many are now unfinished.
    pub(crate) fn operation_started(&self) -> usize {
        let mut progress = self.progress.lock();
        progress.unfinished += 1;
        progress.unfinished
    }

    pub(crate) fn operation_finished(&self) {
        let mut progress = self.progress.lock();
        progress.unfinished -= 1;
        if progress.unfinished <= progress.wake_at {
            self.progressed.notify_one();
        }
    }

    /// From now on operations are skipped. The first cause is kept.
    pub(crate) fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.progress.lock().unfinished == 0
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    pub(crate) fn outcome(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Blocks until at most `limit` operations are unfinished.
    pub(crate) fn wait_for_at_most(&self, limit: usize) {
        let mut progress = self.progress.lock();
        progress.wake_at = limit;
        self.progressed.wait_while(&mut progress, |progress| progress.unfinished > limit);
    }

    /// Blocks until `condition` holds after some operation, or none is left.
    pub(crate) fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        let mut progress = self.progress.lock();
        progress.wake_at = usize::MAX;
        self.progressed
            .wait_while(&mut progress, |progress| progress.unfinished > 0 && !condition());
        progress.wake_at = 0;
    }
}
