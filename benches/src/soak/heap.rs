//! Counts what Rust code holds, which tells a leak of ours from the allocator's or CUDA's growth.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

/// Only the soak counts, since a shared counter would slow the calls that the other tools time.
static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES: AtomicIsize = AtomicIsize::new(0);

/// It also fixes the size from which glibc maps a block. Otherwise glibc learns to keep up to 64 MiB
/// of freed blocks in each thread's arena, where `malloc_trim` does not reach.
pub fn start_counting() {
    IS_COUNTING.store(true, Relaxed);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only changes where later blocks come from. This is the threshold that it starts with.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// The growth since then.
pub fn bytes() -> f64 {
    BYTES.load(Relaxed) as f64
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(start: *mut u8, change: isize) -> *mut u8 {
    if IS_COUNTING.load(Relaxed) && !start.is_null() {
        BYTES.fetch_add(change, Relaxed);
    }
    start
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.alloc(layout) }, layout.size() as isize)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.alloc_zeroed(layout) }, layout.size() as isize)
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(
            unsafe { System.realloc(start, layout, size) },
            size as isize - layout.size() as isize,
        )
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        counted(start, -(layout.size() as isize));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}
