//! The meeting point of a calling thread and its operations.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hybla_device::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use hybla_device::sync::{Condvar, Mutex, thread};
use hybla_tile::Watch;

use crate::error::Error;
use crate::observe::{Clock, Trace};
use crate::placement::Savings;

const LONGEST_WAIT_AWAKE: Duration = Duration::from_millis(1);

/// Lets an algorithm give up the rest of its arithmetic without failing its call. Once it is raised,
/// the times of the call and its tasks say nothing about anybody's speed, and are not learned from.
#[derive(Clone, Default)]
pub struct StopFlag(Arc<std::sync::atomic::AtomicBool>);

impl StopFlag {
    /// Tasks that are [skipped after](crate::Task::skipped_after) it, and have yet to begin, do nothing.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Only the calling thread starts operations and waits.
pub(crate) struct Call {
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) trace: Option<Arc<Trace>>,
    pub(crate) savings: Savings,
    /// The caller's, which the workers take over for its tasks.
    pub(crate) watch: Watch,
    /// Whether the cores do arithmetic beside the devices, so that none is free for polling.
    pub(crate) team_computes: AtomicBool,

    pub(crate) stop: StopFlag,
    unfinished: AtomicUsize,
    /// The caller wants to be woken once fewer operations than this are left. It sets this before
    /// it reads the count, and an operation does the reverse, so one of them sees the other.
    wake_below: AtomicUsize,
    sleep_lock: Mutex<()>,
    wake: Condvar,
    /// Set by either of the two below. An operation that sees it is skipped.
    is_halted: AtomicBool,
    failure: OnceLock<Error>,
    /// The first failure of each device, from which the call may yet recover.
    device_failures: Mutex<Vec<Error>>,
}

impl Call {
    pub(super) fn new(clock: Arc<dyn Clock>, trace: Option<Arc<Trace>>) -> Arc<Self> {
        Arc::new(Self {
            clock,
            trace,
            savings: Savings::default(),
            watch: Watch::current(),
            team_computes: false.into(),
            stop: StopFlag::default(),
            unfinished: 0.into(),
            wake_below: 0.into(),
            sleep_lock: Mutex::default(),
            wake: Condvar::default(),
            is_halted: false.into(),
            failure: OnceLock::new(),
            device_failures: Mutex::default(),
        })
    }

    pub(super) fn operation_started(&self) {
        self.unfinished.fetch_add(1, SeqCst);
    }

    pub(super) fn operation_finished(&self) {
        if self.unfinished.fetch_sub(1, SeqCst) <= self.wake_below.load(SeqCst) {
            drop(self.sleep_lock.lock());
            self.wake.notify_one();
        }
    }

    /// From now on operations are skipped. The first cause is kept.
    pub(crate) fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.is_halted.store(true, SeqCst);
    }

    /// Runs code of a user's, such as a body or its destructor, whose panic fails only this call.
    pub(crate) fn catch_panic<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        catch_unwind(AssertUnwindSafe(work))
            .map_err(|payload| self.fail(Error::panic(payload)))
            .ok()
    }

    /// Drops tasks, each of which may be the last owner of what a user's body holds.
    pub(crate) fn discard<T>(&self, tasks: impl IntoIterator<Item = T>) {
        tasks.into_iter().for_each(|task| _ = self.catch_panic(|| drop(task)));
    }

    /// Operations are skipped until the caller [resumes](Self::resume).
    pub(crate) fn fail_device(&self, error: Error) {
        let mut device_failures = self.device_failures.lock();
        if device_failures.iter().all(|known| known.device_label() != error.device_label()) {
            device_failures.push(error);
        }
        self.is_halted.store(true, SeqCst);
    }

    /// Takes the devices' failures, unless the call has failed. No operation may be unfinished.
    pub(crate) fn resume(&self) -> Vec<Error> {
        if self.failure().is_some() {
            return Vec::new();
        }
        self.is_halted.store(false, SeqCst);
        std::mem::take(&mut *self.device_failures.lock())
    }

    pub(crate) fn unfinished(&self) -> usize {
        self.unfinished.load(SeqCst)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.unfinished() == 0
    }

    pub(crate) fn is_halted(&self) -> bool {
        if self.watch.is_cancelled() {
            self.fail(Error::Cancelled);
        }
        self.is_halted.load(SeqCst)
    }

    pub(crate) fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }

    /// A device's failure that nobody has taken counts as the call's.
    pub(crate) fn outcome(&self) -> Result<(), Error> {
        self.failure()
            .cloned()
            .or_else(|| self.device_failures.lock().first().cloned())
            .map_or(Ok(()), Err)
    }

    /// The most unfinished operations with which a sleeping caller would go on.
    pub(crate) fn awaited_limit(&self) -> Option<usize> {
        self.wake_below.load(SeqCst).checked_sub(1)
    }

    /// Blocks until at most `limit` operations are unfinished.
    pub(crate) fn wait_for_at_most(&self, limit: usize) {
        let is_early = || self.unfinished() > limit;
        self.clock.advance_while(&is_early);
        let mut guard = self.sleep_lock.lock();
        self.wake_below.store(limit + 1, SeqCst);
        while is_early() {
            guard = self.wake.wait(guard, None);
        }
        self.wake_below.store(0, SeqCst);
    }

    pub(crate) fn wait_for_all(&self) {
        self.wait_for_at_most(0);
    }

    /// Blocks until no operation is left, and sleeps only if that takes longer than a few wake-ups.
    pub(crate) fn wait_briefly_awake(&self) {
        let start = Instant::now();
        while !self.is_idle() && start.elapsed() < LONGEST_WAIT_AWAKE {
            thread::yield_now();
        }
        self.wait_for_all();
    }

    /// Blocks until `condition` holds, now or after some operation, or none is left.
    pub(crate) fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        loop {
            let unfinished = self.unfinished();
            if condition() || unfinished == 0 {
                return;
            }
            self.wait_for_at_most(unfinished - 1);
        }
    }
}
