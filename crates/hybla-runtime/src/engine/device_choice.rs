//! Lends a device to an algorithm that drives it by itself, and starts one for that if it pays.

use hybla_tile::Element;

use super::Engine;
use super::route::START_SECONDS;
use crate::cpu::is_worker;
use crate::gpu::Station;
use crate::policy::Model;
use crate::{DeviceHandle, Devices, Error};

/// The double-precision flop/s that a GPU is taken to have until it is up: those of a fast one, so
/// that none is left off that would have helped.
const PRESUMED_GPU_RATE: f64 = 40e12;

/// The flop/s of large products.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// On one core.
    pub core: f64,
    /// On the device that [`Engine::acquire_device`] would lend.
    pub device: f64,
}

impl Engine {
    /// `None` if no device can be lent but those with the `avoided` labels. It starts nothing,
    /// unless the answer must be reproducible.
    pub fn rates(&self, element: Element, avoided: &[String]) -> Result<Option<Rates>, Error> {
        if !self.allows_devices() || is_worker() || self.settings.simulation.is_some() {
            return Ok(None);
        }
        if self.settings.is_reproducible {
            self.roster()?;
        }
        let device = match (self.fleet.roster(), &self.settings.devices) {
            (Some(_), _) => self.roomiest(avoided).map(|station| station.speed.claimed()),
            (None, Devices::Emulated(all)) => {
                all.first().map(|first| Model::device(first.rate, 2.0))
            }
            (None, _) => Some(Model::device(PRESUMED_GPU_RATE, 2.0)),
        };
        let team = self.team.record();
        let core = team.speed.claimed().rate(element) / team.threads as f64;
        Ok(device.map(|device| Rates { core, device: device.rate(element) }))
    }

    /// A device for work that it would shorten by this much, unless that is too little to wait for
    /// optional devices to start. A reproducible call always waits.
    pub fn acquire_device(
        &self,
        seconds_saved: f64,
        avoided: &[String],
    ) -> Result<Option<DeviceHandle>, Error> {
        if self.goes_ahead_of_devices() && seconds_saved < START_SECONDS {
            if self.fleet.is_worth_starting(seconds_saved) {
                self.fleet.start_in_background(&self.settings, &self.pool()?.queues);
            }
            self.fleet.note_work_without_it(seconds_saved);
            return Ok(None);
        }
        self.roster()?;
        Ok(self
            .roomiest(avoided)
            .map(|station| DeviceHandle::new(station, self.settings.trace.clone())))
    }

    /// Why a device that the settings allow is left out, if they have been started.
    pub fn fallback(&self) -> Option<String> {
        self.fleet.roster().filter(|_| self.allows_devices())?.first_failure()
    }

    /// The first among equals. What other calls hold must not sway a reproducible choice.
    fn roomiest(&self, avoided: &[String]) -> Option<&Station> {
        let room = |Station { memory, .. }: &Station| {
            if self.settings.is_reproducible { memory.cap() } else { memory.room() }
        };
        let stations = self.fleet.roster()?.in_service();
        stations
            .filter(|station| !avoided.contains(&station.context.info().label))
            .min_by_key(|station| std::cmp::Reverse(room(station)))
    }
}
