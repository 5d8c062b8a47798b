//! The executors of one call, which devices may join as it runs.

use std::sync::Arc;

use super::Dispatcher;
use super::cache::Cache;
use crate::fleet::Fleet;
use crate::gpu::Station;
use crate::policy::{Outlook, Place, Speed};
use crate::{Steps, Workload};

pub(crate) struct Executors<'e> {
    pub(crate) team: &'e Arc<Speed>,
    pub(crate) stations: Vec<&'e Station>,
    /// Devices that are not up yet.
    pub(crate) expected: Option<&'e Fleet>,
    /// Whether the devices were chosen over the CPU for the call as a whole.
    pub(crate) won_the_call: bool,
}

impl Executors<'_> {
    /// Whether the team is all there is, so that nothing needs to be predicted.
    pub(super) fn is_team_alone(&self) -> bool {
        self.stations.is_empty() && self.expected.is_none()
    }

    pub(super) fn speed(&self, place: Place) -> &Arc<Speed> {
        match place {
            Place::Host => self.team,
            Place::Device(device) => &self.stations[device].speed,
        }
    }

    pub(crate) fn outlook(&self, workload: Workload, now: f64) -> Outlook {
        let (mut arithmetic, mut links, mut team_fraction) = (0.0, 0.0, 0.0);
        for station in &self.stations {
            arithmetic += station.speed.model(workload.element, now).rate(workload.element);
            station.link.speed.forget_if_stale(now);
            links += station.link.speed.rate();
            team_fraction += station.link.speed.team_fraction();
        }
        // Each of several devices needs a part of what the others have, too.
        let crossing = workload.bytes * (self.stations.len() as f64).sqrt() / links;
        let team = Workload { steps: Steps::None, ..workload };
        Outlook {
            workload,
            team: team.seconds_on_team(self.team.model(workload.element, now)),
            devices: workload.flops / arithmetic,
            links: crossing,
            staging: crossing * team_fraction,
        }
    }
}

impl Dispatcher<'_> {
    /// The call as far as it is known, since a stream of tasks tells its size only as it goes.
    pub(super) fn workload(&self) -> Workload {
        Workload { flops: self.workload.flops.max(self.agenda.total_flops()), ..self.workload }
    }

    /// For a task that could run on a device: starts the expected ones if the call is worth it,
    /// and takes them in if they are up.
    pub(super) fn welcome_devices(&mut self) {
        let Some(fleet) = self.executors.expected else { return };
        let (workload, now) = (self.workload(), self.call.clock.now());
        if fleet.is_worth_starting(
            workload.seconds_on_team(self.executors.team.model(workload.element, now)),
        ) {
            fleet.start_in_background(self.settings, &self.pool.queues);
        }
        let Some(roster) = fleet.roster() else { return };
        self.executors.expected = None;
        for station in roster.in_service() {
            self.executors.stations.push(station);
            self.caches.push(Cache::default());
            self.usage.devices.push(station.empty_tally());
            self.tiles.iter_mut().for_each(|entry| entry.cached.push(None));
        }
    }
}
