//! Holds a resident matrix's state, and makes it anew in the child of a fork.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hybla_device::fork::PerProcess;
use hybla_device::sync::{Mutex, MutexGuard};

use super::{Copies, Coverage, State};

pub(super) struct Ledger {
    shape: [usize; 2],
    pages: PerProcess<Page>,
}

/// The atomics are as of the last summary. They serve those who cannot take the lock.
struct Page {
    state: Mutex<State>,
    entries_on_device: AtomicUsize,
    is_whole_on_host: AtomicBool,
}

impl Page {
    fn new(shape: [usize; 2], loss: Option<String>) -> Self {
        let (coverage, is_whole) = (Coverage::uniform(shape, Copies::Host), loss.is_none());
        Self {
            state: Mutex::new(State { coverage, mirror: None, users: 0, calls: 0, loss }),
            entries_on_device: 0.into(),
            is_whole_on_host: is_whole.into(),
        }
    }
}

impl Ledger {
    /// For a matrix that is on the host.
    pub(super) fn new(shape: [usize; 2]) -> Self {
        Self { shape, pages: PerProcess::new(Page::new(shape, None)) }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.page().state.lock()
    }

    pub(super) fn try_lock(&self) -> Option<MutexGuard<'_, State>> {
        self.page().state.try_lock()
    }

    pub(super) fn entries_on_device(&self) -> usize {
        self.page().entries_on_device.load(Ordering::Relaxed)
    }

    /// Call it when entries have moved or have been lost.
    pub(super) fn summarise(&self, state: &State) {
        let (page, everything) = (self.page(), self.shape.map(|len| 0..len));
        let count = |copies| -> usize {
            let areas = state.coverage.find(&everything, copies);
            areas.map(|[rows, cols]| rows.len() * cols.len()).sum()
        };
        let only_on_device = count(Copies::Device);
        page.entries_on_device.store(only_on_device + count(Copies::Both), Ordering::Relaxed);
        page.is_whole_on_host.store(only_on_device == 0 && state.loss.is_none(), Ordering::Release);
    }

    fn page(&self) -> &Page {
        self.pages.get(|parents| {
            let is_whole = parents.is_whole_on_host.load(Ordering::Acquire);
            let loss =
                || "its entries were not all on the host when this process was forked".into();
            Page::new(self.shape, (!is_whole).then(loss))
        })
    }
}
