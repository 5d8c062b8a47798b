//! Where a calling thread starts operations, and the list of them from which a stall is diagnosed.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};

use hybla_device::sync::Mutex;

use super::call::Call;
use super::operation::{Executor, Operation};
use super::platform::Platform;
use super::pruning::push_pruning;
use super::work::Work;
use crate::observe::Trace;
use crate::placement::Prediction;

/// The calls of one engine.
pub(crate) struct Registry {
    pub(crate) platform: Arc<dyn Platform>,
    logs: Mutex<Vec<Weak<CallLog>>>,
}

/// The calling thread's end of a call. Dropping it waits for the operations.
pub(crate) struct Scope {
    pub(crate) call: Arc<Call>,
    pub(crate) platform: Arc<dyn Platform>,
    log: Arc<CallLog>,
}

/// What other threads can see of a call.
pub(crate) struct CallLog {
    pub(crate) call: Arc<Call>,
    pub(crate) routine: &'static str,
    pub(crate) caller: Thread,
    number: u64,
    /// How many it has started, and a list that has at least the unfinished ones.
    operations: Mutex<(usize, Vec<Weak<Operation>>)>,
}

impl Registry {
    pub(crate) fn new(platform: Arc<dyn Platform>) -> Self {
        Self { platform, logs: Mutex::default() }
    }

    /// Begins a call of this thread's.
    pub(crate) fn begin(&self, routine: &'static str, trace: Option<Arc<Trace>>) -> Scope {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        let call = Call::new(self.platform.clone(), trace);
        let (caller, number) = (thread::current(), NEXT_NUMBER.fetch_add(1, Relaxed));
        let operations = Mutex::default();
        let log = Arc::new(CallLog { call: call.clone(), routine, caller, number, operations });
        push_pruning(&mut self.logs.lock(), Arc::downgrade(&log), |log| log.strong_count() > 0);
        Scope { call, platform: Arc::clone(&self.platform), log }
    }

    pub(crate) fn logs(&self) -> Vec<Arc<CallLog>> {
        self.logs.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

impl Scope {
    /// Creates an operation that runs once `predecessors` allow.
    pub(crate) fn start(
        &self,
        executor: Arc<dyn Executor>,
        work: Work,
        prediction: Option<Prediction>,
        predecessors: &[Arc<Operation>],
    ) -> Arc<Operation> {
        let executor = self.platform.executor(executor);
        let operation = Operation::new(&self.call, executor, work, prediction, predecessors);
        let mut log = self.log.operations.lock();
        push_pruning(&mut log.1, Arc::downgrade(&operation), |earlier| earlier.strong_count() > 0);
        log.0 += 1;
        drop(log);
        operation.run_after(predecessors);
        operation
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.call.wait_for_all();
    }
}

impl CallLog {
    /// No other call has the same value, and it changes whenever an operation starts or finishes.
    pub(crate) fn progress(&self) -> (u64, usize, usize) {
        (self.number, self.operations.lock().0, self.call.unfinished())
    }

    pub(crate) fn unfinished(&self) -> Vec<Arc<Operation>> {
        let listed: Vec<_> = self.operations.lock().1.iter().filter_map(Weak::upgrade).collect();
        listed.into_iter().filter(|operation| !operation.is_finished()).collect()
    }
}
