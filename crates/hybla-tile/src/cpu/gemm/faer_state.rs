//! Knows when faer's blocked product cannot run, for the sake of the state that it keeps.
//!
//! Its buffer may not fit in memory. It is a thread-local, which panics once destroyed: in a later
//! destructor, or in an `atexit` handler. And faer finds the caches' sizes under a `OnceLock`, which
//! a fork can leave locked for ever.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use super::packing_buffer;
use crate::HeldExceptions;

/// The process that has begun the first product, or one of the two values below.
static FIRST_USER: AtomicU32 = AtomicU32::new(NOBODY);
const NOBODY: u32 = 0;
const FINISHED: u32 = u32::MAX;

thread_local! {
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
    static SENTINEL: Sentinel = const { Sentinel };
}

/// Made just after faer's buffer, and so destroyed just before it.
struct Sentinel;

impl Drop for Sentinel {
    fn drop(&mut self) {
        IS_ENDING.set(true);
    }
}

/// Runs a blocked product if that is safe, and returns whether it was.
pub(super) fn try_blocked(product: impl FnOnce()) -> bool {
    let is_first = FIRST_USER.load(Ordering::Acquire) != FINISHED;
    if IS_ENDING.get() || is_first && was_begun_by_a_parent() || !packing_buffer::secure() {
        return false;
    }
    // Its last vector also multiplies whatever lies beyond the end of A's columns.
    let _exceptions = HeldExceptions::new();
    product();
    if is_first {
        FIRST_USER.store(FINISHED, Ordering::Release);
    }
    _ = SENTINEL.try_with(|_| {});
    true
}

#[cold]
fn was_begun_by_a_parent() -> bool {
    let this = std::process::id();
    let claim = FIRST_USER.compare_exchange(NOBODY, this, Ordering::SeqCst, Ordering::SeqCst);
    claim.is_err_and(|user| user != this && user != FINISHED)
}
