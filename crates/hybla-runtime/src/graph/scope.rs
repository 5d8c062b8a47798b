//! What each worker and operation is doing or waiting for, so that a stall can be diagnosed.

mod text;
mod watchdog;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};

use hybla_device::sync::Mutex;

pub(crate) use self::text::describe;
pub(crate) use self::watchdog::Watchdog;
use crate::call::Call;
use crate::operation::Operation;
use crate::pruning::push_pruning;

/// What a CPU worker is doing.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    Looking,
    Asleep,
    /// With the pieces of another thread's task.
    Helping,
    /// Chunks of transfers.
    Carrying,
    /// The operation with this sequence number.
    Running(u64),
}

/// An [`Activity`] that any thread can read, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Doing(AtomicU64);

impl Doing {
    pub(crate) fn set(&self, activity: Activity) {
        let code = match activity {
            Activity::Looking => 0,
            Activity::Asleep => 1,
            Activity::Helping => 2,
            Activity::Carrying => 3,
            Activity::Running(sequence) => 4 + sequence,
        };
        self.0.store(code, Relaxed);
    }

    fn get(&self) -> Activity {
        match self.0.load(Relaxed) {
            0 => Activity::Looking,
            1 => Activity::Asleep,
            2 => Activity::Helping,
            3 => Activity::Carrying,
            code => Activity::Running(code - 4),
        }
    }
}

/// The calls that use a pool's workers.
#[derive(Default)]
pub(crate) struct Register(Mutex<Vec<Weak<Call>>>);

impl Register {
    /// For the calling thread. Only a call's first entry counts.
    pub(crate) fn enter(&self, call: &Arc<Call>, routine: &'static str) {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        call.roll.origin.get_or_init(|| {
            let mut calls = self.0.lock();
            calls.retain(|call| call.strong_count() > 0);
            calls.push(Arc::downgrade(call));
            (NEXT_NUMBER.fetch_add(1, Relaxed), routine, thread::current())
        });
    }

    fn calls(&self) -> Vec<Arc<Call>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// A call's operations.
#[derive(Default)]
pub(crate) struct Roll {
    /// Its number, its routine and its caller.
    origin: OnceLock<(u64, &'static str, Thread)>,
    /// How many it has started, and a list that has at least the unfinished ones.
    operations: Mutex<(usize, Vec<Weak<Operation>>)>,
}

impl Roll {
    pub(crate) fn enter(&self, operation: &Arc<Operation>) {
        let routine = operation.work.task().map_or("transfer", |task| task.demand.routine);
        operation.work.workers().calls.enter(&operation.call, routine);

        let (started, listed) = &mut *self.operations.lock();
        push_pruning(listed, Arc::downgrade(operation), |earlier| earlier.strong_count() > 0);
        *started += 1;
    }

    fn number(&self) -> Option<u64> {
        self.origin.get().map(|origin| origin.0)
    }

    fn started(&self) -> usize {
        self.operations.lock().0
    }

    fn unfinished(&self) -> Vec<Arc<Operation>> {
        let mut operations: Vec<_> =
            self.operations.lock().1.iter().filter_map(Weak::upgrade).collect();
        operations.retain(|operation| !operation.is_finished());
        operations
    }
}
