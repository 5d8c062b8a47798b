//! Device memory as a cache of tiles.
//!
//! A call evicts only its own tiles, and waits only for its own operations. If other calls hold
//! the memory, the task runs on the CPU, so calls never wait for each other.

use std::collections::{BTreeSet, VecDeque};

use smallvec::SmallVec;

use super::Dispatcher;
use super::escrow_ring::EscrowRing;
use crate::directory::{Cached, Replica};
use crate::gpu::{Fit, LARGEST_DEVICE_DIMENSION, Lease};
use crate::policy::Place;
use crate::{Task, Tile};

/// What a call holds of one device.
#[derive(Default)]
pub(super) struct Cache {
    /// The tiles that have leases.
    all: BTreeSet<Tile>,
    /// Those that no announced task needs, oldest first. Their memory is reused before more is taken.
    retired: VecDeque<Tile>,
    pub(super) escrow: EscrowRing,
    /// Whether the call has given up on a device that may still serve others.
    pub(super) is_benched: bool,
}

impl Cache {
    /// For when their entries have given up the leases.
    pub(super) fn forget_tiles(&mut self) {
        self.all.clear();
        self.retired.clear();
    }
}

impl Dispatcher<'_> {
    pub(super) fn is_usable(&self, device: usize) -> bool {
        !self.caches[device].is_benched && self.executors.stations[device].context.fault().is_none()
    }

    /// Whether the task would fit on the device if nothing else were there.
    pub(super) fn could_hold(&self, task: &Task, device: usize) -> bool {
        let station = self.executors.stations[device];
        let entries = task.distinct_accesses().map(|access| &self.tiles[access.tile.0]);
        self.is_usable(device)
            && entries
                .clone()
                .all(|entry| entry.block.rows().max(entry.block.cols()) <= LARGEST_DEVICE_DIMENSION)
            && station.memory.could_hold(
                entries
                    .filter(|entry| {
                        entry.mirrored().is_none_or(|mirrored| mirrored.device != device)
                    })
                    .map(|entry| entry.bytes()),
            )
    }

    /// Gives all of the task's tiles memory on the device, or none of those that lack it.
    pub(super) fn reserve(&mut self, task: &Task, device: usize) -> bool {
        let station = self.executors.stations[device];
        let refusals = station.memory.refusals();
        let is_reserved = self.make_room(task, device);
        let is_news = self.settings.is_reproducible || station.memory.refusals() > refusals;
        if !is_reserved && !self.call.is_halted() && self.is_usable(device) && is_news {
            let label = &station.context.info().label;
            self.usage.fallback.get_or_insert_with(|| {
                format!("{label}: out of memory, so some tasks ran on the CPU")
            });
        }
        is_reserved
    }

    fn make_room(&mut self, task: &Task, device: usize) -> bool {
        if self.try_reserve(task, device, Fit::Loose) {
            return true;
        }
        // The task's own tiles may be sitting in spares that are too large to leave room.
        for tile in task.distinct_accesses().map(|access| access.tile) {
            if self.tiles[tile.0].is_leased_on(device) && self.evict(tile, device).is_none() {
                return false;
            }
        }
        self.try_reserve(task, device, Fit::Exact)
    }

    fn try_reserve(&mut self, task: &Task, device: usize, fit: Fit) -> bool {
        let mut leases: SmallVec<[(Tile, Lease); 4]> = SmallVec::new();
        for tile in task.distinct_accesses().map(|access| access.tile) {
            if self.tiles[tile.0].cached[device].is_none() {
                let Some(lease) = self.lease(self.tiles[tile.0].bytes(), fit, task, device) else {
                    return false;
                };
                leases.push((tile, lease));
            }
        }
        for (tile, lease) in leases {
            let entry = &mut self.tiles[tile.0];
            // SAFETY: the lease has the packed size, and is given up only when its replica is idle.
            let block = unsafe { entry.block.packed_at(lease.address() as *mut u8) };
            entry.cached[device] =
                Some(Cached { block, lease: Some(lease), replica: Replica::new(false) });
            self.caches[device].all.insert(tile);
        }
        true
    }

    pub(super) fn retire_if_unneeded(&mut self, tile: Tile) {
        let entry = &self.tiles[tile.0];
        for (device, cache) in self.caches.iter_mut().enumerate() {
            if entry.uses.is_empty() && entry.is_leased_on(device) {
                cache.retired.push_back(tile);
            }
        }
    }

    fn lease(&mut self, bytes: usize, fit: Fit, task: &Task, device: usize) -> Option<Lease> {
        self.release_retired(device)?;
        loop {
            if let Some(lease) = self.executors.stations[device].memory.lease(bytes, fit) {
                return Some(lease);
            }
            self.evict(self.victim(task, device)?, device)?;
        }
    }

    fn release_retired(&mut self, device: usize) -> Option<()> {
        while let Some(&tile) = self.caches[device].retired.front() {
            let entry = &self.tiles[tile.0];
            match &entry.cached[device] {
                Some(cached) if entry.uses.is_empty() && cached.replica.is_idle() => {
                    self.evict(tile, device)?
                }
                Some(_) if entry.uses.is_empty() => break,
                _ => {}
            }
            self.caches[device].retired.pop_front();
        }
        Some(())
    }

    /// A stale copy if there is one, or else the tile whose next use is farthest away.
    fn victim(&self, task: &Task, device: usize) -> Option<Tile> {
        let is_spare = |tile: &Tile| task.accesses.iter().all(|access| access.tile != *tile);
        self.caches[device].all.iter().copied().filter(is_spare).max_by_key(|tile| {
            let (entry, place) = (&self.tiles[tile.0], Place::Device(device));
            let next_use = entry.uses.front().filter(|_| entry.is_valid_at(place));
            let is_idle = entry.replica(place).is_some_and(Replica::is_idle);
            (next_use.copied().unwrap_or(u64::MAX), is_idle, std::cmp::Reverse(*tile))
        })
    }

    /// Gives `None`, and keeps the memory, once the call is halted: a skipped operation finishes
    /// without waiting for those before it, so an idle replica could then still be in use.
    fn evict(&mut self, tile: Tile, device: usize) -> Option<()> {
        if self.tiles[tile.0].dirty_on() == Some(device) {
            self.fetch(tile, Place::Host);
        }
        let cached = &mut self.tiles[tile.0].cached[device];
        self.call.wait_until(|| cached.as_ref().is_none_or(|cached| cached.replica.is_idle()));
        if self.call.is_halted() {
            return None;
        }
        *cached = None;
        self.caches[device].all.remove(&tile);
        Some(())
    }
}
