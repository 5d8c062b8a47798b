//! The chunks that are waiting for a link's lanes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use hybla_device::Direction;
use hybla_device::sync::atomic::AtomicUsize;

use super::chunks::Rectangle;
use super::slot::{Slot, stage};
use crate::graph::{Call, Operation, Work};

pub(super) struct Traffic {
    /// By direction and sequence: the chunks that no lane has claimed.
    pub(super) waiting: [BTreeMap<u64, VecDeque<Chunk>>; 2],
    pub(super) idle_lanes: Vec<Lane>,
    /// Claimed and not yet finished.
    pub(super) chunks_in_flight: usize,
}

/// What the chunks of one operation share.
pub(super) struct Progress {
    pub(super) operation: Arc<Operation>,
    /// Whether it found the link idle, and so is likely to be waited for.
    pub(super) is_prompt: bool,
    pub(super) unfinished_chunks: AtomicUsize,
}

pub(super) struct Chunk {
    pub(super) progress: Arc<Progress>,
    pub(super) area: Rectangle,
}

/// The right to copy chunks, which one thread has at a time.
pub(super) struct Lane {
    pub(super) index: usize,
    pub(super) slots: [Slot; 2],
}

impl Chunk {
    pub(super) fn call(&self) -> &Call {
        &self.progress.operation.call
    }

    pub(super) fn is_in_escrow(&self) -> bool {
        matches!(self.progress.operation.work, Work::Commit(..))
    }

    /// Returns the direction that the lane should serve next.
    pub(super) fn unpack_from_escrow(&self) -> Direction {
        let Rectangle { host, device: held, .. } = self.area;
        // SAFETY: a chunk lies in one piece in escrow, which nothing else uses until its commit is over.
        let contents = unsafe { std::slice::from_raw_parts(held.start(), host.bytes()) };
        stage(self.call(), "unpack", || host.unpack(contents));
        Direction::Up
    }
}

impl Traffic {
    pub(super) fn has_more_of(&self, chunk: &Chunk) -> bool {
        self.waiting[chunk.area.direction as usize].contains_key(&chunk.progress.operation.sequence)
    }

    pub(super) fn claim(&mut self, preferred: Direction) -> Option<Chunk> {
        let [up, down] = &mut self.waiting;
        let (first, second) = if preferred == Direction::Down { (down, up) } else { (up, down) };
        let mut earliest = first.first_entry().or_else(|| second.first_entry())?;
        let chunk = earliest.get_mut().pop_front();
        if earliest.get().is_empty() {
            earliest.remove();
        }
        chunk
    }
}
