//! A task that somebody outside the runtime carries out, such as sending a message.

use std::sync::Arc;

use super::call::Call;
use crate::error::Error;

/// It is called on whichever thread releases the task, so it must only pass the task on.
pub(crate) type Handler = dyn Fn(ExternalTask) + Send + Sync;

/// The right to use a task's tiles in host memory. Dropping it finishes the task.
pub struct ExternalTask {
    pub(crate) call: Arc<Call>,
    pub(crate) finish: Box<dyn Fn() + Send + Sync>,
}

impl ExternalTask {
    /// Fails its call with [`Error::Task`], unless a device has failed, which may be the cause of this too.
    pub fn fail(&self, message: &str) {
        if !self.call.is_halted() {
            self.call.fail(Error::Task(message.into()));
        }
    }
}

impl Drop for ExternalTask {
    fn drop(&mut self) {
        (self.finish)();
    }
}
