//! Ends a phase early, from whichever thread notices that it must.
//!
//! As in the dense kernels, that is done by unwinding. Everything on the way waits for its workers
//! and transfers when it is dropped, and no phase changes what existed before it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hybla_tile::{Interruption, Watch};

use crate::{Error, Result};

/// Turns an interruption of `work` into its error. Every call of this crate must be inside one.
pub fn guarded<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let checked = || {
        CancelCheck::new().check();
        work()
    };
    catch_unwind(AssertUnwindSafe(checked)).unwrap_or_else(|payload| {
        Err(match payload.downcast_ref::<Interruption>() {
            Some(&Interruption::OutOfMemory(shape)) => Error::OutOfMemory(shape),
            Some(&other) => Error::Runtime(other.into()),
            None => *payload.downcast().unwrap_or_else(|other| resume_unwind(other)),
        })
    })
}

/// Leaves code that has no way to return an error.
#[cold]
pub(crate) fn raise(error: Error) -> ! {
    resume_unwind(Box::new(error))
}

/// The watch of the thread that made it. Asking it writes nothing, so inner loops may.
pub(crate) struct CancelCheck(Watch);

impl CancelCheck {
    pub(crate) fn new() -> Self {
        Self(Watch::current())
    }

    /// Unwinds if the call has been cancelled.
    #[inline]
    pub(crate) fn check(&self) {
        if self.0.is_cancelled() {
            Interruption::Cancelled.raise();
        }
    }

    /// The same, and then runs a piece of the call that has checks of its own.
    pub(crate) fn over<R>(&self, piece: impl FnOnce() -> R) -> R {
        self.check();
        self.0.over(piece)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    /// Whether a phase notices by itself a cancellation that came just after the call began.
    pub(crate) fn is_cancellable<R>(phase: impl FnOnce() -> R) -> bool {
        let flag = Arc::new(AtomicBool::new(false));
        let outcome = Watch::default().and(&flag).over(|| {
            guarded(|| {
                flag.store(true, Ordering::SeqCst);
                Ok(phase())
            })
        });
        matches!(outcome, Err(Error::Runtime(hybla_runtime::Error::Cancelled)))
    }
}
