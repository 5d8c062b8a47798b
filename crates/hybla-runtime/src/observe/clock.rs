//! The one source of time for predictions, measurements and traces.

use std::sync::Arc;
use std::time::Instant;

use hybla_device::fork::Once;

use crate::Simulation;

#[derive(Clone, Default)]
pub(crate) enum Clock {
    #[default]
    Wall,
    Virtual(Arc<Simulation>),
}

impl Clock {
    /// In seconds.
    pub(crate) fn now(&self) -> f64 {
        match self {
            Self::Wall => wall_time(),
            Self::Virtual(simulation) => simulation.now(),
        }
    }
}

/// The seconds since this process first asked.
pub(crate) fn wall_time() -> f64 {
    static EPOCH: Once<Instant> = Once::new();
    EPOCH.get_or_init(Instant::now).elapsed().as_secs_f64()
}
