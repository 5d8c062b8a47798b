//! Keeps forks apart from the starts and ends of our threads.
//!
//! In a Rust program each start and end takes a lock in the standard library, for its report of a
//! stack overflow. A child that inherited it locked could start no worker.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use hybla_tile::{Buffer, reset_float_state};

use crate::sync::mpsc;
use crate::sync::thread::{self, JoinHandle};

/// The standard library's default.
const STACK_BYTES: usize = 2 << 20;
const NAP: Duration = Duration::from_micros(100);
/// The thread that is joined may itself be waiting for the one that forks.
const PATIENCE: Duration = Duration::from_secs(2);

static FORKS: AtomicUsize = AtomicUsize::new(0);
static DELAYS: AtomicUsize = AtomicUsize::new(0);

/// Starts a thread. This call, and a fork, wait until it runs `body`.
///
/// A thread that finds no memory for its own start aborts the process. So that room is tested for, and
/// the start is over before the caller can take the room for something else.
pub fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    drop(Buffer::<u64>::mapped(STACK_BYTES / size_of::<u64>()).ok_or(io::ErrorKind::OutOfMemory)?);
    let (delay, (running, is_running)) = (Delay::new(), mpsc::channel::<()>());
    let thread = thread::Builder::new().name(name).spawn(move || {
        reset_float_state();
        drop((delay, running));
        body();
    })?;
    _ = is_running.recv();
    Ok(thread)
}

/// Tells threads to end, and waits for them, as does a fork. Their panics are ignored.
pub fn join(threads: impl IntoIterator<Item = JoinHandle<()>>, tell: impl FnOnce()) {
    let _delay = Delay::new();
    tell();
    threads.into_iter().for_each(|thread| drop(thread.join()));
}

/// Runs brief `work` that takes a lock which a child must not inherit. A fork waits for it.
pub fn apart_from_forks<R>(work: impl FnOnce() -> R) -> R {
    let _delay = Delay::new();
    work()
}

struct Delay;

impl Delay {
    fn new() -> Self {
        loop {
            DELAYS.fetch_add(1, SeqCst);
            let delay = Self;
            if FORKS.load(SeqCst) == 0 {
                return delay;
            }
            drop(delay);
            thread::sleep(NAP);
        }
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        DELAYS.fetch_sub(1, SeqCst);
    }
}

pub(super) fn hold_back() {
    FORKS.fetch_add(1, SeqCst);
    let start = Instant::now();
    while DELAYS.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        thread::sleep(NAP);
    }
}

pub(super) fn let_go() {
    FORKS.fetch_sub(1, SeqCst);
}

/// In the child, which has none of the threads that were counted.
pub(super) fn forget() {
    FORKS.store(0, SeqCst);
    DELAYS.store(0, SeqCst);
}
