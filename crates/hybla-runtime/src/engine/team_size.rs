//! The number of CPU workers, which may change, and what has been learned with each number.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::placement::{History, Model, Speed};

pub(super) struct TeamSize {
    threads: AtomicUsize,
    core_rate: f64,
    /// For one thread, for two, and so on up to the most.
    records: Vec<OnceLock<Box<TeamRecord>>>,
}

/// Times that were measured with one number of threads would mislead with another.
pub(super) struct TeamRecord {
    pub(super) threads: usize,
    pub(super) speed: Arc<Speed>,
    pub(super) history: History,
}

impl TeamSize {
    pub(super) fn new(threads: usize, cores: usize, core_rate: f64) -> Self {
        let records = (0..threads.max(cores)).map(|_| OnceLock::new()).collect();
        Self { threads: AtomicUsize::new(threads), core_rate, records }
    }

    pub(super) fn get(&self) -> usize {
        self.threads.load(Relaxed)
    }

    pub(super) fn most(&self) -> usize {
        self.records.len()
    }

    pub(super) fn set(&self, threads: usize) {
        self.threads.store(threads.clamp(1, self.most()), Relaxed);
    }

    /// That of the present number.
    pub(super) fn record(&self) -> &TeamRecord {
        let threads = self.get();
        self.records[threads - 1].get_or_init(|| {
            let speed = Arc::new(Speed::new(Model::team(threads, self.core_rate)));
            Box::new(TeamRecord { threads, speed, history: History::default() })
        })
    }
}
