//! The delayed and the null pivots of one factorization, whoever eliminates its fronts.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hybla_runtime::sync::Mutex;

use super::Dependent;
use crate::support::reserve;
use crate::{Error, Result};

pub(crate) struct PivotLog {
    /// The entries that delayed pivots have added to the fronts, and how many they may.
    extra_fill: AtomicUsize,
    fill_limit: usize,
    /// A's rows and columns that could not be eliminated.
    null_pivots: Mutex<Vec<Dependent>>,
}

impl PivotLog {
    pub(crate) fn new(fill_limit: usize) -> Self {
        Self { extra_fill: AtomicUsize::new(0), fill_limit, null_pivots: Mutex::new(Vec::new()) }
    }

    pub(crate) fn extra_fill(&self) -> usize {
        self.extra_fill.load(Relaxed)
    }

    /// In ascending order.
    pub(crate) fn take_null_pivots(&self) -> Vec<Dependent> {
        let mut null_pivots = std::mem::take(&mut *self.null_pivots.lock());
        null_pivots.sort_unstable();
        null_pivots
    }

    pub(super) fn add_fill(&self, entries: usize) -> Result {
        let total = self.extra_fill.fetch_add(entries, Relaxed) + entries;
        if total > self.fill_limit { Err(Error::OutOfMemory([total, 1])) } else { Ok(()) }
    }

    pub(super) fn add_null_pivots(&self, more: impl ExactSizeIterator<Item = Dependent>) -> Result {
        if more.len() == 0 {
            return Ok(());
        }
        let mut null_pivots = self.null_pivots.lock();
        reserve(&mut null_pivots, more.len())?;
        null_pivots.extend(more);
        Ok(())
    }
}
