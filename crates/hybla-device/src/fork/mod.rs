//! What the child of a `fork` needs in order to go on.
//!
//! The child has its parent's memory and one of its threads. A lock that another thread held stays
//! locked, and what it guarded may be half changed. So the child never touches such state, but
//! makes its own: see [`PerProcess`].

mod per_process;
mod threads;

use std::sync::atomic::{AtomicU32, Ordering};

pub use self::per_process::{Once, PerProcess};
pub use self::threads::{apart_from_forks, join, spawn};

static GENERATION: AtomicU32 = AtomicU32::new(0);
static COUNT: AtomicU32 = AtomicU32::new(0);

// Handlers that were registered on first use could miss a fork that is already under way.
on_load!({
    extern "C" fn before() {
        COUNT.fetch_add(1, Ordering::SeqCst);
        threads::hold_back();
    }
    extern "C" fn in_parent() {
        COUNT.fetch_add(1, Ordering::SeqCst);
        threads::let_go();
    }
    extern "C" fn in_child() {
        COUNT.fetch_add(1, Ordering::SeqCst);
        GENERATION.fetch_add(1, Ordering::Relaxed);
        threads::forget();
    }
    // SAFETY: the handlers only use atomics and sleep. The C library drops them on `dlclose`.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
});

/// The forks between this process and the one that loaded Hybla. It changes only while the process
/// has a single thread.
#[inline]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Whether this process was forked from one that had loaded Hybla.
#[inline]
pub fn is_child() -> bool {
    generation() > 0
}

/// A number that each fork changes, in the parent and in the child.
pub fn epoch() -> u32 {
    COUNT.load(Ordering::SeqCst)
}

/// Writes to standard error without Rust's lock on it, and ignores a failure.
pub fn print(text: &str) {
    use std::io::Write;
    #[cfg(unix)]
    let mut stream = {
        use std::os::fd::FromRawFd;
        // SAFETY: the descriptor is only written to, and never closed.
        std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDERR_FILENO) })
    };
    #[cfg(not(unix))]
    let mut stream = std::io::stderr();
    drop(stream.write_all(text.as_bytes()));
}

/// Leaves whole pages out of any child. Pages that a child shared could be replaced in the parent,
/// while a device went on writing to the old ones. Returns whether the system agreed.
///
/// # Safety
///
/// No child may use or unmap them.
pub unsafe fn withhold<T>(pages: &mut [T]) -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the range is borrowed, and stays as it is in this process.
    return unsafe {
        libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_DONTFORK)
    } == 0;
    #[cfg(not(target_os = "linux"))]
    !cfg!(unix)
}
