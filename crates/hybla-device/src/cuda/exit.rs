//! Keeps our threads out of CUDA while the process exits.
//!
//! CUDA's libraries tear themselves down in exit handlers, which is not safe under a call. So each
//! call passes a gate, and the exit closes it and waits for the calls inside before those handlers run.
//!
//! Threads that reach the closed gate stand still, and the process usually ends without them. But an
//! exit handler may need them, so after a while their calls fail instead, as those of a lost device.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hybla_tile::DeviceError;

use crate::Result;
use crate::fork::PerProcess;

const NAP: Duration = Duration::from_millis(1);
/// How long threads stand at the closed gate.
const STANDSTILL: Duration = Duration::from_secs(1);
/// How long the exit waits for a call, which may be compiling kernels.
const PATIENCE: Duration = Duration::from_secs(30);
/// Each handler costs memory until the exit, and a process soon stops loading new parts of CUDA.
const MOST_HANDLERS_IN_A_ROW: usize = 1024;
/// In so many of the first calls that may load, the handler is renewed this often.
const WATCHED_LOADS: usize = 32;
const RENEWAL: Duration = Duration::from_micros(250);

static GATE: PerProcess<Gate> = PerProcess::at_load(Gate::new());

thread_local! {
    /// The passes that this thread holds.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

// The main thread's destructors run before every handler, whenever that was registered. Those of
// another thread cannot tell an exit from the thread's end.
#[cfg(target_os = "linux")]
on_load!({
    struct CloseOnDrop;
    impl Drop for CloseOnDrop {
        fn drop(&mut self) {
            close();
        }
    }
    thread_local!(static MAIN: CloseOnDrop = const { CloseOnDrop });
    // SAFETY: neither call has any requirement. glibc has had a `gettid` only since 2.30.
    if unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t == libc::getpid() } {
        MAIN.with(|_| {});
    }
});

/// Leave to call CUDA until the pass is dropped.
pub(super) fn enter() -> Result<Pass<'static>> {
    GATE.own().enter()
}

/// The same for calls that may load a part of CUDA, with exit handlers of its own.
pub(super) fn enter_to_load() -> Result<Pass<'static>> {
    static LOADS: AtomicUsize = AtomicUsize::new(0);
    let mut pass = enter()?;
    pass.may_load = true;
    pass.stays_ahead = (LOADS.fetch_add(1, SeqCst) < WATCHED_LOADS).then(stay_ahead);
    Ok(pass)
}

/// Registers our handler over and over until the result is dropped. CUDA's first calls take long,
/// and register handlers midway, which an exit from another thread would otherwise run under them.
fn stay_ahead() -> Sender<()> {
    let (sender, end) = mpsc::channel();
    let renew = move || {
        let is_open = || !GATE.own().is_closed.load(SeqCst);
        while end.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) && is_open() {
            push_handler();
        }
    };
    // If the thread is refused, the handler at the end of the call remains.
    _ = thread::Builder::new().name("hybla-exit".into()).spawn(renew);
    sender
}

/// Puts our handler ahead of those registered so far, for an exit from another thread than main.
pub(super) fn register_handler() {
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    let requests = REQUESTS.fetch_add(1, SeqCst);
    if requests < MOST_HANDLERS_IN_A_ROW || requests.is_power_of_two() {
        push_handler();
    }
}

fn push_handler() {
    // SAFETY: the handler neither unwinds nor exits. If it is refused, earlier ones remain.
    _ = unsafe { libc::atexit(close) };
}

extern "C" fn close() {
    GATE.own().close();
}

#[derive(Default)]
struct Gate {
    inside: AtomicUsize,
    is_closed: AtomicBool,
    /// Whether the exit has stopped waiting for the calls inside.
    is_drained: AtomicBool,
    /// Whether calls fail at once.
    is_refusing: AtomicBool,
}

pub(super) struct Pass<'g> {
    gate: &'g Gate,
    may_load: bool,
    stays_ahead: Option<Sender<()>>,
}

impl Gate {
    const fn new() -> Self {
        Self {
            inside: AtomicUsize::new(0),
            is_closed: AtomicBool::new(false),
            is_drained: AtomicBool::new(false),
            is_refusing: AtomicBool::new(false),
        }
    }

    fn enter(&self) -> Result<Pass<'_>> {
        self.inside.fetch_add(1, SeqCst);
        let is_nested = DEPTH.replace(DEPTH.get() + 1) > 0;
        let pass = Pass { gate: self, may_load: false, stays_ahead: None };
        if is_nested || !self.is_closed.load(SeqCst) {
            return Ok(pass);
        }
        drop(pass);
        if !IS_EXITING.get() {
            wait_until(PATIENCE, || self.is_drained.load(SeqCst));
            wait_until(STANDSTILL, || self.is_refusing.load(SeqCst));
        }
        self.is_refusing.store(true, SeqCst);
        Err(DeviceError::Failed {
            operation: "calling CUDA",
            cause: "the process is exiting".into(),
        })
    }

    fn close(&self) {
        IS_EXITING.set(true);
        if !self.is_closed.swap(true, SeqCst) {
            // A signal handler may call `exit` under a pass of this thread.
            wait_until(PATIENCE, || self.inside.load(SeqCst) <= DEPTH.get());
            self.is_drained.store(true, SeqCst);
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if self.may_load {
            register_handler();
        }
        DEPTH.set(DEPTH.get() - 1);
        self.gate.inside.fetch_sub(1, SeqCst);
    }
}

fn wait_until(limit: Duration, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() && start.elapsed() < limit {
        thread::sleep(NAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_waits_for_a_call_and_later_calls_fail() {
        let (gate, has_left) = (&Gate::new(), &AtomicBool::new(false));
        let pass = gate.enter().unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                gate.close();
                assert!(has_left.load(SeqCst));
            });
            wait_until(PATIENCE, || gate.is_closed.load(SeqCst));
            let late = scope.spawn(|| gate.enter().is_err() && has_left.load(SeqCst));
            assert!(gate.enter().is_ok(), "a call that has begun may finish");
            has_left.store(true, SeqCst);
            drop(pass);
            assert!(late.join().unwrap());
        });
        assert_eq!(gate.inside.load(SeqCst), 0);
    }
}
