//! Where a resident matrix is valid, behind a lock that is made anew in the child of a fork.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hybla_device::fork::PerProcess;
use hybla_device::sync::{Mutex, MutexGuard};

use super::coverage::{Copies, Coverage};
use crate::error::Error;
use crate::executors::{DeviceState, Lease, MemoryPool};

pub(super) struct Residency {
    pub(super) coverage: Coverage,
    pub(super) mirror: Option<Mirror>,
    /// The calls that are using the mirror, which cannot be evicted meanwhile.
    pub(super) users: usize,
    /// The calls that have used the matrix.
    pub(super) calls: usize,
    /// Why its contents are no longer known.
    pub(super) loss: Option<String>,
}

pub(super) struct Mirror {
    pub(super) memory: Lease,
    pub(super) device: Arc<DeviceState>,
}

impl Residency {
    pub(super) fn check_intact(&self) -> Result<(), Error> {
        self.loss.clone().map_or(Ok(()), |cause| Err(Error::Lost(cause)))
    }

    pub(super) fn has_mirror_in(&self, pool: &MemoryPool) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.memory.is_from(pool))
    }
}

pub(super) struct StateLock {
    shape: [usize; 2],
    per_process: PerProcess<Summarised>,
}

/// The atomics are as of the last summary. They serve those who cannot take the lock.
struct Summarised {
    state: Mutex<Residency>,
    entries_on_device: AtomicUsize,
    is_whole_on_host: AtomicBool,
}

impl Summarised {
    fn new(shape: [usize; 2], loss: Option<String>) -> Self {
        let (coverage, is_whole) = (Coverage::uniform(shape, Copies::Host), loss.is_none());
        Self {
            state: Mutex::new(Residency { coverage, mirror: None, users: 0, calls: 0, loss }),
            entries_on_device: 0.into(),
            is_whole_on_host: is_whole.into(),
        }
    }
}

impl StateLock {
    /// For a matrix that is on the host.
    pub(super) fn new(shape: [usize; 2]) -> Self {
        Self { shape, per_process: PerProcess::new(Summarised::new(shape, None)) }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Residency> {
        self.own().state.lock()
    }

    pub(super) fn try_lock(&self) -> Option<MutexGuard<'_, Residency>> {
        self.own().state.try_lock()
    }

    pub(super) fn entries_on_device(&self) -> usize {
        self.own().entries_on_device.load(Ordering::Relaxed)
    }

    /// Call it when entries have moved or have been lost.
    pub(super) fn summarise(&self, state: &Residency) {
        let (own, everything) = (self.own(), self.shape.map(|len| 0..len));
        let count = |copies| -> usize {
            let areas = state.coverage.find(&everything, copies);
            areas.map(|[rows, cols]| rows.len() * cols.len()).sum()
        };
        let only_on_device = count(Copies::Device);
        own.entries_on_device.store(only_on_device + count(Copies::Both), Ordering::Relaxed);
        own.is_whole_on_host.store(only_on_device == 0 && state.loss.is_none(), Ordering::Release);
    }

    fn own(&self) -> &Summarised {
        self.per_process.get(|parents| {
            let is_whole = parents.is_whole_on_host.load(Ordering::Acquire);
            let loss =
                || "its entries were not all on the host when this process was forked".into();
            Summarised::new(self.shape, (!is_whole).then(loss))
        })
    }
}
