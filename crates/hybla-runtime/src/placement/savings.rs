//! Whether a call's tasks are too short to be worth handing to the workers.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// About what it costs to pass a task to another core and learn that it is done.
const HANDOVER_NANOSECONDS: i64 = 2_000;
/// The savings at which the caller takes over, and the most that are remembered either way.
const CONVINCING_NANOSECONDS: i64 = 100_000;
const MOST_NANOSECONDS: i64 = 2 * CONVINCING_NANOSECONDS;
const LEAST_NANOSECONDS: i64 = -1_000_000_000;

/// What running the recent tasks on the caller did save, or would have. So one long task ends that,
/// until as many short ones have followed as would make up for it.
#[derive(Default)]
pub(crate) struct Savings(AtomicI64);

impl Savings {
    pub(crate) fn record(&self, task_seconds: f64) {
        let saved = HANDOVER_NANOSECONDS - (task_seconds * 1e9) as i64;
        let add = |total: i64| Some((total + saved).clamp(LEAST_NANOSECONDS, MOST_NANOSECONDS));
        _ = self.0.fetch_update(Relaxed, Relaxed, add);
    }

    pub(crate) fn forfeit(&self) {
        self.0.fetch_min(0, Relaxed);
    }

    pub(crate) fn favour_caller(&self) -> bool {
        self.0.load(Relaxed) >= CONVINCING_NANOSECONDS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(runs: &[(usize, f64)]) -> bool {
        let savings = Savings::default();
        runs.iter().for_each(|&(count, seconds)| (0..count).for_each(|_| savings.record(seconds)));
        savings.favour_caller()
    }

    #[test]
    fn only_a_long_run_of_short_tasks_favours_the_caller() {
        assert!(after(&[(100, 1e-7)]));
        assert!(!after(&[(10, 1e-7)]) && !after(&[(100_000, 3e-6)]));
    }

    #[test]
    fn a_long_task_must_be_made_up_for() {
        assert!(!after(&[(100_000, 1e-7), (1, 0.01), (1_000, 1e-7)]));
        assert!(after(&[(1, 0.01), (10_000, 1e-7)]));
    }
}
