//! What a thread does while it has a lane.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hybla_device::sync::atomic::Ordering;
use hybla_device::{Direction, Guard, Result, Stream};

use super::{Chunk, Lane, Link, STREAMS_PER_DIRECTION, Traffic};
use crate::Error;
use crate::call::Call;
use crate::clock::wall_time;
use crate::cpu::Band;
use crate::gpu::chunks::Rectangle;
use crate::gpu::slot::{Slot, stage};
use crate::status::Activity;
use crate::work::Work;

impl Link {
    pub(super) fn hand_to_workers(self: &Arc<Self>, lane: Lane) {
        let link = Arc::clone(self);
        self.workers.push(
            Band::Transfer,
            Box::new(move |_| {
                link.workers.tell(Activity::Carrying);
                link.drive(lane, &|| false)
            }),
        );
    }

    /// Carries chunks until none is left, or until this thread may leave the rest to the workers.
    pub(super) fn drive(self: &Arc<Self>, mut lane: Lane, may_leave: &dyn Fn() -> bool) {
        let guard = self.context.push().map_err(|error| self.context.record_fault(error)).ok();
        let (mut in_flight, mut preferred): (Option<Chunk>, _) = (None, Direction::Up);
        let mut has_finished_one = false;
        loop {
            let is_leaving = may_leave();
            let mut traffic = self.traffic.lock();
            let is_surplus =
                self.speed.most_lanes() - traffic.idle_lanes.len() > self.speed.lanes();
            // No copy overlaps with emptying escrow, so a chunk claimed ahead would only wait. And
            // packing one for another tile would delay the news that a prompt tile has arrived.
            let is_occupied = in_flight.as_ref().is_some_and(|chunk| {
                chunk.is_in_escrow() || chunk.shipment.is_prompt && !traffic.has_more_of(chunk)
            });
            let next = if is_leaving || is_surplus || is_occupied {
                None
            } else {
                traffic.claim(preferred)
            };
            if next.is_some() && traffic.chunks_in_flight == 0 {
                self.speed.begin_burst(wall_time());
            }
            traffic.chunks_in_flight += usize::from(next.is_some());
            traffic.chunks_in_flight -= usize::from(std::mem::take(&mut has_finished_one));
            if next.is_none() && in_flight.is_none() {
                if is_surplus || traffic.waiting.iter().all(BTreeMap::is_empty) {
                    return traffic.idle_lanes.push(lane);
                }
                drop(traffic);
                return self.hand_to_workers(lane);
            }
            drop(traffic);

            lane.slots.swap(0, 1);
            let [free, busy] = &mut lane.slots;
            let stream_for = |chunk: &Chunk| {
                &self.streams[chunk.area.direction as usize][lane.index % STREAMS_PER_DIRECTION]
            };
            if let Some(chunk) = next.as_ref().filter(|chunk| !chunk.is_in_escrow()) {
                self.attempt(guard.as_ref(), chunk, |guard| {
                    free.begin(guard, chunk.call(), &chunk.area, stream_for(chunk))
                });
            }
            if let Some(chunk) = std::mem::replace(&mut in_flight, next) {
                preferred = match chunk.is_in_escrow() {
                    true => chunk.unpack_from_escrow(),
                    false => self.await_copy(guard.as_ref(), &chunk, busy, stream_for(&chunk)),
                };
                has_finished_one = true;
                if self.is_measured {
                    self.speed.moved(chunk.area.host.bytes(), wall_time());
                }
                if chunk.shipment.unfinished_chunks.fetch_sub(1, Ordering::AcqRel) == 1 {
                    chunk.shipment.operation.mark_finished();
                }
            }
        }
    }

    /// Returns the direction that the lane should serve next. Uploads go first since they release
    /// work, unless the link cannot keep up with them. Then the core's time is better spent on the other.
    fn await_copy(
        &self,
        guard: Option<&Guard>,
        chunk: &Chunk,
        slot: &mut Slot,
        stream: &Stream,
    ) -> Direction {
        let mut is_link_behind = false;
        self.attempt(guard, chunk, |guard| {
            is_link_behind = chunk.area.direction == Direction::Up && !slot.is_copied(guard)?;
            slot.end(guard, chunk.call(), &chunk.area, &self.stopwatch)
        });
        if let (Some(guard), Some(_)) = (guard, self.context.fault()) {
            // A direct copy that is still running would outlive the caller's borrow.
            self.context.record_if_failed(stream.synchronize(guard));
        }
        if is_link_behind { Direction::Down } else { Direction::Up }
    }

    /// Runs a step of a chunk, and halts the chunk's call if the step or the device has failed.
    fn attempt(&self, guard: Option<&Guard>, chunk: &Chunk, step: impl FnOnce(&Guard) -> Result) {
        if let (Some(guard), None) = (guard, self.context.fault()) {
            match catch_unwind(AssertUnwindSafe(|| step(guard))) {
                Ok(outcome) => self.context.record_if_failed(outcome),
                Err(payload) => chunk.call().fail(Error::panic(payload)),
            }
        }
        if let Some(fault) = Error::fault_of(&self.context) {
            chunk.call().set_back(fault);
        }
    }
}

impl Chunk {
    fn call(&self) -> &Call {
        &self.shipment.operation.call
    }

    fn is_in_escrow(&self) -> bool {
        matches!(self.shipment.operation.work, Work::Commit(..))
    }

    /// Returns the direction that the lane should serve next.
    fn unpack_from_escrow(&self) -> Direction {
        let Rectangle { host, device: held, .. } = self.area;
        // SAFETY: a chunk lies in one piece in escrow, which nothing else uses until its commit is over.
        let contents = unsafe { std::slice::from_raw_parts(held.start(), host.bytes()) };
        stage(self.call(), "unpack", || host.unpack(contents));
        Direction::Up
    }
}

impl Traffic {
    fn has_more_of(&self, chunk: &Chunk) -> bool {
        self.waiting[chunk.area.direction as usize].contains_key(&chunk.shipment.operation.sequence)
    }

    fn claim(&mut self, preferred: Direction) -> Option<Chunk> {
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
