//! Turns tasks into operations, in order, on the calling thread.

mod cache;
mod mirrors;
mod offers;
mod transfers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hybla_tile::{Block, Structure};

use self::cache::Cache;
use crate::call::Call;
use crate::cpu::Pool;
use crate::directory::{Entry, Operations, Origin};
use crate::gpu::Station;
use crate::operation::{BoundTask, Operation, Work};
use crate::placement::{Offer, Place};
use crate::rates::{Backlog, Demand, Rates};
use crate::resident::Attachment;
use crate::task::run_on_caller;
use crate::{Error, Tally, Task, Tile, Usage};

/// How far ahead of an executor tasks are placed: far enough to prefetch their tiles, and near
/// enough that the choice still rests on real progress.
const HORIZON_SECONDS: f64 = 0.04;
const HORIZON_TASKS: f64 = 4.0;
/// Bounds the memory that unfinished operations take.
const MOST_UNFINISHED: usize = 1 << 12;

pub(crate) struct Dispatcher<'e> {
    pool: &'e Pool,
    stations: Vec<&'e Station>,
    attachments: &'e [Attachment],
    rates: Rates,
    forced_share: Option<f64>,
    call: Arc<Call>,
    tiles: Vec<Entry>,
    /// By device.
    caches: Vec<Cache>,
    announced: u64,
    usage: Usage,
}

impl<'e> Dispatcher<'e> {
    pub(crate) fn new(
        pool: &'e Pool,
        stations: Vec<&'e Station>,
        attachments: &'e [Attachment],
        forced_share: Option<f64>,
    ) -> Self {
        let devices = stations
            .iter()
            .map(|station| (Arc::clone(&station.context), Tally::default()))
            .collect();
        Self {
            pool,
            rates: Rates::new(pool.size()),
            forced_share,
            call: Arc::default(),
            tiles: Vec::new(),
            caches: stations.iter().map(|_| Cache::default()).collect(),
            stations,
            attachments,
            announced: 0,
            usage: Usage { devices, ..Usage::default() },
        }
    }

    pub(crate) fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    pub(crate) fn add_tile(&mut self, block: Block<'static>, origin: Origin) {
        let block = if self.stations.is_empty() { block } else { crate::pinning::recognise(block) };
        self.tiles.push(match origin {
            Origin::Plain => self.entry_for(block),
            _ => Entry::new(block, origin, self.stations.len()),
        });
    }

    pub(crate) fn block_of(&self, tile: Tile) -> Block<'static> {
        self.tiles[tile.0].block
    }

    /// Notes a task that will be dispatched after those announced before it.
    pub(crate) fn announce(&mut self, task: &Task) {
        for access in task.distinct_accesses() {
            let entry = &mut self.tiles[access.tile.0];
            assert!(!access.writes || entry.block.is_writable(), "a task writes a read-only tile");
            entry.uses.push_back(self.announced);
            entry.writes_left += usize::from(access.writes);
        }
        self.announced += 1;
    }

    pub(crate) fn dispatch(&mut self, mut task: Task) {
        for access in &mut task.accesses {
            // The triangle that is not overwritten travels with a mirrored tile, so it must be there.
            let entry = &self.tiles[access.tile.0];
            access.reads |=
                entry.mirrored().is_some() && entry.block.structure() != Structure::General;
        }
        let demand = self.demand_of(&task);
        let mut offer = self.best_offer(&task, demand);
        if self.is_beyond_horizon(offer) {
            self.call.wait_until(|| {
                offer = self.best_offer(&task, demand);
                !self.is_beyond_horizon(offer)
            });
        }
        if matches!(offer.place, Place::Device(device) if !self.reserve(&task, device)) {
            offer = self.offer(&task, demand, Place::Host);
        }
        let repeat = self.mirror_to_keep(&task).filter(|&(_, device)| self.reserve(&task, device));
        if self.call.has_failed() {
            return;
        }
        // The host goes first, so that a download for it is ordered before the repeat.
        let operation = self.start_task(&task, demand, offer);
        let repeat = repeat.map(|(tile, device)| {
            let place = Place::Device(device);
            (tile, place, self.start_task(&task, demand, self.offer(&task, demand, place)))
        });

        self.record_writes(&task, offer.place, &operation);
        if let Some((tile, place, operation)) = repeat {
            self.tiles[tile.0].replica_mut(place).set_writer(&operation);
        }
    }

    /// Whether the only task in the window has nothing to wait for and nowhere else to go. A user's
    /// body stays with the workers, which catch its panics.
    pub(crate) fn may_run_on_caller(&self, task: &Task) -> bool {
        self.stations.is_empty()
            && !task.cost.single_core
            && self.call.is_idle()
            && !self.call.has_failed()
    }

    /// Saves waking a worker for it, and being woken afterwards.
    pub(crate) fn run_on_caller(&mut self, task: &Task) {
        let blocks = task.bind(|tile| self.tiles[tile.0].block);
        run_on_caller(task, &blocks, Some(self.pool), &mut self.usage.cpu);
        for access in task.distinct_accesses() {
            let entry = &mut self.tiles[access.tile.0];
            entry.uses.pop_front();
            entry.writes_left -= usize::from(access.writes);
        }
    }

    /// Waits for everything dispatched.
    pub(crate) fn settle(&mut self) {
        self.wait_for_all();
        if !self.call.has_failed() {
            self.record_mirrors();
        }
    }

    fn wait_for_all(&self) {
        self.call.wait_for_at_most(0);
    }

    /// The tile and device of a valid mirror that a repeatable task would otherwise leave stale.
    fn mirror_to_keep(&self, task: &Task) -> Option<(Tile, usize)> {
        let tile = task.accesses.iter().find(|access| task.repeatable && access.writes)?.tile;
        let device = self.tiles[tile.0].mirrored()?.device;
        (self.tiles[tile.0].is_valid_at(Place::Device(device)) && self.could_hold(task, device))
            .then_some((tile, device))
    }

    pub(crate) fn outcome(mut self) -> Result<Usage, Error> {
        self.wait_for_all();
        for (station, (_, tally)) in self.stations.iter().zip(&mut self.usage.devices) {
            tally.peak_bytes = station.memory.peak() as u64;
        }
        self.call.outcome().map(|()| std::mem::take(&mut self.usage))
    }

    /// Waiting helps only where there is a choice that more progress could change.
    fn is_beyond_horizon(&self, offer: Offer) -> bool {
        let has_choice = !self.stations.is_empty() && self.forced_share.is_none();
        has_choice && offer.queue > HORIZON_SECONDS.max(HORIZON_TASKS * offer.run)
    }

    fn start_task(&mut self, task: &Task, demand: Demand, offer: Offer) -> Arc<Operation> {
        let place = offer.place;
        let mut predecessors = Operations::new();
        for access in task.distinct_accesses() {
            if access.reads {
                self.fetch(access.tile, place);
            }
            let replica = self.tiles[access.tile.0].replica_mut(place);
            predecessors.extend(replica.conflicts(access.writes).cloned());
        }

        let blocks = task.bind(|tile| self.tiles[tile.0].block_at(place));
        let bound =
            BoundTask { body: Some(Arc::clone(&task.body)).into(), blocks, urgent: task.urgent };
        let (work, backlog, tally) = match place {
            Place::Host => (
                Work::Cpu(Arc::clone(&self.pool.queues), bound),
                &self.pool.backlog,
                &mut self.usage.cpu,
            ),
            Place::Device(device) => {
                let station = self.stations[device];
                (
                    Work::Device(Arc::clone(&station.inbox), bound),
                    &station.backlog,
                    &mut self.usage.devices[device].1,
                )
            }
        };
        tally.tasks += 1;
        tally.flops += demand.flops();
        let operation = self.start_operation(work, backlog, offer.run, &predecessors);
        for access in task.distinct_accesses().filter(|access| !access.writes) {
            self.tiles[access.tile.0].replica_mut(place).add_reader(&operation);
        }
        operation
    }

    /// Moves the task's tiles on to their next use, and sends home those that are final.
    fn record_writes(&mut self, task: &Task, place: Place, operation: &Arc<Operation>) {
        for access in task.distinct_accesses() {
            let entry = &mut self.tiles[access.tile.0];
            entry.uses.pop_front();
            if access.writes {
                entry.set_writer(place, operation);
                entry.writes_left -= 1;
                if entry.writes_left == 0 && !self.may_stay(&self.tiles[access.tile.0], place) {
                    self.fetch(access.tile, Place::Host);
                }
            }
            self.retire_if_unneeded(access.tile);
        }
    }

    fn start_operation(
        &self,
        work: Work,
        backlog: &Backlog,
        seconds: f64,
        predecessors: &[Arc<Operation>],
    ) -> Arc<Operation> {
        let free = Instant::now() + Duration::from_secs_f64(backlog.seconds());
        let start =
            predecessors.iter().map(|earlier| earlier.predicted_finish).fold(free, Instant::max);
        let finish = start + Duration::from_secs_f64(seconds);
        let unfinished = self.call.operation_started();
        let operation =
            Operation::start(&self.call, work, backlog.charge(seconds), finish, predecessors);
        if unfinished >= MOST_UNFINISHED {
            self.call.wait_for_at_most(MOST_UNFINISHED / 2);
        }
        operation
    }
}

impl Drop for Dispatcher<'_> {
    /// Also when an algorithm panics, the matrices and leases must outlive the operations on them.
    fn drop(&mut self) {
        self.wait_for_all();
    }
}
