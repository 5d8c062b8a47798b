//! Lets an algorithm give up the rest of its arithmetic, without failing its call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A call's flag, from [`Graph::stop_flag`](crate::Graph::stop_flag). Once it is raised, the times
/// of the call and its tasks say nothing about anybody's speed, and are not learned from.
#[derive(Clone, Default)]
pub struct StopFlag(Arc<AtomicBool>);

impl StopFlag {
    /// Tasks that are [skipped after](crate::Task::skipped_after) it, and have yet to begin, do nothing.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}
