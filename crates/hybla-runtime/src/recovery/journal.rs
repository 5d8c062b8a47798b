//! The tasks that would have to run again if a device failed now.
//!
//! A task is *durable* once its results are home: at once on the CPU, and after a *commit* on a
//! device. The dispatcher keeps three rules.
//!
//! 1. A commit covers every earlier task on that device that its own tasks depend on, unless an
//!    earlier commit does, which it then follows. It brings home all that those tasks wrote.
//! 2. A commit that overwrites a value that its tasks have read is atomic.
//! 3. A task starts only when those that it depends on in other places are durable.
//!
//! So all that the other tasks read on the host is as the durable ones left it, and running them
//! again, in order, finishes the call. No durable result stems from a task that runs again. That
//! matters because the second run rounds differently, and might choose other pivots.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::directory::Operations;
use crate::operation::Operation;
use crate::policy::Place;
use crate::pruning::push_pruning;
use crate::{Access, Task, Tile};

/// Records count from zero in the order of dispatch. One that is missing is durable.
pub(crate) type Numbers = SmallVec<[u64; 4]>;
/// The accesses that can conflict: neither to a workspace nor to a read-only tile.
pub(crate) type Accesses = SmallVec<[Access; 4]>;

#[derive(Default)]
pub(crate) struct Journal {
    records: BTreeMap<u64, Record>,
    next: u64,
    /// By tile.
    histories: Vec<History>,
}

pub(crate) struct Record {
    pub(crate) task: Task,
    pub(crate) accesses: Accesses,
    pub(crate) place: Place,
    pub(crate) operation: Arc<Operation>,
    depends_on: Numbers,
    /// The operation whose success makes it durable, once there is one.
    commit: Option<Arc<Operation>>,
    /// Downloads of its tiles that break rule 2, because they found no escrow.
    exposing: Vec<Arc<Operation>>,
}

#[derive(Default)]
struct History {
    writer: Option<u64>,
    readers: Vec<u64>,
}

/// What one commit covers. All its tasks are on one device.
#[derive(Default)]
pub(crate) struct Group {
    numbers: BTreeSet<u64>,
    /// Those that its tasks write.
    pub(crate) tiles: Vec<Tile>,
    /// Whether running its tasks again would read what the host now has of those tiles.
    pub(crate) needs_old_values: bool,
    /// What the commit must follow, apart from the writers of those tiles.
    pub(crate) follows: Operations,
    /// Whether a task of a commit that it follows uses one of those tiles.
    pub(crate) shares_tiles: bool,
}

impl Record {
    pub(crate) fn written_tiles(&self) -> impl Iterator<Item = Tile> {
        self.accesses.iter().filter(|access| access.writes).map(|access| access.tile)
    }

    /// For one that is not durable: whether the host has lost a value that it needs.
    pub(crate) fn is_beyond_repair(&self) -> bool {
        self.exposing.iter().any(|download| download.has_begun())
    }

    fn is_durable(&self) -> bool {
        self.commit.as_ref().is_some_and(|commit| commit.has_succeeded())
    }
}

impl Journal {
    pub(crate) fn len(&self) -> usize {
        self.records.len()
    }

    /// The tasks that are not durable, and that one with these accesses must come after.
    pub(crate) fn dependencies(&self, accesses: &[Access]) -> Numbers {
        let conflicts = accesses.iter().filter_map(|access| {
            let history = self.histories.get(access.tile.0)?;
            Some(history.writer.iter().chain(if access.writes {
                &history.readers[..]
            } else {
                &[]
            }))
        });
        conflicts.flatten().copied().filter(|&number| self.at_risk(number).is_some()).collect()
    }

    pub(crate) fn add(
        &mut self,
        task: Task,
        accesses: Accesses,
        place: Place,
        operation: Arc<Operation>,
    ) {
        let (number, depends_on) = (self.next, self.dependencies(&accesses));
        self.next += 1;
        for access in &accesses {
            if self.histories.len() <= access.tile.0 {
                self.histories.resize_with(access.tile.0 + 1, History::default);
            }
            let History { writer, readers } = &mut self.histories[access.tile.0];
            if access.writes {
                *writer = Some(number);
                readers.clear();
                continue;
            }
            push_pruning(readers, number, |reader| self.records.contains_key(reader));
        }
        let commit = (place == Place::Host).then(|| Arc::clone(&operation));
        let exposing = Vec::new();
        self.records.insert(
            number,
            Record { task, accesses, place, operation, depends_on, commit, exposing },
        );
    }

    pub(crate) fn last_writer(&self, tile: Tile) -> Option<u64> {
        self.histories.get(tile.0)?.writer
    }

    /// Where a task ran, and its commit if it has one. `None` if it is durable.
    pub(crate) fn standing(&self, number: u64) -> Option<(Place, Option<&Arc<Operation>>)> {
        self.at_risk(number).map(|record| (record.place, record.commit.as_ref()))
    }

    /// The tasks on devices that no commit covers yet, oldest first.
    pub(crate) fn uncommitted(&self) -> impl Iterator<Item = (u64, Place)> {
        let open = self.records.iter().filter(|(_, record)| record.commit.is_none());
        open.map(|(&number, record)| (number, record.place))
    }

    /// The smallest group with this uncommitted task in it. The device keeps only the latest
    /// version of a tile, so a task that wrote it brings in its last writer.
    pub(crate) fn group_around(&self, number: u64) -> Group {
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
    pub(crate) fn group_left_on(&self, device: usize) -> Option<Group> {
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
    pub(crate) fn commit(&mut self, group: &Group, commit: &Arc<Operation>, exposing: Operations) {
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
    pub(crate) fn pop_durable(&mut self) -> Option<Record> {
        self.records
            .first_entry()
            .filter(|oldest| oldest.get().is_durable())
            .map(|oldest| oldest.remove())
    }

    pub(crate) fn remove_all_durable(&mut self) -> Vec<Record> {
        self.records
            .extract_if(.., |_, record| record.is_durable())
            .map(|(_, record)| record)
            .collect()
    }

    /// Empties it, and gives the records in order.
    pub(crate) fn remove_all(&mut self) -> Vec<Record> {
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
        group.tiles = uses
            .into_iter()
            .filter(|(_, (_, is_written))| *is_written)
            .map(|(tile, _)| tile)
            .collect();
        group
    }
}
