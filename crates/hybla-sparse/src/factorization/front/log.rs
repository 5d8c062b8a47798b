//! What the fronts of one factorization find out together, whoever eliminates them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hybla_runtime::sync::Mutex;

use super::Dependent;
use crate::support::reserve;
use crate::{Error, Result};

pub(crate) struct Findings {
    /// The entries that delayed pivots have added to the fronts, and how many they may.
    excess: AtomicUsize,
    most_excess: usize,
    /// A's rows and columns that could not be eliminated.
    leftovers: Mutex<Vec<Dependent>>,
}

impl Findings {
    pub(crate) fn new(most_excess: usize) -> Self {
        Self { excess: AtomicUsize::new(0), most_excess, leftovers: Mutex::new(Vec::new()) }
    }

    pub(crate) fn excess(&self) -> usize {
        self.excess.load(Relaxed)
    }

    /// In ascending order.
    pub(crate) fn take_leftovers(&self) -> Vec<Dependent> {
        let mut leftovers = std::mem::take(&mut *self.leftovers.lock());
        leftovers.sort_unstable();
        leftovers
    }

    pub(super) fn add_excess(&self, entries: usize) -> Result {
        let total = self.excess.fetch_add(entries, Relaxed) + entries;
        if total > self.most_excess { Err(Error::OutOfMemory([total, 1])) } else { Ok(()) }
    }

    pub(super) fn add_leftovers(&self, more: impl ExactSizeIterator<Item = Dependent>) -> Result {
        if more.len() == 0 {
            return Ok(());
        }
        let mut leftovers = self.leftovers.lock();
        reserve(&mut leftovers, more.len())?;
        leftovers.extend(more);
        Ok(())
    }
}
