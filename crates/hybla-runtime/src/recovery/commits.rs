//! Brings a device's results home by the [journal](crate::journal)'s rules.

use std::sync::Arc;

use hybla_device::Direction;
use hybla_tile::Structure;

use super::Dispatcher;
use super::escrow_ring::Room;
use crate::Task;
use crate::directory::{Operations, Origin};
use crate::gpu::Escrow;
use crate::journal::{Accesses, Group, Journal};
use crate::operation::Operation;
use crate::policy::Place;
use crate::work::{Transfer, Work};

/// A commit may pin this many bytes, or this part of all tiles. A larger one gets pageable escrow,
/// which is slower, and is freed with the call.
const MOST_PINNED: (usize, usize) = (256 << 20, 8);
/// Keeps each tile in escrow on cache lines of its own.
const ALIGNMENT: usize = 256;
/// Bounds the memory that the journal takes.
const MOST_RECORDS: usize = 1 << 14;

impl Dispatcher<'_> {
    pub(super) fn conflicting_accesses(&self, task: &Task) -> Accesses {
        let can_conflict = |access: &crate::Access| {
            let entry = &self.tiles[access.tile.0];
            entry.block.is_writable() && !entry.is_workspace()
        };
        self.journal.iter().flat_map(|_| task.distinct_accesses()).filter(can_conflict).collect()
    }

    pub(super) fn depends_only_on_durable_tasks(&self, task: &Task) -> bool {
        let is_free =
            |journal: &Journal| journal.dependencies(&self.conflicting_accesses(task)).is_empty();
        self.journal.as_ref().is_none_or(is_free)
    }

    /// What a task in `place` must follow, so that all it depends on elsewhere is durable.
    pub(super) fn commits_awaited(&mut self, accesses: &Accesses, place: Place) -> Operations {
        let Some(journal) = &self.journal else { return Operations::new() };
        let mut elsewhere = journal.dependencies(accesses);
        elsewhere.retain(|number| journal.standing(*number).is_some_and(|(at, _)| at != place));
        // The latest is likely to take the others along.
        elsewhere.sort_unstable_by(|a, b| b.cmp(a));
        elsewhere.into_iter().filter_map(|number| self.commit_of(number)).collect()
    }

    /// The operation that makes a task durable, which is started if need be. `None` if it is already.
    pub(super) fn commit_of(&mut self, number: u64) -> Option<Arc<Operation>> {
        let journal = self.journal.as_ref()?;
        match journal.standing(number)? {
            (Place::Device(device), None) => {
                Some(self.commit(&journal.group_around(number), device))
            }
            (_, commit) => commit.cloned(),
        }
    }

    pub(super) fn commit(&mut self, group: &Group, device: usize) -> Arc<Operation> {
        let downloads: Vec<Transfer> = group
            .tiles
            .iter()
            .map(|&tile| self.transfer_of(tile, device, Direction::Down))
            .collect();
        let bytes = downloads.iter().map(room_for).sum();
        let escrow = group.needs_old_values.then(|| self.borrow_escrow(bytes, device)).flatten();
        let (commit, exposing) = match escrow {
            Some(escrow) => {
                (self.commit_atomically(group, &downloads, device, escrow), Operations::new())
            }
            None => self.commit_piecemeal(group, device),
        };
        // Until then the device's copies may be the only ones that are whole.
        for tile in &group.tiles {
            let entry = &mut self.tiles[tile.0];
            entry.replica_mut(Place::Device(device)).add_reader(&commit);
            entry.home.set_writer(&commit);
        }
        if let Some(journal) = &mut self.journal {
            journal.commit(group, &commit, exposing);
        }
        commit
    }

    fn commit_atomically(
        &mut self,
        group: &Group,
        downloads: &[Transfer],
        device: usize,
        escrow: Room,
    ) -> Arc<Operation> {
        let (station, place) = (self.executors.stations[device], Place::Device(device));
        let (mut predecessors, mut held, mut offset) = (group.follows.clone(), Vec::new(), 0);
        for (tile, download) in group.tiles.iter().zip(downloads) {
            // SAFETY: the escrow has room for each tile, and its last uses come before the deposits.
            let [mut deposit, release] = unsafe { download.by_way_of(escrow.start.add(offset)) };
            offset += room_for(download);
            held.push(release);
            let work = if escrow.is_pinned {
                Work::Deposit(Arc::clone(&station.inbox), deposit)
            } else {
                deposit.host = deposit.host.with(Structure::General);
                Work::Transfer(Arc::clone(&station.link), deposit)
            };

            let entry = &mut self.tiles[tile.0];
            let earlier: Operations = entry
                .replica_mut(place)
                .conflicts(false)
                .chain(&escrow.last_uses)
                .cloned()
                .collect();
            predecessors.extend(entry.home.conflicts(true).chain(&earlier).cloned());
            predecessors.push(self.start_operation(work, place, None, &earlier));
        }
        let bytes = downloads.iter().map(|download| download.host.bytes()).sum();
        self.usage.devices[device].1.bytes_down += bytes as u64;
        let forecast = self.forecast_transfer(bytes, device, Direction::Down, &predecessors);
        let work = Work::Commit(Arc::clone(&station.link), held);
        let commit = self.start_operation(work, place, Some(forecast), &predecessors);
        self.caches[device].escrow.occupy(&commit);
        commit
    }

    /// Also gives the downloads that overwrite what a second run would need.
    fn commit_piecemeal(&mut self, group: &Group, device: usize) -> (Arc<Operation>, Operations) {
        // Downloads that spoil nothing for a second run go ahead of the earlier commits. One tile
        // at a time would leave lanes idle, above all while fresh pages are faulted in.
        let may_spoil = group.needs_old_values || group.shares_tiles;
        let [before, after] =
            if may_spoil { [&group.follows[..], &[]] } else { [&[], &group.follows[..]] };
        let mut downloads: Operations = (group.tiles.iter())
            .map(|&tile| self.transfer(tile, device, Direction::Down, before))
            .collect();
        let exposing = if group.needs_old_values { downloads.clone() } else { Operations::new() };
        if let ([only], []) = (&downloads[..], after) {
            return (Arc::clone(only), exposing);
        }
        downloads.extend(group.follows.iter().cloned());
        let work = Work::Commit(Arc::clone(&self.executors.stations[device].link), Vec::new());
        let forecast = self.forecast_transfer(0, device, Direction::Down, &downloads);
        (self.start_operation(work, Place::Device(device), Some(forecast), &downloads), exposing)
    }

    fn borrow_escrow(&mut self, bytes: usize, device: usize) -> Option<Room> {
        let may_pin = bytes <= MOST_PINNED.0 || bytes <= self.operand_bytes() / MOST_PINNED.1;
        let pool = &self.executors.stations[device].escrow;
        let lease = || if may_pin { pool.lease(bytes) } else { Escrow::pageable(bytes) };
        self.caches[device].escrow.take(bytes, lease)
    }

    fn operand_bytes(&self) -> usize {
        let own = self
            .tiles
            .iter()
            .filter(|entry| matches!(entry.origin, Origin::Plain | Origin::Mirrored(_)));
        own.map(|entry| entry.bytes()).fold(0, usize::saturating_add)
    }

    /// Forgets durable tasks, and brings results home early if the others are too many.
    pub(super) fn bound_journal(&mut self) {
        while let Some(record) = self.journal.as_mut().and_then(Journal::pop_durable) {
            self.discard(record);
        }
        let Some(journal) = self.journal.as_mut().filter(|journal| journal.len() > MOST_RECORDS)
        else {
            return;
        };
        let durable = journal.remove_all_durable();
        if journal.len() > MOST_RECORDS / 2 {
            let open: Vec<u64> = journal.uncommitted().map(|(number, _)| number).collect();
            open.into_iter().for_each(|number| _ = self.commit_of(number));
            self.wait_for_all();
        }
        durable.into_iter().for_each(|record| self.discard(record));
    }
}

fn room_for(download: &Transfer) -> usize {
    download.host.bytes().next_multiple_of(ALIGNMENT)
}
