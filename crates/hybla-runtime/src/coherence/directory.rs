//! Starts the transfers that make a tile valid somewhere.

use std::sync::Arc;

use hybla_device::Direction;
use hybla_tile::Structure;

use super::Dispatcher;
use crate::Tile;
use crate::directory::{Operations, Origin};
use crate::operation::Operation;
use crate::policy::Place;
use crate::work::{Transfer, Work};

impl Dispatcher<'_> {
    /// A device must have memory reserved for the tile.
    pub(super) fn fetch(&mut self, tile: Tile, place: Place) {
        if let Origin::PartOf { whole, is_ordered: false } = self.tiles[tile.0].origin {
            self.follow(tile, whole);
        }
        let is_valid = self.tiles[tile.0].is_valid_at(place);
        if place == Place::Host || !is_valid {
            self.catch_up_home(tile);
        }
        if is_valid {
            return;
        }
        if let Some(device) = self.tiles[tile.0].dirty_on() {
            match self.journal.as_ref().and_then(|journal| journal.last_writer(tile)) {
                Some(writer) => _ = self.commit_of(writer),
                None => _ = self.transfer(tile, device, Direction::Down, &[]),
            }
        }
        if let Place::Device(device) = place {
            self.transfer(tile, device, Direction::Up, &[]);
        }
    }

    fn follow(&mut self, part: Tile, whole: Tile) {
        self.fetch(whole, Place::Host);
        let writer = self.tiles[whole.0].home.conflicts(false).next().cloned();
        let entry = &mut self.tiles[part.0];
        entry.origin = Origin::PartOf { whole, is_ordered: true };
        writer.iter().for_each(|writer| entry.home.set_writer(writer));
    }

    pub(super) fn transfer_of(&self, tile: Tile, device: usize, direction: Direction) -> Transfer {
        let entry = &self.tiles[tile.0];
        // A mirror's record is of whole rectangles, so its tiles travel with their other triangle.
        let host = if entry.mirrored().is_some() {
            entry.block.with(Structure::General)
        } else {
            entry.block
        };
        Transfer { direction, host, device: entry.block_at(Place::Device(device)) }
    }

    /// Copies straight from one replica to the other, and not before `awaited`.
    pub(super) fn transfer(
        &mut self,
        tile: Tile,
        device: usize,
        direction: Direction,
        awaited: &[Arc<Operation>],
    ) -> Arc<Operation> {
        let transfer = self.transfer_of(tile, device, direction);
        let (entry, station) = (&mut self.tiles[tile.0], self.executors.stations[device]);
        let (bytes, tally) = (transfer.host.bytes(), &mut self.usage.devices[device].1);
        let (source, target, counter) = match direction {
            Direction::Up => (Place::Host, Place::Device(device), &mut tally.bytes_up),
            Direction::Down => (Place::Device(device), Place::Host, &mut tally.bytes_down),
        };
        *counter += bytes as u64;
        tally.bytes_direct += transfer.direct_bytes(station.context.info()) as u64;

        let mut predecessors: Operations = awaited.iter().cloned().collect();
        predecessors.extend(entry.replica_mut(source).conflicts(false).cloned());
        predecessors.extend(entry.replica_mut(target).conflicts(true).cloned());
        let work = Work::Transfer(Arc::clone(&station.link), transfer);
        let forecast = self.forecast_transfer(bytes, device, direction, &predecessors);
        let operation =
            self.start_operation(work, Place::Device(device), Some(forecast), &predecessors);

        let entry = &mut self.tiles[tile.0];
        entry.replica_mut(source).add_reader(&operation);
        entry.replica_mut(target).set_writer(&operation);
        operation
    }
}
