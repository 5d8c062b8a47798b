//! Allocation that reports failure instead of aborting.

use std::alloc::{Layout, alloc_zeroed};

use crate::Stored;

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
    (!start.is_null()).then(|| unsafe { Vec::from_raw_parts(start, len, len) })
}
