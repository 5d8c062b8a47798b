//! Device memory as a cache of tiles.
//!
//! A call evicts only its own tiles, and waits only for its own operations. If other calls hold
//! the memory, the task runs on the CPU, so calls never wait for each other.

use std::collections::{BTreeSet, VecDeque};

use smallvec::SmallVec;

use super::directory::{Directory, WriteBack};
use super::entry::{Cached, Entry, Replica};
use crate::executors::{Fit, LARGEST_DEVICE_DIMENSION, Lease, Submitter};
use crate::graph::{Access, Task, Tile};
use crate::placement::Place;

/// The tiles for which a call has leased memory on one device.
#[derive(Default)]
pub(crate) struct Cache {
    all: BTreeSet<Tile>,
    /// Those that no announced task needs, oldest first. Their memory is reused before more is taken.
    pub(crate) retired: VecDeque<Tile>,
}

/// The search for memory for one task.
pub(crate) struct Reservation<'a, 'e> {
    pub(crate) task: &'a Task,
    pub(crate) device: usize,
    pub(crate) cache: &'a mut Cache,
    pub(crate) tiles: &'a mut Directory<'e>,
    pub(crate) submitter: &'a mut Submitter<'e>,
    pub(crate) rules: &'a mut dyn WriteBack,
}

/// Whether the task would fit on the device if nothing else were there.
pub(crate) fn could_hold(
    task: &Task,
    device: usize,
    tiles: &Directory,
    submitter: &Submitter,
) -> bool {
    let entries = task.distinct_accesses().map(|access| &tiles[access.tile]);
    let mut extents = entries.clone().map(|entry| entry.block.rows().max(entry.block.cols()));
    let leased = entries.filter(|entry| entry.mirrored().is_none_or(|it| it.device != device));
    submitter.is_usable(device)
        && extents.all(|extent| extent <= LARGEST_DEVICE_DIMENSION)
        && submitter.executors.devices[device].memory.could_hold(leased.map(Entry::bytes))
}

impl Reservation<'_, '_> {
    /// Gives all of the task's tiles memory on the device, or none of those that lack it.
    pub(crate) fn reserve(mut self) -> bool {
        let state = self.submitter.executors.devices[self.device];
        let refusals = state.memory.refusals();
        // The task's own tiles may be sitting in spares that are too large to leave room.
        let is_reserved = (self.try_reserve(Fit::Loose))
            .or_else(|| self.evict_own_tiles().and_then(|()| self.try_reserve(Fit::Exact)))
            .is_some();
        let Self { submitter, device, .. } = self;
        let is_news = submitter.settings.is_reproducible || state.memory.refusals() > refusals;
        if !is_reserved && !submitter.call().is_halted() && submitter.is_usable(device) && is_news {
            let cause =
                || format!("{}: out of memory, so some tasks ran on the CPU", state.label());
            submitter.usage.fallback.get_or_insert_with(cause);
        }
        is_reserved
    }

    fn evict_own_tiles(&mut self) -> Option<()> {
        for Access { tile, .. } in self.task.distinct_accesses() {
            if self.tiles[tile].is_leased_on(self.device) {
                self.evict(tile)?;
            }
        }
        Some(())
    }

    fn try_reserve(&mut self, fit: Fit) -> Option<()> {
        let mut leases: SmallVec<[(Tile, Lease); 4]> = SmallVec::new();
        for Access { tile, .. } in self.task.distinct_accesses() {
            if self.tiles[tile].cached[self.device].is_none() {
                leases.push((tile, self.lease(self.tiles[tile].bytes(), fit)?));
            }
        }
        for (tile, lease) in leases {
            let (entry, replica) = (&mut self.tiles[tile], Replica::new(false));
            // SAFETY: the lease has the packed size, and is given up only when its replica is idle.
            let block = unsafe { entry.block.packed_at(lease.address() as *mut u8) };
            entry.cached[self.device] = Some(Cached { block, lease: Some(lease), replica });
            self.cache.all.insert(tile);
        }
        Some(())
    }

    fn lease(&mut self, bytes: usize, fit: Fit) -> Option<Lease> {
        self.release_retired()?;
        loop {
            match self.submitter.executors.devices[self.device].memory.lease(bytes, fit) {
                Some(lease) => return Some(lease),
                None => self.evict(self.victim()?)?,
            }
        }
    }

    fn release_retired(&mut self) -> Option<()> {
        while let Some(&tile) = self.cache.retired.front() {
            let entry = &self.tiles[tile];
            match entry.cached[self.device].as_ref().filter(|_| entry.uses.is_empty()) {
                Some(cached) if cached.replica.is_idle() => self.evict(tile)?,
                Some(_) => break,
                None => {}
            }
            self.cache.retired.pop_front();
        }
        Some(())
    }

    /// A stale copy if there is one, or else the tile whose next use is farthest away.
    fn victim(&self) -> Option<Tile> {
        let is_spare = |tile: &Tile| self.task.accesses.iter().all(|access| access.tile != *tile);
        self.cache.all.iter().copied().filter(is_spare).max_by_key(|&tile| {
            let (entry, place) = (&self.tiles[tile], Place::Device(self.device));
            let next_use = entry.uses.front().filter(|_| entry.is_valid_at(place));
            let is_idle = entry.replica(place).is_some_and(Replica::is_idle);
            (next_use.copied().unwrap_or(u64::MAX), is_idle, std::cmp::Reverse(tile))
        })
    }

    /// Gives `None`, and keeps the memory, once the call is halted: a skipped operation finishes
    /// without waiting for those before it, so an idle replica could then still be in use.
    fn evict(&mut self, tile: Tile) -> Option<()> {
        if self.tiles[tile].dirty_on() == Some(self.device) {
            self.tiles.fetch(tile, Place::Host, self.submitter, self.rules);
        }
        let (call, cached) = (self.submitter.call(), &mut self.tiles[tile].cached[self.device]);
        call.wait_until(|| cached.as_ref().is_none_or(|cached| cached.replica.is_idle()));
        if call.is_halted() {
            return None;
        }
        *cached = None;
        self.cache.all.remove(&tile);
        Some(())
    }
}
