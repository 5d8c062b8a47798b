//! Ending calls early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hybla_tile::Watch;

/// Lets one thread, or a signal handler, end the calls that others are making. Clones share it.
///
/// ```
/// use hybla::{Cancellation, Error, ndarray::Array2};
///
/// let (a, stop) = (Array2::<f64>::eye(300), Cancellation::new());
/// assert!(stop.watch(|| hybla::lu_factor(&a)).is_ok());
/// stop.cancel();
/// assert_eq!(stop.watch(|| hybla::lu_factor(&a)).err(), Some(Error::Cancelled));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `work`. Once [`cancel`](Self::cancel) has been called, the routines that it calls on
    /// this thread end with [`Error::Cancelled`](crate::Error::Cancelled), unless they are nearly done.
    pub fn watch<R>(&self, work: impl FnOnce() -> R) -> R {
        Watch::current().and(&self.0).over(work)
    }

    /// Asks the watched calls to end, and does not wait for them. It only stores to an atomic, so a
    /// signal handler may call it.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}
