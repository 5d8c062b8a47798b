//! What a call would take, for a caller that can choose between algorithms.

use hybla_tile::HeldExceptions;

use super::resources::Engine;
use super::route::{Request, Route};
use crate::error::Error;
use crate::placement::Workload;

/// What to expect of a call.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    /// Its length.
    pub seconds: f64,
    /// Whether the devices would get it, rather than the cores alone.
    pub on_devices: bool,
}

impl Engine {
    /// For a call on host memory that began now, by the rates learnt in its precision.
    ///
    /// It answers for the cores while optional devices are not up, and waits for a start only
    /// where every call does: with required devices, a forced share or tile, or reproducible bits.
    /// The times of whole calls only choose between cores and devices, since they could not be
    /// compared with the forecast for a call that has never run.
    pub fn forecast(&self, workload: &Workload) -> Result<Forecast, Error> {
        let (_exceptions, workload) = (HeldExceptions::new(), *workload);
        let request = Request { workload, ..Request::default() };
        let on_devices = !self.goes_ahead_of_devices() && self.route(&request)?.0 == Route::Devices;
        let executors = self.executors(if on_devices { Route::Devices } else { Route::Workers });
        if executors.devices.is_empty() {
            return Ok(Forecast { seconds: self.seconds_on_team(&workload), on_devices: false });
        }
        let estimate = executors.estimate(workload, self.platform.now());
        let seconds = match self.settings.fixed_share() {
            Some(share) => estimate.seconds_with_share(share),
            None => estimate.seconds_with_devices(),
        };
        Ok(Forecast { seconds, on_devices })
    }
}
