//! Where each tile has a valid copy, and which operations use each copy.
//!
//! It describes the state *after* everything dispatched so far, whether or not that has run.
//! Dependencies are inferred per copy: a reader follows the last writer, and a writer follows the
//! last writer and the readers since.

use std::collections::VecDeque;
use std::sync::Arc;

use hybla_tile::{Block, PackedLayout};
use smallvec::SmallVec;

use crate::gpu::Lease;
use crate::operation::Operation;
use crate::placement::Place;

pub(crate) type Operations = SmallVec<[Arc<Operation>; 8]>;

/// A tile's memory in one place.
#[derive(Default)]
pub(crate) struct Replica {
    pub(crate) valid: bool,
    writer: Option<Arc<Operation>>,
    readers: Vec<Arc<Operation>>,
}

impl Replica {
    /// The unfinished operations that a new reader or writer must follow.
    pub(crate) fn conflicts(&self, writes: bool) -> impl Iterator<Item = &Arc<Operation>> {
        let readers = if writes { &self.readers[..] } else { &[] };
        self.writer.iter().chain(readers).filter(|operation| !operation.is_finished())
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.conflicts(true).next().is_none()
    }

    pub(crate) fn add_reader(&mut self, reader: &Arc<Operation>) {
        // Pruning only when the list is full keeps it bounded at a constant cost per reader.
        if self.readers.len() == self.readers.capacity() {
            self.readers.retain(|operation| !operation.is_finished());
            self.readers.reserve(self.readers.len());
        }
        self.readers.push(Arc::clone(reader));
    }

    pub(crate) fn set_writer(&mut self, writer: &Arc<Operation>) {
        self.valid = true;
        self.writer = Some(Arc::clone(writer));
        self.readers.clear();
    }
}

/// A copy on a device.
pub(crate) struct Cached {
    pub(crate) memory: Lease,
    pub(crate) replica: Replica,
}

/// One tile. At least one of its replicas is valid.
pub(crate) struct Entry {
    pub(crate) block: Block<'static>,
    pub(crate) home: Replica,
    /// By device.
    pub(crate) cached: SmallVec<[Option<Cached>; 1]>,
    /// The numbers of the submitted tasks that name it and are not yet dispatched.
    pub(crate) uses: VecDeque<u64>,
    /// How many of those write it.
    pub(crate) writes_left: usize,
}

impl Entry {
    pub(crate) fn new(block: Block<'static>, devices: usize) -> Self {
        Self {
            block,
            home: Replica { valid: true, ..Replica::default() },
            cached: (0..devices).map(|_| None).collect(),
            uses: VecDeque::new(),
            writes_left: 0,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        PackedLayout::of(&self.block).bytes()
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

    pub(crate) fn invalidate(&mut self) {
        self.home.valid = false;
        self.cached.iter_mut().flatten().for_each(|cached| cached.replica.valid = false);
    }

    /// The tile as it lies in `place`, for use while this entry keeps that memory.
    pub(crate) fn block_at(&self, place: Place) -> Block<'static> {
        let Place::Device(device) = place else { return self.block };
        let memory = &self.cached[device].as_ref().expect("memory was reserved").memory;
        // SAFETY: the lease has the layout's size, and is given up only when its replica is idle.
        unsafe { PackedLayout::of(&self.block).block_at(memory.address() as *mut u8) }
    }
}
