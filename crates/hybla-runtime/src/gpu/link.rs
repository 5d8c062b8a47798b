//! Moves tiles between host memory and a device.
//!
//! A transfer is cut into chunks. Any thread can take a *lane*, push the context and carry chunks
//! in either direction until none is left. A lane has two pinned slots, so that the device copies
//! one while the core fills or empties the other. Chunks in pinned memory bypass the slots.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use hybla_device::{
    Context, CopyRequest, Direction, Event, Guard, Lines, PinnedBuffer, Priority, Result, Stream,
};

use parking_lot::Mutex;

use super::chunks::Rectangle;
use crate::Error;
use crate::call::Call;
use crate::cpu::{Band, Pool, Queues};
use crate::operation::{Operation, Transfer, Work};
use crate::rates::Backlog;

/// More lanes than this add nothing on a PCIe 5 link.
const MOST_LANES: usize = 16;
/// Direct copies need lanes only to keep a few in flight each way.
const LANES_FOR_DIRECT_COPIES: usize = 8;
/// With two, one copy's start hides behind the other's end.
const STREAMS_PER_DIRECTION: usize = 2;

pub(crate) struct Link {
    context: Arc<Context>,
    workers: Arc<Queues>,
    lanes: usize,
    /// These two by direction.
    streams: [Vec<Stream>; 2],
    backlogs: [Backlog; 2],
    traffic: Mutex<Traffic>,
}

struct Traffic {
    /// By direction and sequence: the chunks that no lane has claimed.
    waiting: [BTreeMap<u64, VecDeque<Chunk>>; 2],
    idle_lanes: Vec<Lane>,
}

struct Shipment {
    operation: Arc<Operation>,
    unfinished_chunks: AtomicUsize,
}

struct Chunk {
    shipment: Arc<Shipment>,
    area: Rectangle,
}

struct Lane {
    index: usize,
    slots: [Slot; 2],
}

struct Slot {
    buffer: PinnedBuffer,
    copied: Event,
}

impl Link {
    pub(super) fn new(context: &Arc<Context>, pool: &Pool) -> Result<Arc<Self>> {
        let guard = context.push()?;
        let slot = || -> Result<Slot> {
            Ok(Slot {
                buffer: PinnedBuffer::new(&guard, context.info().chunk_bytes)?,
                copied: Event::new(&guard)?,
            })
        };
        let lane = |index| Ok(Lane { index, slots: [slot()?, slot()?] });
        let streams = || {
            (0..STREAMS_PER_DIRECTION)
                .map(|_| Stream::new(&guard, Priority::Normal))
                .collect::<Result<_>>()
        };
        // One core stays free for the cuBLAS worker.
        let lanes = (pool.size() - 1).clamp(1, MOST_LANES);
        let traffic = Traffic {
            waiting: Default::default(),
            idle_lanes: (0..lanes).map(lane).collect::<Result<_>>()?,
        };
        Ok(Arc::new(Self {
            context: Arc::clone(context),
            workers: Arc::clone(&pool.queues),
            lanes,
            streams: [streams()?, streams()?],
            backlogs: Default::default(),
            traffic: Mutex::new(traffic),
        }))
    }

    pub(crate) fn backlog(&self, direction: Direction) -> &Backlog {
        &self.backlogs[direction as usize]
    }

    pub(crate) fn total_backlog(&self) -> f64 {
        self.backlogs.iter().map(Backlog::seconds).sum()
    }

    pub(crate) fn enqueue(self: &Arc<Self>, operation: Arc<Operation>, transfer: Transfer) {
        let areas: Vec<Rectangle> = transfer.chunks(self.context.info()).collect();
        let (sequence, staged) =
            (operation.sequence, areas.iter().filter(|area| !area.is_direct).count());
        let shipment = Arc::new(Shipment { operation, unfinished_chunks: areas.len().into() });
        let chunks =
            areas.iter().map(|&area| Chunk { shipment: Arc::clone(&shipment), area }).collect();

        let mut traffic = self.traffic.lock();
        traffic.waiting[transfer.direction as usize].insert(sequence, chunks);
        let idle = traffic.idle_lanes.len();
        let for_direct =
            LANES_FOR_DIRECT_COPIES.saturating_sub(self.lanes - idle).min(areas.len() - staged);
        let lanes = traffic.idle_lanes.split_off(idle.saturating_sub(staged + for_direct));
        drop(traffic);
        lanes.into_iter().for_each(|lane| self.hand_to_workers(lane));
    }

    /// Runs transfers that wait for nothing, with this thread taking part.
    pub(crate) fn carry(
        self: &Arc<Self>,
        transfers: Vec<Transfer>,
    ) -> std::result::Result<(), Error> {
        let (call, lane) = (Arc::new(Call::default()), self.traffic.lock().idle_lanes.pop());
        for transfer in transfers {
            call.operation_started();
            let charge = self.backlog(transfer.direction).charge(0.0);
            Operation::start(
                &call,
                Work::Transfer(Arc::clone(self), transfer),
                charge,
                Instant::now(),
                &[],
            );
        }
        if let Some(lane) = lane {
            self.drive(lane, &|| call.is_idle());
        }
        call.wait_for_at_most(0);
        call.outcome()
    }

    fn hand_to_workers(self: &Arc<Self>, lane: Lane) {
        let link = Arc::clone(self);
        self.workers.push(Band::Transfer, Box::new(move |_| link.drive(lane, &|| false)));
    }

    /// Carries chunks until none is left, or until this thread may leave the rest to the workers.
    fn drive(self: &Arc<Self>, mut lane: Lane, may_leave: &dyn Fn() -> bool) {
        let guard = self.context.push().map_err(|error| self.context.record_fault(error)).ok();
        let (mut in_flight, mut preferred): (Option<Chunk>, _) = (None, Direction::Up);
        loop {
            let is_leaving = may_leave();
            let mut traffic = self.traffic.lock();
            let next = if is_leaving { None } else { traffic.claim(preferred) };
            if next.is_none() && in_flight.is_none() {
                if traffic.waiting.iter().all(BTreeMap::is_empty) {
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
            if let Some(chunk) = &next {
                self.attempt(guard.as_ref(), chunk, |guard| {
                    free.begin(guard, chunk, stream_for(chunk))
                });
            }
            if let Some(chunk) = std::mem::replace(&mut in_flight, next) {
                self.attempt(guard.as_ref(), &chunk, |guard| {
                    // Uploads go first since they release work, unless the link cannot keep up
                    // with them. Then the core's time is better spent on the other direction.
                    let is_link_behind =
                        chunk.area.direction == Direction::Up && !busy.copied.is_reached(guard)?;
                    preferred = if is_link_behind { Direction::Down } else { Direction::Up };
                    busy.end(guard, &chunk)
                });
                if let (Some(guard), Some(_)) = (&guard, self.context.fault()) {
                    // A direct copy that is still running would outlive the caller's borrow.
                    self.context.record_if_failed(stream_for(&chunk).synchronize(guard));
                }
                if chunk.shipment.unfinished_chunks.fetch_sub(1, Ordering::AcqRel) == 1 {
                    chunk.shipment.operation.mark_finished();
                }
            }
        }
    }

    /// Runs a step of a chunk, and fails the chunk's call if the step or the device has failed.
    fn attempt(&self, guard: Option<&Guard>, chunk: &Chunk, step: impl FnOnce(&Guard) -> Result) {
        let call = &chunk.shipment.operation.call;
        if let (Some(guard), None) = (guard, self.context.fault()) {
            match catch_unwind(AssertUnwindSafe(|| step(guard))) {
                Ok(outcome) => self.context.record_if_failed(outcome),
                Err(payload) => call.fail(Error::panic(payload)),
            }
        }
        if let Some(fault) = self.context.fault() {
            call.fail(Error::device(self.context.info(), fault));
        }
    }
}

impl Traffic {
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

impl Slot {
    fn begin(
        &mut self,
        guard: &Guard,
        Chunk { shipment, area }: &Chunk,
        stream: &Stream,
    ) -> Result {
        if shipment.operation.call.has_failed() {
            return Ok(());
        }
        let (direction, line_bytes) = (area.direction, area.line_bytes());
        if direction == Direction::Up && !area.is_direct {
            area.host.pack(self.buffer.contents(guard)?);
        }
        let host = if area.is_direct {
            area.lines_of(&area.host)
        } else {
            Lines { start: self.buffer.address(), pitch: line_bytes }
        };
        let request = CopyRequest {
            direction,
            host,
            device: area.lines_of(&area.device),
            line_bytes,
            lines: area.host.cols(),
        };
        // SAFETY: the operation's dependencies give it both blocks, a staged chunk fits the slot,
        // and the lane waits for the copy before it reuses the slot or finishes the operation.
        unsafe { stream.copy(guard, request) }?;
        self.copied.record(guard, stream)
    }

    fn end(&mut self, guard: &Guard, Chunk { shipment, area }: &Chunk) -> Result {
        self.copied.synchronize(guard)?;
        if area.direction == Direction::Down
            && !area.is_direct
            && !shipment.operation.call.has_failed()
        {
            area.host.unpack(self.buffer.contents(guard)?);
        }
        Ok(())
    }
}
