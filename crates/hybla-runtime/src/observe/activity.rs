//! Which threads are workers, and what each of them is doing.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;

use hybla_device::sync::thread_local;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
    static INDEX: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Notes that this thread runs task bodies, and so must never wait for other tasks. Only the CPU's
/// workers have an index.
pub(crate) fn mark_as_worker(index: Option<usize>) {
    IS_WORKER.with(|flag| flag.set(true));
    INDEX.with(|own| own.set(index));
}

/// The same for the length of `work`, which must not unwind.
pub(crate) fn acting_as_worker(work: impl FnOnce()) {
    let before = IS_WORKER.with(|flag| flag.replace(true));
    work();
    IS_WORKER.with(|flag| flag.set(before));
}

pub(crate) fn is_worker() -> bool {
    IS_WORKER.with(Cell::get)
}

/// This thread's number, if it belongs to a pool.
pub(super) fn worker_index() -> Option<usize> {
    INDEX.with(Cell::get)
}

/// What a CPU worker is doing: one of the constants, or else the operation with this sequence number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Activity(pub(crate) u64);

impl Activity {
    pub(crate) const LOOKING: Self = Self(u64::MAX);
    pub(crate) const ASLEEP: Self = Self(u64::MAX - 1);
    /// With the pieces of another thread's task.
    pub(crate) const HELPING: Self = Self(u64::MAX - 2);
    /// Chunks of transfers.
    pub(crate) const COPYING: Self = Self(u64::MAX - 3);
}

/// An [`Activity`] that any thread can read, on a cache line of its own.
#[repr(align(128))]
pub(crate) struct ActivityCell(pub(crate) AtomicU64);
