//! Predicts what a task would cost in each place.

use std::time::Instant;

use hybla_device::Direction;
use hybla_tile::Element;
use smallvec::SmallVec;

use super::Dispatcher;
use crate::Task;
use crate::directory::Entry;
use crate::placement::{Offer, Place, Quota, choose};
use crate::rates::{Demand, Rates};

/// What taking a half-finished tile from another device is charged. It crosses two links and may
/// well come back, so a chain of updates should move only to mend a real imbalance.
const MIGRATION_TRANSFERS: f64 = 8.0;

impl Dispatcher<'_> {
    pub(super) fn demand_of(&self, task: &Task) -> Demand {
        let entries = task.distinct_accesses().map(|access| &self.tiles[access.tile.0]);
        Demand {
            cost: task.cost,
            element: entries.clone().next().map_or(Element::F64, |entry| entry.block.element()),
            bytes: entries.map(Entry::bytes).fold(0, usize::saturating_add),
        }
    }

    pub(super) fn best_offer(&self, task: &Task, demand: Demand) -> Offer {
        let devices: SmallVec<[Offer; 4]> = (0..self.stations.len())
            .filter(|&device| !task.host_only && self.could_hold(task, device))
            .map(|device| self.offer(task, demand, Place::Device(device)))
            .collect();
        let quota = self.forced_share.map(|share| {
            let device_flops: f64 = self.usage.devices.iter().map(|(_, tally)| tally.flops).sum();
            Quota {
                share,
                device_flops,
                total_flops: device_flops + self.usage.cpu.flops,
                task_flops: demand.flops(),
            }
        });
        choose(self.offer(task, demand, Place::Host), &devices, quota)
    }

    pub(super) fn offer(&self, task: &Task, demand: Demand, place: Place) -> Offer {
        let (rate, queue, run) = match place {
            Place::Host => {
                // Staging is the team's work too, and goes first.
                let staging: f64 =
                    self.stations.iter().map(|station| station.link.total_backlog()).sum();
                (
                    self.rates.team_rate(demand.element),
                    self.pool.backlog.seconds() + staging,
                    self.rates.team_seconds(demand),
                )
            }
            Place::Device(device) => {
                let (station, info) = (self.stations[device], self.stations[device].context.info());
                (
                    Rates::device_rate(info, demand.element),
                    station.backlog.seconds(),
                    Rates::device_seconds(info, demand),
                )
            }
        };
        let mut offer = Offer { place, rate, queue, inputs: 0.0, fetch: 0.0, run, write_back: 0.0 };
        if self.stations.is_empty() {
            return offer;
        }
        let now = Instant::now();
        for access in task.distinct_accesses() {
            let entry = &self.tiles[access.tile.0];
            let transfer = self.rates.transfer_seconds(entry.bytes());
            if access.reads {
                let calls = entry
                    .mirrored()
                    .map_or(1, |mirrored| self.attachments[mirrored.attachment].reuse);
                let uses = entry.uses.len() * if place == Place::Host { 1 } else { calls };
                offer.inputs = offer.inputs.max(self.seconds_until_fetchable(entry, place, now));
                offer.fetch += f64::from(hops(entry, place)) * transfer / uses as f64;
            }
            if let (Place::Device(device), true) = (place, access.writes) {
                offer.write_back += match entry.dirty_on() {
                    Some(holder) if holder != device => MIGRATION_TRANSFERS * transfer,
                    None if !self.may_stay(entry, place) => transfer / entry.writes_left as f64,
                    _ => 0.0,
                };
            }
        }
        offer
    }

    fn seconds_until_fetchable(&self, entry: &Entry, place: Place, now: Instant) -> f64 {
        let source = if entry.is_valid_at(place) {
            place
        } else {
            entry.dirty_on().map_or(Place::Host, Place::Device)
        };
        let writer = entry.replica(source).and_then(|replica| replica.conflicts(false).next());
        let written = writer.map_or(0.0, |writer| {
            writer.predicted_finish.saturating_duration_since(now).as_secs_f64()
        });
        match place {
            Place::Device(device) if source != place => {
                written.max(self.stations[device].link.backlog(Direction::Up).seconds())
            }
            _ => written,
        }
    }
}

/// Transfers needed to make a tile valid in `place`. Between devices it travels by way of home.
fn hops(entry: &Entry, place: Place) -> u8 {
    let is_home =
        entry.home.valid && entry.mirrored().is_none_or(|mirrored| !mirrored.home_is_behind);
    match place {
        Place::Host => u8::from(!is_home),
        Place::Device(_) if entry.is_valid_at(place) => 0,
        Place::Device(_) => 1 + u8::from(!is_home),
    }
}
