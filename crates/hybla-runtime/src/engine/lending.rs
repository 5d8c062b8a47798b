//! Lends a device to an algorithm that drives it by itself, and starts one for that if it pays.

use hybla_tile::Element;

use super::Engine;
use super::route::START_SECONDS;
use crate::cpu::is_worker;
use crate::gpu::Station;
use crate::policy::Model;
use crate::{Devices, Error, Outpost};

/// The double-precision flop/s that a GPU is taken to have until it is up: those of a fast one, so
/// that none is left off that would have helped.
const PRESUMED_GPU_RATE: f64 = 40e12;

/// The flop/s of large products.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// On one core.
    pub core: f64,
    /// On the device that [`Engine::outpost`] would lend.
    pub device: f64,
}

impl Engine {
    /// `None` if no device can be lent. It starts nothing.
    pub fn rates(&self, element: Element) -> Option<Rates> {
        if !self.allows_devices() || is_worker() || self.settings.simulation.is_some() {
            return None;
        }
        let device = match (self.fleet.roster(), &self.settings.devices) {
            (Some(_), _) => self.roomiest()?.speed.claimed(),
            (None, Devices::Emulated(all)) => Model::device_with_rate(all.first()?.rate),
            (None, _) => Model::device_with_rate(PRESUMED_GPU_RATE),
        };
        let core = self.team.claimed().rate(element) / self.settings.threads as f64;
        Some(Rates { core, device: device.rate(element) })
    }

    /// A device for work that it would shorten by this much, unless that is too little to wait for
    /// optional devices to start.
    pub fn outpost(&self, seconds_saved: f64) -> Result<Option<Outpost>, Error> {
        let may_go_without = self.settings.devices_are_optional && !self.is_forced();
        if may_go_without && self.fleet.roster().is_none() && seconds_saved < START_SECONDS {
            if self.fleet.is_worth_starting(seconds_saved) {
                self.fleet.start_in_background(&self.settings, &self.pool()?.queues);
            }
            self.fleet.note_work_without_it(seconds_saved);
            return Ok(None);
        }
        self.roster()?;
        Ok(self.roomiest().map(|station| Outpost::new(station, self.settings.trace.clone())))
    }

    /// Why a device that the settings allow is left out, if they have been started.
    pub fn fallback(&self) -> Option<String> {
        self.fleet.roster()?.first_failure()
    }

    fn roomiest(&self) -> Option<&Station> {
        let stations = self.fleet.roster()?.in_service();
        stations.min_by_key(|station| std::cmp::Reverse(station.memory.room()))
    }
}
