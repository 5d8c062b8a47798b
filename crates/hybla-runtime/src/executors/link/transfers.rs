//! How a transfer gets to the lanes.

use std::sync::Arc;

use hybla_device::{Direction, Result};

use super::chunks::Rectangle;
use super::lanes::Link;
use super::traffic::{Chunk, Progress};
use crate::graph::{Call, Operation, Transfer, Work};

/// Direct copies need lanes only to keep a few in flight each way.
const LANES_FOR_DIRECT_COPIES: usize = 8;
/// A smaller part of a chunk is not worth waking a worker for.
const MOST_CUTS_OF_A_CHUNK: usize = 8;

impl Link {
    pub(crate) fn enqueue(self: &Arc<Self>, operation: Arc<Operation>) {
        let info = self.context.info();
        // All lanes share a tile that finds the link idle, as a call's first does, and a commit,
        // which could not start while its tile was crossing.
        let is_prompt = self.load() == (0, 0);
        // So they do once the uploads are over, or the last tiles would leave most of them idle.
        let is_shared = |tile: &Transfer| {
            is_prompt
                || tile.direction == Direction::Down
                    && self.traffic.lock().waiting[Direction::Up as usize].is_empty()
        };
        let for_each_lane = |tile: &Transfer| {
            (tile.host.bytes() / self.speed.lanes())
                .clamp(info.chunk_bytes / MOST_CUTS_OF_A_CHUNK, info.chunk_bytes)
        };
        let areas: Vec<Rectangle> = match (&operation.work, operation.begin()) {
            (Work::Transfer(tile), true) if is_shared(tile) => {
                let finer = |chunk: Rectangle| {
                    chunk.cut(if chunk.is_direct { info.chunk_bytes } else { for_each_lane(tile) })
                };
                tile.chunks(info).flat_map(finer).collect()
            }
            (Work::Transfer(tile), true) => tile.chunks(info).collect(),
            (Work::Commit(held), true) => {
                held.iter().flat_map(|tile| tile.whole().cut(for_each_lane(tile))).collect()
            }
            _ => Vec::new(),
        };
        let Some(Rectangle { direction, .. }) = areas.first().copied() else {
            return self.workers.skip(operation);
        };
        let (sequence, staged) =
            (operation.sequence, areas.iter().filter(|area| !area.is_direct).count());
        let progress =
            Arc::new(Progress { operation, is_prompt, unfinished_chunks: areas.len().into() });
        let chunks =
            areas.iter().map(|&area| Chunk { progress: Arc::clone(&progress), area }).collect();

        let mut traffic = self.traffic.lock();
        traffic.waiting[direction as usize].insert(sequence, chunks);
        let idle = traffic.idle_lanes.len();
        let busy = self.speed.most_lanes() - idle;
        let for_direct = LANES_FOR_DIRECT_COPIES.saturating_sub(busy).min(areas.len() - staged);
        let wanted = (staged + for_direct).min(self.speed.lanes().saturating_sub(busy));
        let lanes = traffic.idle_lanes.split_off(idle - wanted);
        drop(traffic);
        lanes.into_iter().for_each(|lane| self.hand_to_workers(lane));
        progress.operation.mark_launched();
    }

    /// Copies chunks on this thread too, until the operations that `start` gives the call are over.
    pub(crate) fn help_with(self: &Arc<Self>, call: &Call, start: impl FnOnce()) {
        let lane = self.traffic.lock().idle_lanes.pop();
        start();
        if let Some(lane) = lane {
            self.drive(lane, &|| call.is_idle());
        }
        call.wait_for_all();
    }

    /// Copies on this thread alone, so that it neither queues behind other traffic nor wakes a worker.
    pub(crate) fn copy_express(&self, call: &Call, transfers: &[Transfer]) {
        let info = self.context.info();
        let copy = || -> Result {
            let (guard, mut express) = (self.context.push()?, self.express.lock());
            let (slot, stream) = &mut *express;
            let mut chunks = transfers.iter().flat_map(|transfer| transfer.chunks(info));
            let outcome = chunks.try_for_each(|area| {
                slot.begin(&guard, call, &area, stream)?;
                slot.end(&guard, call, &area, &self.clock)
            });
            // A direct copy that is still running would outlive the caller's borrow.
            outcome.inspect_err(|_| drop(stream.synchronize(&guard)))
        };
        if self.context.fault().is_none() {
            self.context.record_if_failed(copy());
        }
    }
}
