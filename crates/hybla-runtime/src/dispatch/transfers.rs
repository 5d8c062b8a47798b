//! Starts the transfers that make a tile valid somewhere.

use std::sync::Arc;

use hybla_device::Direction;

use super::Dispatcher;
use crate::Tile;
use crate::directory::Operations;
use crate::operation::{Transfer, Work};
use crate::placement::Place;

impl Dispatcher<'_> {
    /// A device must have memory reserved for the tile.
    pub(super) fn fetch(&mut self, tile: Tile, place: Place) {
        if self.tiles[tile.0].is_valid_at(place) {
            return;
        }
        if let Some(device) = self.tiles[tile.0].dirty_on() {
            self.transfer(tile, device, Direction::Down);
        }
        if let Place::Device(device) = place {
            self.transfer(tile, device, Direction::Up);
        }
    }

    fn transfer(&mut self, tile: Tile, device: usize, direction: Direction) {
        let (entry, link) = (&mut self.tiles[tile.0], &self.stations[device].link);
        let (bytes, tally) = (entry.bytes(), &mut self.usage.devices[device].1);
        let (source, target, counter) = match direction {
            Direction::Up => (Place::Host, Place::Device(device), &mut tally.bytes_up),
            Direction::Down => (Place::Device(device), Place::Host, &mut tally.bytes_down),
        };
        *counter += bytes as u64;

        let mut predecessors: Operations =
            entry.replica_mut(source).conflicts(false).cloned().collect();
        predecessors.extend(entry.replica_mut(target).conflicts(true).cloned());
        let address = entry.block_at(Place::Device(device)).start() as usize;
        let work = Work::Transfer(
            Arc::clone(link),
            Transfer { direction, host: entry.block, device: address },
        );
        let operation = self.start_operation(
            work,
            link.backlog(direction),
            self.rates.link_seconds(bytes),
            &predecessors,
        );

        let entry = &mut self.tiles[tile.0];
        entry.replica_mut(source).add_reader(&operation);
        entry.replica_mut(target).set_writer(&operation);
    }
}
