//! The meeting point of a calling thread and its operations.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hybla_device::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use hybla_device::sync::thread;
use hybla_device::sync::{Condvar, Mutex};
use hybla_tile::Watch;

use crate::clock::Clock;
use crate::policy::Savings;
use crate::status::Roll;
use crate::trace::Trace;
use crate::{Error, StopFlag};

const LONGEST_WAIT_AWAKE: Duration = Duration::from_millis(1);

/// Only the calling thread starts operations and waits.
#[derive(Default)]
pub(crate) struct Call {
    pub(crate) clock: Clock,
    pub(crate) trace: Option<Arc<Trace>>,
    pub(crate) savings: Savings,
    /// The caller's, which the workers take over for its tasks.
    pub(crate) watch: Watch,
    /// Whether the cores do arithmetic beside the devices, so that none is free for polling.
    pub(crate) team_computes: AtomicBool,
    pub(crate) roll: Roll,
    pub(crate) stop: StopFlag,
    unfinished: AtomicUsize,
    /// The caller wants to be woken once fewer operations than this are left. It sets this before
    /// it reads the count, and an operation does the reverse, so one of them sees the other.
    wake_below: AtomicUsize,
    bed: Mutex<()>,
    alarm: Condvar,
    /// Set by either of the two below. An operation that sees it is skipped.
    is_halted: AtomicBool,
    failure: OnceLock<Error>,
    /// The first failure of each device, from which the call may yet recover.
    setbacks: Mutex<Vec<Error>>,
}

impl Call {
    pub(crate) fn new(clock: Clock, trace: Option<Arc<Trace>>) -> Arc<Self> {
        Arc::new(Self { clock, trace, watch: Watch::current(), ..Self::default() })
    }

    /// Counts a new operation, and returns how many are now unfinished.
    pub(crate) fn operation_started(&self) -> usize {
        self.unfinished.fetch_add(1, SeqCst) + 1
    }

    pub(crate) fn operation_finished(&self) {
        if self.unfinished.fetch_sub(1, SeqCst) <= self.wake_below.load(SeqCst) {
            drop(self.bed.lock());
            self.alarm.notify_one();
        }
    }

    /// From now on operations are skipped. The first cause is kept.
    pub(crate) fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.is_halted.store(true, SeqCst);
    }

    /// The same until the caller [resumes](Self::resume), for the failure of a device.
    pub(crate) fn set_back(&self, error: Error) {
        let mut setbacks = self.setbacks.lock();
        if setbacks.iter().all(|known| known.device_label() != error.device_label()) {
            setbacks.push(error);
        }
        self.is_halted.store(true, SeqCst);
    }

    /// Takes the setbacks, unless the call has failed. No operation may be unfinished.
    pub(crate) fn resume(&self) -> Vec<Error> {
        if self.failure().is_some() {
            return Vec::new();
        }
        self.is_halted.store(false, SeqCst);
        std::mem::take(&mut *self.setbacks.lock())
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

    /// A setback that nobody has taken counts as a failure.
    pub(crate) fn outcome(&self) -> Result<(), Error> {
        self.failure()
            .cloned()
            .or_else(|| self.setbacks.lock().first().cloned())
            .map_or(Ok(()), Err)
    }

    /// The most unfinished operations with which a sleeping caller would go on.
    pub(crate) fn awaited_limit(&self) -> Option<usize> {
        self.wake_below.load(SeqCst).checked_sub(1)
    }

    /// Blocks until at most `limit` operations are unfinished.
    pub(crate) fn wait_for_at_most(&self, limit: usize) {
        let is_early = || self.unfinished() > limit;
        if let Clock::Virtual(simulation) = &self.clock {
            while is_early() {
                simulation.advance();
            }
        }
        let mut bed = self.bed.lock();
        self.wake_below.store(limit + 1, SeqCst);
        while is_early() {
            bed = self.alarm.wait(bed, None);
        }
        self.wake_below.store(0, SeqCst);
    }

    /// Blocks until no operation is left, and sleeps only if that takes longer than a few wake-ups.
    pub(crate) fn wait_briefly_awake(&self) {
        let start = Instant::now();
        while !self.is_idle() && start.elapsed() < LONGEST_WAIT_AWAKE {
            thread::yield_now();
        }
        self.wait_for_at_most(0);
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
