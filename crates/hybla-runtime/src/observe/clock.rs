//! The one source of time for predictions, measurements and traces.

use std::time::Instant;

use hybla_device::fork::Once;

pub(crate) trait Clock: Send + Sync {
    /// In seconds.
    fn now(&self) -> f64 {
        wall_time()
    }

    /// Called before a thread sleeps, for a clock that does not move by itself.
    fn advance_while(&self, _is_waiting: &dyn Fn() -> bool) {}
}

/// The seconds since this process first asked.
pub(crate) fn wall_time() -> f64 {
    static EPOCH: Once<Instant> = Once::new();
    EPOCH.get_or_init(Instant::now).elapsed().as_secs_f64()
}
