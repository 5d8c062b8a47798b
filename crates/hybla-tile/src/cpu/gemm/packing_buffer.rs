//! The buffer in which faer packs operands.
//!
//! A thread's first large product allocates it, and aborts the process if that is refused. faer
//! offers no other way, so we look for the room first, and then make it allocate at once.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use faer::{Accum, MatMut, MatRef, Par};

use crate::allocate::has_room;
use crate::cpu::scratch::one_thread_at_a_time;

/// The smallest square product for which faer packs.
const ORDER: usize = 17;

thread_local! {
    static IS_ALLOCATED: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread has its buffer.
#[inline]
pub(super) fn is_allocated() -> bool {
    IS_ALLOCATED.get()
}

/// Returns whether this thread has its buffer, or gets it now.
#[inline]
pub(super) fn secure() -> bool {
    if !is_allocated() {
        allocate();
    }
    is_allocated()
}

#[cold]
fn allocate() {
    let (factor, mut product) = ([0f32; ORDER * ORDER], [0f32; ORDER * ORDER]);
    let factor = MatRef::from_column_major_slice(&factor, ORDER, ORDER);
    let product = MatMut::from_column_major_slice_mut(&mut product, ORDER, ORDER);
    let bytes = 2 * last_cache_bytes();
    one_thread_at_a_time(|| {
        if has_room(bytes) {
            faer::linalg::matmul::matmul(product, Accum::Replace, factor, factor, 1.0, Par::Seq);
            IS_ALLOCATED.set(true);
        }
    });
}

/// What faer takes the last caches of all cores to hold, or a little more.
fn last_cache_bytes() -> usize {
    const PRESUMED: usize = 16 << 20;
    /// Not a `OnceLock`, which a fork could leave locked.
    static KNOWN: AtomicUsize = AtomicUsize::new(0);
    if KNOWN.load(Relaxed) == 0 {
        let caches: Vec<_> = (0..).map_while(size_and_sharers).collect();
        let threads = num_cpus::get_physical() * caches.first().map_or(1, |first| first.1);
        let total = caches.last().map_or(0, |(bytes, sharers)| bytes * threads / sharers);
        KNOWN.store(total.max(PRESUMED), Relaxed);
    }
    KNOWN.load(Relaxed)
}

/// The bytes of one of a core's caches, and how many hardware threads share it.
fn size_and_sharers(index: usize) -> Option<(usize, usize)> {
    let read = |name: &str| {
        std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"))
    };
    let kibibytes: usize = read("size").ok()?.trim().strip_suffix('K')?.parse().ok()?;
    let mask = read("shared_cpu_map").ok()?;
    let sharers: u32 =
        mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    Some((kibibytes << 10, sharers.max(1) as usize))
}
