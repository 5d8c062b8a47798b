//! Brings a device's results home by the [three rules](super).

use std::collections::BTreeMap;
use std::sync::Arc;

use hybla_device::Direction;
use hybla_tile::Structure;

use super::escrow::Escrow;
use super::journal::{Accesses, Group, Journal, Numbers};
use crate::coherence::{Directory, Entry, Origin, WriteBack};
use crate::executors::{HostBuffer, Submitter};
use crate::graph::{Call, Operation, Operations, Task, Tile, Transfer, Work};
use crate::placement::Place;

/// A commit may pin this many bytes, or this part of all tiles. A larger one gets pageable escrow,
/// which is slower, and is freed with the call.
const MOST_PINNED: (usize, usize) = (256 << 20, 8);
/// Keeps each tile in escrow on cache lines of its own.
const ALIGNMENT: usize = 256;
/// Bounds the memory that the journal takes.
const MOST_RECORDS: usize = 1 << 14;

/// What one call keeps so that it can go on after a device has failed.
pub(crate) struct Recovery {
    /// `None` if no device takes part, or if the failure of one is to fail the call.
    pub(super) journal: Option<Journal>,
    /// By device.
    escrows: BTreeMap<usize, Escrow>,
}

impl WriteBack for Recovery {
    fn write_back(
        &mut self,
        tile: Tile,
        device: usize,
        tiles: &mut Directory,
        submitter: &mut Submitter,
    ) {
        match self.journal.as_ref().and_then(|journal| journal.last_writer(tile)) {
            Some(writer) => _ = self.commit_of(writer, tiles, submitter),
            None => _ = tiles.transfer(tile, device, Direction::Down, &[], submitter),
        }
    }
}

impl Recovery {
    pub(crate) fn new(is_wanted: bool) -> Self {
        Self { journal: is_wanted.then(Journal::default), escrows: BTreeMap::new() }
    }

    pub(crate) fn forgo(&mut self) {
        self.journal = None;
    }

    /// The tasks that this one depends on, and that are not durable.
    pub(crate) fn dependencies(&self, task: &Task, tiles: &Directory) -> Numbers {
        let of = |journal: &Journal| journal.dependencies(&conflicting_accesses(task, tiles));
        self.journal.as_ref().map(of).unwrap_or_default()
    }

    /// Rule 3: what a task in `place` must follow, so that all it depends on elsewhere is durable.
    pub(crate) fn commits_before(
        &mut self,
        task: &Task,
        place: Place,
        tiles: &mut Directory,
        submitter: &mut Submitter,
    ) -> Operations {
        let Some(journal) = &self.journal else { return Operations::new() };
        let mut elsewhere = self.dependencies(task, tiles);
        elsewhere.retain(|task| journal.place_and_commit(*task).is_some_and(|(at, _)| at != place));
        // The latest is likely to take the others along.
        elsewhere.sort_unstable_by(|a, b| b.cmp(a));
        elsewhere.into_iter().filter_map(|task| self.commit_of(task, tiles, submitter)).collect()
    }

    /// Keeps a dispatched task until it is durable.
    pub(crate) fn record(
        &mut self,
        task: Task,
        place: Place,
        operation: Arc<Operation>,
        tiles: &Directory,
    ) {
        match &mut self.journal {
            Some(journal) => {
                let accesses = conflicting_accesses(&task, tiles);
                journal.add(task, accesses, place, operation);
            }
            None => operation.call.discard([task]),
        }
    }

    /// Forgets durable tasks, and brings results home early if the others are too many.
    pub(crate) fn bound_journal(&mut self, tiles: &mut Directory, submitter: &mut Submitter) {
        let Some(journal) = &mut self.journal else { return };
        submitter.call().discard(std::iter::from_fn(|| journal.pop_durable()));
        if journal.len() <= MOST_RECORDS {
            return;
        }
        submitter.call().discard(journal.remove_all_durable());
        if journal.len() > MOST_RECORDS / 2 {
            let open: Vec<u64> = journal.uncommitted().map(|(number, _)| number).collect();
            open.into_iter().for_each(|number| _ = self.commit_of(number, tiles, submitter));
            submitter.call().wait_for_all();
        }
    }

    /// For when all tasks have run. What is not home by now is a mirror's only copy.
    pub(crate) fn clear(&mut self, call: &Call) {
        call.discard(self.journal.iter_mut().flat_map(Journal::remove_all));
    }

    /// The operation that makes a task durable, which is started if need be. `None` if it is already.
    fn commit_of(
        &mut self,
        number: u64,
        tiles: &mut Directory,
        submitter: &mut Submitter,
    ) -> Option<Arc<Operation>> {
        let journal = self.journal.as_ref()?;
        match journal.place_and_commit(number)? {
            (Place::Device(device), None) => {
                Some(self.commit(&journal.group_around(number), device, tiles, submitter))
            }
            (_, commit) => commit.cloned(),
        }
    }

    pub(super) fn commit(
        &mut self,
        group: &Group,
        device: usize,
        tiles: &mut Directory,
        submitter: &mut Submitter,
    ) -> Arc<Operation> {
        let escrow = self.escrows.entry(device).or_default();
        let atomic = group
            .needs_old_values
            .then(|| commit_atomically(group, device, escrow, tiles, submitter));
        let (commit, exposing) = match atomic.flatten() {
            Some(commit) => (commit, Operations::new()),
            None => commit_piecemeal(group, device, tiles, submitter),
        };
        // Until then the device's copies may be the only ones that are whole.
        for &tile in &group.tiles {
            tiles[tile].replica_mut(Place::Device(device)).add_reader(&commit);
            tiles[tile].home.set_writer(&commit);
        }
        if let Some(journal) = &mut self.journal {
            journal.commit(group, &commit, exposing);
        }
        commit
    }
}

fn conflicting_accesses(task: &Task, tiles: &Directory) -> Accesses {
    let can_conflict = |entry: &Entry| entry.block.is_writable() && !entry.is_workspace();
    task.distinct_accesses().filter(|access| can_conflict(&tiles[access.tile])).collect()
}

/// Rule 2. `None` when the system refuses the memory for escrow.
fn commit_atomically(
    group: &Group,
    device: usize,
    escrow: &mut Escrow,
    tiles: &mut Directory,
    submitter: &mut Submitter,
) -> Option<Arc<Operation>> {
    let bytes = group.tiles.iter().map(|&tile| room_for(&tiles[tile])).sum();
    let space = escrow.take(bytes, || {
        let may_pin = bytes <= MOST_PINNED.0 || bytes <= operand_bytes(tiles) / MOST_PINNED.1;
        let pool = &submitter.executors.devices[device].host_buffers;
        if may_pin { pool.lease(bytes) } else { HostBuffer::pageable(bytes) }
    })?;
    let (mut predecessors, mut held, mut offset) = (group.follows.clone(), Vec::new(), 0);
    for &tile in &group.tiles {
        let (entry, place) = (&mut tiles[tile], Place::Device(device));
        let download = entry.transfer(device, Direction::Down);
        // SAFETY: the escrow has room for each tile, and its last uses come before the deposits.
        let [deposit, release] = unsafe { download.via(space.start.add(offset)) };
        offset += room_for(entry);
        held.push(release);
        let work = match space.is_pinned {
            true => Work::Deposit(deposit),
            false => {
                Work::Transfer(Transfer { host: deposit.host.with(Structure::General), ..deposit })
            }
        };
        let writer = entry.replica_mut(place).conflicts(false);
        let earlier: Operations = writer.chain(&space.last_uses).cloned().collect();
        predecessors.extend(entry.home.conflicts(true).chain(&earlier).cloned());
        predecessors.push(submitter.start(place, work, None, &earlier));
    }
    let commit = submitter.start_copy(device, Work::Commit(held), &predecessors);
    escrow.occupy(&commit);
    Some(commit)
}

/// Also gives the downloads that overwrite what a second run would need.
fn commit_piecemeal(
    group: &Group,
    device: usize,
    tiles: &mut Directory,
    submitter: &mut Submitter,
) -> (Arc<Operation>, Operations) {
    // Downloads that spoil nothing for a second run go ahead of the earlier commits. One tile
    // at a time would leave lanes idle, above all while fresh pages are faulted in.
    let may_spoil = group.needs_old_values || group.shares_tiles;
    let [before, after] =
        if may_spoil { [&group.follows[..], &[]] } else { [&[], &group.follows[..]] };
    let download = |&tile| tiles.transfer(tile, device, Direction::Down, before, submitter);
    let mut downloads: Operations = group.tiles.iter().map(download).collect();
    let exposing = if group.needs_old_values { downloads.clone() } else { Operations::new() };
    if let ([only], []) = (&downloads[..], after) {
        return (Arc::clone(only), exposing);
    }
    downloads.extend(group.follows.iter().cloned());
    (submitter.start_copy(device, Work::Commit(Vec::new()), &downloads), exposing)
}

fn operand_bytes(tiles: &Directory) -> usize {
    let is_operand = |entry: &&Entry| matches!(entry.origin, Origin::Plain | Origin::Mirrored(_));
    tiles.entries.iter().filter(is_operand).map(Entry::bytes).fold(0, usize::saturating_add)
}

fn room_for(entry: &Entry) -> usize {
    entry.block.bytes().next_multiple_of(ALIGNMENT)
}
