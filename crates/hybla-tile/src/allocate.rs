//! Allocation that reports failure instead of aborting.

use std::alloc::{Layout, alloc_zeroed};

use crate::{Buffer, Stored};

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// From here on, an allocation counts as refused unless it leaves room for small ones, whose
/// refusal would abort the process.
const SMALLEST_LEAVING_ROOM: usize = 1 << 20;

/// Whether the system would grant this much now, and a little more.
pub(crate) fn has_room(bytes: usize) -> bool {
    // A mapping asks for one huge page more than it holds.
    std::hint::black_box(Buffer::<u64>::mapped(bytes / size_of::<u64>())).is_some()
}

fn leaves_room(bytes: usize) -> bool {
    bytes < SMALLEST_LEAVING_ROOM || has_room(0)
}

/// An empty vector with this capacity, or `None` when the system refuses the memory.
pub fn try_with_capacity<T>(capacity: usize) -> Option<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity).ok()?;
    leaves_room(capacity * size_of::<T>()).then_some(vector)
}

/// A vector of zeros, or `None` when the system refuses the memory.
///
/// Its pages are untouched, so the threads that fill it share the cost of faulting them in.
pub fn try_zeros<T: Stored>(len: usize) -> Option<Vec<T>> {
    if len == 0 {
        return Some(Vec::new());
    }
    let layout = Layout::array::<T>(len).ok()?;
    // SAFETY: the layout is not empty, since no stored type is zero-sized.
    let start = unsafe { alloc_zeroed(layout) }.cast::<T>();
    // SAFETY: the global allocator gave room for exactly `len` values, and all zeros is a value.
    let zeros = (!start.is_null()).then(|| unsafe { Vec::from_raw_parts(start, len, len) });
    zeros.filter(|_| leaves_room(layout.size()))
}

/// Asks for the untouched part of a large buffer to be faulted in as few, large pages.
pub fn advise_huge_pages<T>(buffer: &mut [T]) {
    let range = buffer.as_mut_ptr_range();
    let start = range.start.cast::<u8>().map_addr(|address| address.next_multiple_of(HUGE_PAGE));
    let bytes = range.end.addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range is inside the buffer. This is advice, so a refusal does no harm.
        unsafe {
            libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}
