//! The tasks that would have to run again if a device failed now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::graph::{Access, Operation, Operations, Task, Tile, push_pruning};
use crate::placement::Place;

/// Records count from zero in the order of dispatch. One that is missing is durable.
pub(crate) type Numbers = SmallVec<[u64; 4]>;
/// The accesses that can conflict: neither to a workspace nor to a read-only tile.
pub(super) type Accesses = SmallVec<[Access; 4]>;

#[derive(Default)]
pub(super) struct Journal {
    records: BTreeMap<u64, Record>,
    next: u64,
    /// By tile.
    users: Vec<Users>,
}

pub(crate) struct Record {
    pub(crate) task: Task,
    accesses: Accesses,
    pub(crate) place: Place,
    pub(super) operation: Arc<Operation>,
    depends_on: Numbers,
    /// The operation whose success makes it durable, once there is one.
    commit: Option<Arc<Operation>>,
    /// Downloads of its tiles that break rule 2, because they found no escrow.
    exposing: Vec<Arc<Operation>>,
}

#[derive(Default)]
struct Users {
    writer: Option<u64>,
    readers: Vec<u64>,
}

/// What one commit covers. All its tasks are on one device.
#[derive(Default)]
pub(super) struct Group {
    numbers: BTreeSet<u64>,
    /// Those that its tasks write.
    pub(super) tiles: Vec<Tile>,
    /// Whether running its tasks again would read what the host now has of those tiles.
    pub(super) needs_old_values: bool,
    /// What the commit must follow, apart from the writers of those tiles.
    pub(super) follows: Operations,
    /// Whether a task of a commit that it follows uses one of those tiles.
    pub(super) shares_tiles: bool,
}

impl Record {
    pub(super) fn written_tiles(&self) -> impl Iterator<Item = Tile> {
        self.accesses.iter().filter(|access| access.writes).map(|access| access.tile)
    }

    /// For one that is not durable: whether the host has lost a value that it needs.
    pub(super) fn is_beyond_repair(&self) -> bool {
        self.exposing.iter().any(|download| download.has_begun())
    }

    fn is_durable(&self) -> bool {
        self.commit.as_ref().is_some_and(|commit| commit.has_succeeded())
    }
}

impl Journal {
    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    /// The tasks that are not durable, and that one with these accesses must come after.
    pub(super) fn dependencies(&self, accesses: &[Access]) -> Numbers {
        let conflicts = accesses.iter().filter_map(|access| {
            let users = self.users.get(access.tile.0)?;
            let readers = if access.writes { &users.readers[..] } else { &[] };
            Some(users.writer.iter().chain(readers))
        });
        conflicts.flatten().copied().filter(|&number| self.at_risk(number).is_some()).collect()
    }

    pub(super) fn add(
        &mut self,
        task: Task,
        accesses: Accesses,
        place: Place,
        operation: Arc<Operation>,
    ) {
        let (number, depends_on) = (self.next, self.dependencies(&accesses));
        self.next += 1;
        for access in &accesses {
            if self.users.len() <= access.tile.0 {
                self.users.resize_with(access.tile.0 + 1, Users::default);
            }
            let Users { writer, readers } = &mut self.users[access.tile.0];
            if access.writes {
                *writer = Some(number);
                readers.clear();
                continue;
            }
            push_pruning(readers, number, |reader| self.records.contains_key(reader));
        }
        let commit = (place == Place::Host).then(|| Arc::clone(&operation));
        let exposing = Vec::new();
        let record = Record { task, accesses, place, operation, depends_on, commit, exposing };
        self.records.insert(number, record);
    }

    pub(super) fn last_writer(&self, tile: Tile) -> Option<u64> {
        self.users.get(tile.0)?.writer
    }

    /// Where a task ran, and its commit if it has one. `None` if it is durable.
    pub(super) fn place_and_commit(&self, number: u64) -> Option<(Place, Option<&Arc<Operation>>)> {
        self.at_risk(number).map(|record| (record.place, record.commit.as_ref()))
    }

    /// The tasks on devices that no commit covers yet, oldest first.
    pub(super) fn uncommitted(&self) -> impl Iterator<Item = (u64, Place)> {
        let open = self.records.iter().filter(|(_, record)| record.commit.is_none());
        open.map(|(&number, record)| (number, record.place))
    }

    /// The smallest group with this uncommitted task in it. The device keeps only the latest
    /// version of a tile, so a task that wrote it brings in its last writer.
    pub(super) fn group_around(&self, number: u64) -> Group {
        let (mut group, mut reached) = (Group::default(), vec![number]);
        let mut used_earlier = BTreeSet::new();
        while let Some(number) = reached.pop() {
            let Some(record) = self.at_risk(number) else { continue };
            if let Some(commit) = &record.commit {
                used_earlier.extend(record.accesses.iter().map(|access| access.tile));
                if !group.follows.iter().any(|known| Arc::ptr_eq(known, commit)) {
                    group.follows.push(Arc::clone(commit));
                }
            } else if group.numbers.insert(number) {
                reached.extend_from_slice(&record.depends_on);
                reached.extend(record.written_tiles().filter_map(|tile| self.last_writer(tile)));
            }
        }
        let group = self.with_its_tiles(group);
        Group { shares_tiles: group.tiles.iter().any(|tile| used_earlier.contains(tile)), ..group }
    }

    /// The tasks that have run on a device and are not durable. No operation may be unfinished.
    pub(super) fn group_left_on(&self, device: usize) -> Option<Group> {
        let is_left = |record: &Record| {
            record.place == Place::Device(device)
                && record.operation.has_begun()
                && !record.is_durable()
        };
        let left = self.records.iter().filter(|(_, record)| is_left(record));
        let numbers: BTreeSet<u64> = left.map(|(&number, _)| number).collect();
        (!numbers.is_empty()).then(|| self.with_its_tiles(Group { numbers, ..Group::default() }))
    }

    /// `exposing` is empty, or has a download for each of the group's tiles.
    pub(super) fn commit(&mut self, group: &Group, commit: &Arc<Operation>, exposing: Operations) {
        let mut exposing: BTreeMap<Tile, _> = group.tiles.iter().copied().zip(exposing).collect();
        for number in &group.numbers {
            if let Some(record) = self.records.get_mut(number) {
                record.commit = Some(Arc::clone(commit));
                let own: Vec<_> =
                    record.written_tiles().filter_map(|tile| exposing.remove(&tile)).collect();
                record.exposing.extend(own);
            }
        }
    }

    /// Removes the oldest record if it is durable.
    pub(super) fn pop_durable(&mut self) -> Option<Record> {
        let oldest = self.records.first_entry()?;
        oldest.get().is_durable().then(|| oldest.remove())
    }

    pub(super) fn remove_all_durable(&mut self) -> Vec<Record> {
        let durable = self.records.extract_if(.., |_, record| record.is_durable());
        durable.map(|(_, record)| record).collect()
    }

    /// Empties it, and gives the records in order.
    pub(super) fn remove_all(&mut self) -> Vec<Record> {
        std::mem::take(self).records.into_values().collect()
    }

    fn at_risk(&self, number: u64) -> Option<&Record> {
        self.records.get(&number).filter(|record| !record.is_durable())
    }

    fn with_its_tiles(&self, mut group: Group) -> Group {
        // Whether each tile's first access reads it, and whether any writes it.
        let mut uses: BTreeMap<Tile, (bool, bool)> = BTreeMap::new();
        for record in group.numbers.iter().map(|number| &self.records[number]) {
            for access in &record.accesses {
                uses.entry(access.tile).or_insert((access.reads, false)).1 |= access.writes;
            }
            if record.written_tiles().next().is_none() {
                group.follows.push(Arc::clone(&record.operation));
            }
        }
        group.needs_old_values = uses.values().any(|&(is_read, is_written)| is_read && is_written);
        uses.retain(|_, &mut (_, is_written)| is_written);
        group.tiles = uses.into_keys().collect();
        group
    }
}
