//! Predicts what a task would cost in each place.

use std::sync::atomic::Ordering;

use hybla_device::Direction;
use smallvec::SmallVec;

use super::Dispatcher;
use crate::Task;
use crate::directory::Entry;
use crate::fleet::Fleet;
use crate::policy::{Demand, HORIZON_SECONDS, Offer, Place, Quota, Stance, choose};

/// What taking a half-finished tile to a device is charged. It may well go back, so a chain of
/// updates should move only to mend a real imbalance. Taking one home is free: it must go anyway.
const MIGRATION_TRANSFERS: f64 = 4.0;
/// However long they are, an executor has this many tasks to go on with.
const HORIZON_TASKS: f64 = 2.0;

impl Dispatcher<'_> {
    /// Waits until the task's best place is within the horizon.
    pub(super) fn place(&mut self, task: &Task, demand: Demand) -> Place {
        if task.host_only || self.executors.is_team_alone() {
            return Place::Host;
        }
        let (call, mut place) = (self.call.clone(), Place::Host);
        call.wait_until(|| {
            self.welcome_devices();
            let (offer, horizon) = self.best_offer(task, demand);
            place = offer.place;
            // Waiting helps only where there is a choice that more progress could change.
            offer.queue <= horizon
                || self.settings.share.is_some()
                || self.may_leave_cores_idle(task, place)
        });
        place
    }

    /// A user's task takes one core, so a long queue may be a single chain, with tasks for the other
    /// cores still to come. Only devices that are about to join are worth that.
    fn may_leave_cores_idle(&self, task: &Task, place: Place) -> bool {
        place == Place::Host
            && task.cost.single_core
            && !self.executors.expected.is_some_and(Fleet::is_starting)
    }

    /// With the queue beyond which it is too early to take it.
    fn best_offer(&self, task: &Task, demand: Demand) -> (Offer, f64) {
        let now = self.call.clock.now();
        let rate =
            |place| self.executors.speed(place).model(demand.element, now).rate(demand.element);
        let devices = (0..self.executors.stations.len()).map(Place::Device);
        let total_rate = rate(Place::Host) + devices.clone().map(rate).sum::<f64>();
        let offer_in = |place| {
            let offer = self.offer(task, demand, place, now);
            match task.urgent {
                true => Offer {
                    queue: 0.0,
                    displacement: offer.run.load * rate(place) / total_rate,
                    ..offer
                },
                false => offer,
            }
        };
        let devices: SmallVec<[Offer; 4]> = (0..self.executors.stations.len())
            .filter(|&device| self.could_hold(task, device))
            .map(|device| offer_in(Place::Device(device)))
            .collect();
        let slack = if task.urgent { 0.0 } else { self.flops_before_next_use(task) / total_rate };
        let best = choose(offer_in(Place::Host), &devices, slack, self.stance(demand, now));

        // A device that is waiting for a transfer must not lose all its tasks to a shorter queue.
        let links = self.executors.stations.iter().map(|station| &station.link.speed);
        let transfer = links.map(|link| link.transfer_seconds(demand.bytes)).fold(0.0, f64::max);
        // Where no rate decides, looking far ahead risks nothing, and tiles arrive in time.
        let horizon = match self.settings.is_reproducible {
            true => HORIZON_SECONDS.end,
            false => self.executors.speed(best.place).horizon(),
        };
        (best, horizon.max(HORIZON_TASKS * best.run.latency).max(transfer))
    }

    fn stance(&self, demand: Demand, now: f64) -> Stance {
        if let Some(share) = self.settings.fixed_share() {
            let on_devices: f64 = self.usage.devices.iter().map(|(_, tally)| tally.flops).sum();
            let (placed, task) = (on_devices + self.usage.cpu.flops, demand.flops());
            // Forced tiles are for tests, which want them to cross the link often. And where a tile
            // is may depend on timing.
            let left = if self.settings.tile.is_some() || self.settings.is_reproducible {
                0.0
            } else {
                self.agenda.flops_before(None)
            };
            return Stance::Forced(Quota { share, on_devices, placed, task, left });
        }
        let team_computes = self.executors.outlook(self.workload(), now).team_computes();
        self.call.team_computes.store(team_computes, Ordering::Relaxed);
        match team_computes {
            true => Stance::Sharing,
            false if self.executors.won_the_call => Stance::OnlyFeeding,
            false => Stance::Feeding,
        }
    }

    fn flops_before_next_use(&self, task: &Task) -> f64 {
        let written = task.distinct_accesses().filter(|access| access.writes);
        let next_uses = written.filter_map(|access| self.tiles[access.tile.0].uses.get(1).copied());
        self.agenda.flops_before(next_uses.min())
    }

    fn offer(&self, task: &Task, demand: Demand, place: Place, now: f64) -> Offer {
        let (speed, stations) = (self.executors.speed(place), &self.executors.stations);
        let mut offer = Offer {
            place,
            queue: speed.backlog.seconds(now),
            inputs: 0.0,
            fetch: 0.0,
            run: speed.predict(demand, now),
            write_back: 0.0,
            moves_tile: false,
            migration: 0.0,
            displacement: 0.0,
        };
        if place == Place::Host {
            // Staging is the team's work too, and goes first.
            offer.queue +=
                stations.iter().map(|station| station.link.speed.staging_backlog(now)).sum::<f64>();
        }
        for access in task.distinct_accesses() {
            let entry = &self.tiles[access.tile.0];
            let crossing = |end: Place| match end {
                Place::Host => 0.0,
                Place::Device(device) => {
                    stations[device].link.speed.transfer_seconds(entry.bytes())
                }
            };
            if access.reads {
                let source = source_of(entry, place);
                offer.inputs =
                    offer.inputs.max(self.seconds_until_fetchable(entry, source, place, now));
                if source != place {
                    let mirrored = entry.mirrored().filter(|_| place != Place::Host);
                    let calls =
                        mirrored.map_or(1, |mirrored| self.attachments[mirrored.attachment].reuse);
                    // Between devices it travels by way of home.
                    offer.fetch +=
                        (crossing(source) + crossing(place)) / (entry.uses.len() * calls) as f64;
                }
            }
            if !access.writes || entry.is_workspace() {
                continue;
            }
            if let Some(holder) = entry.last_writer.filter(|&holder| holder != place) {
                offer.moves_tile = true;
                offer.migration += match (holder, place) {
                    (_, Place::Host) => 0.0,
                    (Place::Host, _) if entry.writes_left == 1 => 0.0,
                    (Place::Host, _) => MIGRATION_TRANSFERS * crossing(place),
                    // Between devices, only a lead longer than all its remaining updates is real.
                    _ => {
                        let update = self.executors.speed(holder).predict(demand, now).latency;
                        MIGRATION_TRANSFERS * (crossing(holder) + crossing(place))
                            + entry.writes_left as f64 * update
                    }
                };
            }
            if let (Place::Device(device), None) = (place, entry.dirty_on())
                && !self.may_stay(entry, place)
            {
                offer.write_back += crossing(place) / entry.writes_left as f64;
                if entry.writes_left == 1 {
                    let downloads = stations[device].link.speed.backlog(Direction::Down);
                    offer.inputs = offer.inputs.max(downloads.seconds(now) - offer.run.latency);
                }
            }
        }
        offer
    }

    fn seconds_until_fetchable(&self, entry: &Entry, source: Place, place: Place, now: f64) -> f64 {
        let writer = entry.replica(source).and_then(|replica| replica.conflicts(false).next());
        let written = writer.map_or(0.0, |writer| (writer.predicted_finish() - now).max(0.0));
        match place {
            Place::Device(device) if source != place => {
                let link = &self.executors.stations[device].link.speed;
                written.max(link.backlog(Direction::Up).seconds(now))
            }
            _ => written,
        }
    }
}

/// Where a task in `place` would get the tile from.
fn source_of(entry: &Entry, place: Place) -> Place {
    let behind = entry.mirrored().filter(|mirrored| mirrored.home_is_behind);
    match entry.dirty_on().or(behind.map(|mirrored| mirrored.device)) {
        _ if place != Place::Host && entry.is_valid_at(place) => place,
        Some(device) if place != Place::Device(device) => Place::Device(device),
        _ => Place::Host,
    }
}
