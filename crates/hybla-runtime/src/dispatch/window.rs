//! The tasks that have been announced and not yet dispatched, as far as placement needs them.

use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Agenda {
    /// The number of the task that is being dispatched, or is next.
    first: u64,
    /// For it and each later one, the flops of all announced before that one.
    preceding: VecDeque<f64>,
    total: f64,
}

impl Agenda {
    /// Returns the task's number.
    pub(super) fn announce(&mut self, flops: f64) -> u64 {
        self.preceding.push_back(self.total);
        self.total += flops;
        self.first + self.preceding.len() as u64 - 1
    }

    pub(super) fn move_on(&mut self) {
        self.preceding.pop_front();
        self.first += 1;
    }

    pub(super) fn total_flops(&self) -> f64 {
        self.total
    }

    /// The flops between the task that is being dispatched and a later one, or else the end.
    pub(super) fn flops_before(&self, task: Option<u64>) -> f64 {
        let at = |task: u64| self.preceding.get((task - self.first) as usize).copied();
        task.and_then(at).unwrap_or(self.total) - at(self.first + 1).unwrap_or(self.total)
    }
}
