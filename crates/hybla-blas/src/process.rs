//! The process's one runtime, its renewal after a fork, and how the process is stopped.

use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use hybla::internal::{Job, may_have_workers};
use hybla::{Devices, Runtime};

/// No lock guards it, since a fork could leave one held for ever.
static CURRENT: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static HAS_LOST_WORKERS: AtomicBool = AtomicBool::new(false);

/// The first one reads the settings.
#[inline(always)]
pub(crate) fn job(routine: &str) -> Job<'static> {
    // SAFETY: a published value is never changed or freed.
    let runtime = match unsafe { CURRENT.load(Ordering::Acquire).as_ref() } {
        Some(runtime) => runtime,
        None => start(routine),
    };
    Job::new(runtime)
}

#[cold]
fn start(routine: &str) -> &'static Runtime {
    let mut builder = Runtime::builder();
    if IS_FORKED.load(Ordering::Relaxed) {
        builder = builder.devices(Devices::Cpu).gpu_share(None).trace(None);
    } else {
        // SAFETY: the handler only uses atomics, and the library is never unloaded. Threads that
        // race here register it more than once, which does no harm.
        if unsafe { libc::pthread_atfork(None, None, Some(forget_runtime)) } != 0 {
            stop(routine, &"there is no memory for a fork handler");
        }
    }
    if HAS_LOST_WORKERS.load(Ordering::Relaxed) {
        builder = builder.threadless();
    }
    let runtime = builder.build().unwrap_or_else(|error| stop(routine, &error));
    let ours = Box::into_raw(Box::new(runtime));
    match CURRENT.compare_exchange(null_mut(), ours, Ordering::AcqRel, Ordering::Acquire) {
        // SAFETY: it is now published, and so never freed.
        Ok(_) => unsafe { &*ours },
        // SAFETY: ours was never shared, and theirs is published.
        Err(theirs) => unsafe {
            drop(Box::from_raw(ours));
            &*theirs
        },
    }
}

/// The parent's runtime is leaked, since dropping it would wait for threads that the child lacks.
extern "C" fn forget_runtime() {
    IS_FORKED.store(true, Ordering::Relaxed);
    HAS_LOST_WORKERS.store(may_have_workers(), Ordering::Relaxed);
    CURRENT.store(null_mut(), Ordering::Release);
}

/// Writes to standard error without Rust's lock on it, which a fork could leave held.
pub(crate) fn print(line: &str) {
    // SAFETY: the buffer has that length. A closed standard error must not fail the call.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// The BLAS cannot report such a failure, and to return would pass off a wrong result as right.
#[cold]
pub(crate) fn stop(routine: &str, cause: &dyn Display) -> ! {
    print(&format!("hybla: {routine} cannot give a result, so the program is stopped: {cause}\n"));
    std::process::abort()
}
