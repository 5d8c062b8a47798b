//! Gives one task its place and its operation, and notes what it does to its tiles.

use std::sync::Arc;

use hybla_tile::Structure;

use super::Dispatcher;
use crate::directory::Operations;
use crate::journal::Accesses;
use crate::operation::{Operation, Prediction};
use crate::policy::{Demand, Place};
use crate::work::{BoundTask, Work};
use crate::{Task, Tile};

impl Dispatcher<'_> {
    /// Where the task runs, and the mirror in which it is repeated. `None` if the call is halted.
    pub(super) fn choose_places(
        &mut self,
        task: &mut Task,
    ) -> Option<(Place, Option<(Tile, usize)>)> {
        for access in &mut task.accesses {
            // The triangle that is not overwritten travels with a mirrored tile, so it must be there.
            let entry = &self.tiles[access.tile.0];
            access.reads |= entry.mirrored().is_some()
                && entry.block.structure() != Structure::General
                && !access.fills_rectangle;
        }
        let mut place = self.place(task, self.demand_of(task));
        self.agenda.move_on();
        if matches!(place, Place::Device(device) if !self.reserve(task, device)) {
            place = Place::Host;
        }
        let repeat = self.mirror_to_keep(task).filter(|&(_, device)| self.reserve(task, device));
        (!self.call.is_halted()).then_some((place, repeat))
    }

    /// The tile and device of a valid mirror that a repeatable task would otherwise leave stale.
    fn mirror_to_keep(&self, task: &Task) -> Option<(Tile, usize)> {
        let tile = task.accesses.iter().find(|access| task.repeatable && access.writes)?.tile;
        let device = self.tiles[tile.0].mirrored()?.device;
        (self.tiles[tile.0].is_valid_at(Place::Device(device)) && self.could_hold(task, device))
            .then_some((tile, device))
    }

    pub(super) fn hand_over(&mut self, task: Task, place: Place, repeat: Option<(Tile, usize)>) {
        let (demand, accesses) = (self.demand_of(&task), self.conflicting_accesses(&task));
        let awaited = self.commits_awaited(&accesses, place);
        // The host goes first, so that a download for it is ordered before the repeat.
        let operation = self.start_task(&task, demand, place, awaited);
        let repeat = repeat.map(|(tile, device)| {
            let place = Place::Device(device);
            (tile, place, self.start_task(&task, demand, place, Operations::new()))
        });

        let named: Accesses = task.distinct_accesses().collect();
        for access in &named {
            let entry = &mut self.tiles[access.tile.0];
            entry.uses.pop_front();
            if access.writes {
                entry.set_writer(place, &operation);
                entry.writes_left -= 1;
            }
        }
        if let Some((tile, place, operation)) = repeat {
            self.tiles[tile.0].replica_mut(place).set_writer(&operation);
        }
        match &mut self.journal {
            Some(journal) => journal.add(task, accesses, place, operation),
            None => self.discard(task),
        }
        for access in named {
            let entry = &self.tiles[access.tile.0];
            if access.writes && entry.writes_left == 0 && !self.may_stay(entry, place) {
                self.fetch(access.tile, Place::Host);
            }
            self.retire_if_unneeded(access.tile);
        }
    }

    fn start_task(
        &mut self,
        task: &Task,
        demand: Demand,
        place: Place,
        mut predecessors: Operations,
    ) -> Arc<Operation> {
        for access in task.distinct_accesses() {
            if access.reads {
                self.fetch(access.tile, place);
            }
            let replica = self.tiles[access.tile.0].replica_mut(place);
            predecessors.extend(replica.conflicts(access.writes).cloned());
        }

        let (work, forecast) = match &task.handler {
            Some(handler) => (
                Work::External(Arc::clone(&self.pool.queues), Some(Arc::clone(handler)).into()),
                None,
            ),
            None => self.bind(task, demand, place, &predecessors),
        };
        let operation = self.start_operation(work, place, forecast, &predecessors);
        for access in task.distinct_accesses().filter(|access| !access.writes) {
            self.tiles[access.tile.0].replica_mut(place).add_reader(&operation);
        }
        operation
    }

    /// Gives a task its blocks, and counts it for its executor.
    fn bind(
        &mut self,
        task: &Task,
        demand: Demand,
        place: Place,
        predecessors: &[Arc<Operation>],
    ) -> (Work, Option<Prediction>) {
        let blocks = task.bind(|tile| self.tiles[tile.0].block_at(place));
        let (body, name, urgent) = (Some(Arc::clone(&task.body)).into(), task.name, task.urgent);
        let bound = BoundTask { body, blocks, name, demand, urgent };
        let (work, tally) = match place {
            Place::Host => (Work::Cpu(Arc::clone(&self.pool.queues), bound), &mut self.usage.cpu),
            Place::Device(device) => {
                let inbox = Arc::clone(&self.executors.stations[device].inbox);
                (Work::Device(inbox, bound), &mut self.usage.devices[device].1)
            }
        };
        tally.add_task(demand.flops());
        let has_rivals = !self.executors.stations.is_empty()
            || self.executors.expected.is_some() && !task.host_only;
        (work, has_rivals.then(|| self.forecast_task(demand, urgent, place, predecessors)))
    }
}
