//! Keeps the process from exiting while another thread starts CUDA.
//!
//! CUDA's libraries tear themselves down at exit, which they cannot do safely in mid-start.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

static DELAYS: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// A forked child inherits the count, but not the threads that would lower it.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// While it lives, the process's exit waits.
pub struct ExitDelay(());

impl ExitDelay {
    /// Make it on the thread that asks for the start, and move it to the one that does the work.
    #[allow(clippy::new_without_default, reason = "making one has an effect on the process")]
    pub fn new() -> Self {
        thread_local!(static MAIN: WaitOnDrop = const { WaitOnDrop });

        PROCESS.store(std::process::id(), SeqCst);
        DELAYS.fetch_add(1, SeqCst);
        register_handler();
        // Handlers that CUDA registers meanwhile run before ours, but after this destructor.
        if is_main_thread() {
            _ = MAIN.try_with(|_| {});
        }
        Self(())
    }

    /// For use between the steps of a start. Puts the wait ahead of the handlers registered so far,
    /// and returns whether the exit has begun, so that the remaining steps are better left out.
    pub fn is_holding_up_exit(&self) -> bool {
        register_handler();
        IS_EXITING.load(SeqCst)
    }
}

impl Drop for ExitDelay {
    fn drop(&mut self) {
        DELAYS.fetch_sub(1, SeqCst);
    }
}

fn register_handler() {
    // SAFETY: the handler neither unwinds nor exits.
    _ = unsafe { libc::atexit(wait_for_delays) };
}

struct WaitOnDrop;

impl Drop for WaitOnDrop {
    fn drop(&mut self) {
        wait_for_delays();
    }
}

extern "C" fn wait_for_delays() {
    IS_EXITING.store(true, SeqCst);
    while DELAYS.load(SeqCst) > 0 && PROCESS.load(SeqCst) == std::process::id() {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn is_main_thread() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: neither call has any requirement.
    return unsafe { libc::gettid() == libc::getpid() };
    #[cfg(not(target_os = "linux"))]
    false
}
