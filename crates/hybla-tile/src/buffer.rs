//! Entries whose pages go back to the system when they are dropped.

use std::ops::{Deref, DerefMut};

use crate::Stored;

/// A vector's entries, or a mapping of their own. An allocator may keep the pages of what is freed,
/// and clears them on one thread when they are asked for again. A mapping does neither.
pub struct Buffer<T>(Storage<T>);

enum Storage<T> {
    Heap(Vec<T>),
    #[cfg(target_os = "linux")]
    Mapped(mapping::Mapping<T>),
}

impl<T: Stored> Buffer<T> {
    /// Untouched zeros that start on a huge page, or `None` when the system refuses the memory.
    pub fn mapped(len: usize) -> Option<Self> {
        #[cfg(target_os = "linux")]
        return mapping::Mapping::new(len).map(|mapping| Self(Storage::Mapped(mapping)));
        #[cfg(not(target_os = "linux"))]
        return crate::try_zeros(len).map(Self::from);
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(entries: Vec<T>) -> Self {
        Self(Storage::Heap(entries))
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Heap(entries) => entries,
            #[cfg(target_os = "linux")]
            // SAFETY: the mapping holds these entries, and is borrowed.
            Storage::Mapped(mapping) => unsafe { &*mapping.entries },
        }
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Heap(entries) => entries,
            #[cfg(target_os = "linux")]
            // SAFETY: the mapping holds these entries, and is borrowed exclusively.
            Storage::Mapped(mapping) => unsafe { &mut *mapping.entries },
        }
    }
}

#[cfg(target_os = "linux")]
mod mapping {
    use std::ffi::c_void;
    use std::ptr::{null_mut, slice_from_raw_parts_mut};

    use crate::Stored;
    use crate::allocate::HUGE_PAGE;

    pub(super) struct Mapping<T> {
        start: *mut c_void,
        bytes: usize,
        /// They are aligned, lie inside it, and were zeros at first, which are values.
        pub(super) entries: *mut [T],
    }

    // SAFETY: it owns its entries, as a vector does.
    unsafe impl<T: Send> Send for Mapping<T> {}
    // SAFETY: as for `Send`.
    unsafe impl<T: Sync> Sync for Mapping<T> {}

    impl<T: Stored> Mapping<T> {
        pub(super) fn new(len: usize) -> Option<Self> {
            let bytes = len.checked_mul(size_of::<T>())?.checked_add(HUGE_PAGE)?;
            isize::try_from(bytes).ok()?;
            let (access, kind) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a new mapping at an address of the system's choice disturbs no other memory.
            let start = unsafe { libc::mmap(null_mut(), bytes, access, kind, -1, 0) };
            (start != libc::MAP_FAILED).then(|| {
                let first = start.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
                Self { start, bytes, entries: slice_from_raw_parts_mut(first.cast(), len) }
            })
        }
    }

    impl<T> Drop for Mapping<T> {
        fn drop(&mut self) {
            // SAFETY: this is the whole mapping, and nothing borrows it any more.
            unsafe { libc::munmap(self.start, self.bytes) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_holds_zeros_or_is_refused() {
        for len in [0, 1, 300_001] {
            let mut buffer = Buffer::<f64>::mapped(len).unwrap();
            buffer.iter_mut().for_each(|entry| *entry += 1.0);
            assert_eq!(*buffer, vec![1.0; len]);
        }
        assert!([usize::MAX, 1 << 58].iter().all(|&len| Buffer::<f64>::mapped(len).is_none()));
    }
}
