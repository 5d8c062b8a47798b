//! One tile: where it has a valid copy, and which operations use each copy.

use std::collections::VecDeque;
use std::sync::Arc;

use hybla_device::Direction;
use hybla_tile::{Block, Structure};
use smallvec::SmallVec;

use super::mirrored::Mirrored;
use super::resident::Intent;
use crate::executors::Lease;
use crate::graph::{Operation, Tile, Transfer, push_pruning};
use crate::placement::Place;

/// A tile's memory in one place.
pub(crate) struct Replica {
    pub(crate) valid: bool,
    writer: Option<Arc<Operation>>,
    readers: Vec<Arc<Operation>>,
}

impl Replica {
    pub(crate) fn new(valid: bool) -> Self {
        Self { valid, writer: None, readers: Vec::new() }
    }

    /// The unfinished operations that a new reader or writer must follow.
    pub(crate) fn conflicts(&self, writes: bool) -> impl Iterator<Item = &Arc<Operation>> {
        let readers = if writes { &self.readers[..] } else { &[] };
        self.writer.iter().chain(readers).filter(|operation| !operation.is_finished())
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.conflicts(true).next().is_none()
    }

    pub(crate) fn add_reader(&mut self, reader: &Arc<Operation>) {
        push_pruning(&mut self.readers, Arc::clone(reader), |earlier| !earlier.is_finished());
    }

    fn forget_finished(&mut self) {
        self.writer.take_if(|writer| writer.is_finished());
        self.readers.retain(|operation| !operation.is_finished());
        self.readers.shrink_to(2 * self.readers.len());
    }

    pub(crate) fn set_writer(&mut self, writer: &Arc<Operation>) {
        self.valid = true;
        self.writer = Some(Arc::clone(writer));
        self.readers.clear();
    }
}

/// A copy on a device.
pub(crate) struct Cached {
    pub(crate) block: Block<'static>,
    /// `None` in a mirror, which this call cannot evict.
    pub(crate) lease: Option<Lease>,
    pub(crate) replica: Replica,
}

/// Whose memory a tile is.
pub(crate) enum Origin<'e> {
    Plain,
    /// Nobody's: it is never fetched or sent home.
    Workspace,
    /// Another tile's, whose last write it must be ordered after before it is first fetched.
    PartOf {
        whole: Tile,
        is_ordered: bool,
    },
    Mirrored(Mirrored<'e>),
}

/// One tile. At least one of its replicas is valid.
pub(crate) struct Entry<'e> {
    pub(crate) block: Block<'static>,
    pub(crate) origin: Origin<'e>,
    pub(crate) home: Replica,
    /// By device.
    pub(crate) cached: SmallVec<[Option<Cached>; 1]>,
    /// The numbers of the submitted tasks that name it and are not yet dispatched.
    pub(crate) uses: VecDeque<u64>,
    /// How many of those write it.
    pub(crate) writes_left: usize,
    /// Where the last task that wrote it was placed.
    pub(crate) last_writer: Option<Place>,
}

impl<'e> Entry<'e> {
    pub(crate) fn new(block: Block<'static>, origin: Origin<'e>, devices: usize) -> Self {
        Self {
            block,
            origin,
            home: Replica::new(true),
            cached: (0..devices).map(|_| None).collect(),
            uses: VecDeque::new(),
            writes_left: 0,
            last_writer: None,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.block.packed_bytes()
    }

    pub(crate) fn replica(&self, place: Place) -> Option<&Replica> {
        match place {
            Place::Host => Some(&self.home),
            Place::Device(device) => self.cached[device].as_ref().map(|cached| &cached.replica),
        }
    }

    pub(crate) fn replica_mut(&mut self, place: Place) -> &mut Replica {
        match place {
            Place::Host => &mut self.home,
            Place::Device(device) => {
                &mut self.cached[device].as_mut().expect("memory was reserved").replica
            }
        }
    }

    pub(crate) fn is_valid_at(&self, place: Place) -> bool {
        self.replica(place).is_some_and(|replica| replica.valid)
    }

    /// The device that holds the only valid copy, unless the one at home is valid.
    pub(crate) fn dirty_on(&self) -> Option<usize> {
        (0..self.cached.len())
            .find(|&device| !self.home.valid && self.is_valid_at(Place::Device(device)))
    }

    pub(crate) fn mirrored(&self) -> Option<&Mirrored<'e>> {
        if let Origin::Mirrored(mirrored) = &self.origin { Some(mirrored) } else { None }
    }

    /// Gives back the memory that records operations and uses that are over.
    pub(crate) fn forget_finished(&mut self) {
        self.home.forget_finished();
        self.cached.iter_mut().flatten().for_each(|cached| cached.replica.forget_finished());
        self.uses.shrink_to(4 * self.uses.len().max(2));
    }

    pub(crate) fn is_workspace(&self) -> bool {
        matches!(self.origin, Origin::Workspace)
    }

    pub(crate) fn is_leased_on(&self, device: usize) -> bool {
        self.cached[device].as_ref().is_some_and(|cached| cached.lease.is_some())
    }

    /// Whether a result computed in `place` may stay there when the call ends.
    pub(crate) fn may_stay(&self, place: Place) -> bool {
        let stays = |it: &Mirrored| {
            place == Place::Device(it.device) && it.attachment.intent == Intent::Write
        };
        self.is_workspace() || self.mirrored().is_some_and(stays)
    }

    /// Where a task in `place` would get it from.
    pub(crate) fn source_for(&self, place: Place) -> Place {
        let behind = self.mirrored().filter(|mirrored| mirrored.home_is_behind);
        match self.dirty_on().or(behind.map(|mirrored| mirrored.device)) {
            _ if place != Place::Host && self.is_valid_at(place) => place,
            Some(device) if place != Place::Device(device) => Place::Device(device),
            _ => Place::Host,
        }
    }

    pub(crate) fn transfer(&self, device: usize, direction: Direction) -> Transfer {
        // A mirror's record is of whole rectangles, so its tiles travel with their other triangle.
        let host = self.mirrored().map_or(self.block, |_| self.block.with(Structure::General));
        Transfer { direction, host, device: self.block_at(Place::Device(device)) }
    }

    /// Makes the copy in `place` the only valid one.
    pub(crate) fn set_writer(&mut self, place: Place, writer: &Arc<Operation>) {
        self.last_writer = Some(place);
        if !self.is_workspace() {
            self.home.valid = false;
            self.cached.iter_mut().flatten().for_each(|cached| cached.replica.valid = false);
        }
        if let Origin::Mirrored(mirrored) = &mut self.origin {
            (mirrored.home_is_behind, mirrored.writes) = (false, mirrored.writes + 1);
        }
        self.replica_mut(place).set_writer(writer);
    }

    /// The tile as it lies in `place`, for use while this entry keeps that memory.
    pub(crate) fn block_at(&self, place: Place) -> Block<'static> {
        let Place::Device(device) = place else { return self.block };
        self.cached[device].as_ref().expect("memory was reserved").block
    }
}
