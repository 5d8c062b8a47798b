//! Moves tiles between pageable memory and a device, through small pinned slots.
//!
//! A transfer is cut into chunks. Any CPU worker can take a *lane*, push the context and carry
//! chunks in either direction until none is left. A lane has two slots, so that the device copies
//! one while the core fills or empties the other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hybla_device::{Context, Direction, Event, Guard, PinnedBuffer, Priority, Result, Stream};
use hybla_tile::{PackedLayout, knob};
use parking_lot::Mutex;

use crate::Error;
use crate::cpu::{Band, Pool, Queues};
use crate::operation::{Operation, Transfer};
use crate::rates::Backlog;

/// More lanes than this add nothing on a PCIe 5 link.
const MOST_LANES: usize = 16;
/// With two, one copy's start hides behind the other's end.
const STREAMS_PER_DIRECTION: usize = 2;

pub(crate) struct Link {
    context: Arc<Context>,
    workers: Arc<Queues>,
    /// These two by direction.
    streams: [Vec<Stream>; 2],
    backlogs: [Backlog; 2],
    traffic: Mutex<Traffic>,
}

struct Traffic {
    /// By direction and sequence: each shipment, with the offset of its first unclaimed chunk.
    waiting: [BTreeMap<u64, (Arc<Shipment>, usize)>; 2],
    idle_lanes: Vec<Lane>,
}

struct Shipment {
    operation: Arc<Operation>,
    transfer: Transfer,
    layout: PackedLayout,
    unfinished_chunks: AtomicUsize,
}

struct Chunk {
    shipment: Arc<Shipment>,
    bytes: Range<usize>,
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
            (0..knob("K_CSTREAMS", STREAMS_PER_DIRECTION))
                .map(|_| Stream::new(&guard, Priority::Normal))
                .collect::<Result<_>>()
        };
        // One core stays free for the cuBLAS worker.
        let lanes = knob("K_LANES", (pool.size() - 1).clamp(1, MOST_LANES));
        let traffic = Traffic {
            waiting: Default::default(),
            idle_lanes: (0..lanes).map(lane).collect::<Result<_>>()?,
        };
        Ok(Arc::new(Self {
            context: Arc::clone(context),
            workers: Arc::clone(&pool.queues),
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
        let (sequence, layout) = (operation.sequence, PackedLayout::of(&transfer.host));
        let chunks = layout.bytes().div_ceil(self.context.info().chunk_bytes);
        let shipment =
            Arc::new(Shipment { operation, transfer, layout, unfinished_chunks: chunks.into() });

        let mut traffic = self.traffic.lock();
        traffic.waiting[transfer.direction as usize].insert(sequence, (shipment, 0));
        let staying_idle = traffic.idle_lanes.len().saturating_sub(chunks);
        let lanes = traffic.idle_lanes.split_off(staying_idle);
        drop(traffic);
        for lane in lanes {
            let link = Arc::clone(self);
            self.workers.push(Band::Transfer, Box::new(move |_| link.drive(lane)));
        }
    }

    /// Carries chunks until none is left, then parks the lane.
    fn drive(&self, mut lane: Lane) {
        let guard = self.context.push().map_err(|error| self.context.record_fault(error)).ok();
        let mut in_flight: Option<Chunk> = None;
        let mut preferred = Direction::Up;
        loop {
            let mut traffic = self.traffic.lock();
            let next = self.claim(&mut traffic, preferred);
            if next.is_none() && in_flight.is_none() {
                return traffic.idle_lanes.push(lane);
            }
            drop(traffic);

            lane.slots.swap(0, 1);
            let [free, busy] = &mut lane.slots;
            if let Some(chunk) = &next {
                let streams = &self.streams[chunk.shipment.transfer.direction as usize];
                self.attempt(guard.as_ref(), chunk, |guard| {
                    free.begin(guard, chunk, &streams[lane.index % streams.len()])
                });
            }
            if let Some(chunk) = std::mem::replace(&mut in_flight, next) {
                self.attempt(guard.as_ref(), &chunk, |guard| {
                    // Uploads go first since they release work, unless the link cannot keep up
                    // with them. Then the core's time is better spent on the other direction.
                    let is_link_behind = chunk.shipment.transfer.direction == Direction::Up
                        && !busy.copied.is_reached(guard)?;
                    preferred = if is_link_behind && knob("K_ADAPT", 1) == 1 {
                        Direction::Down
                    } else {
                        Direction::Up
                    };
                    busy.end(guard, &chunk)
                });
                if chunk.shipment.unfinished_chunks.fetch_sub(1, Ordering::AcqRel) == 1 {
                    chunk.shipment.operation.mark_finished();
                }
            }
        }
    }

    fn claim(&self, traffic: &mut Traffic, preferred: Direction) -> Option<Chunk> {
        let [up, down] = &mut traffic.waiting;
        let (first, second) = if preferred == Direction::Down { (down, up) } else { (up, down) };
        let mut earliest = first.first_entry().or_else(|| second.first_entry())?;
        let (shipment, offset) = earliest.get_mut();
        shipment.operation.stamp(2);
        let total = shipment.layout.bytes();
        let bytes = *offset..total.min(*offset + self.context.info().chunk_bytes);
        *offset = bytes.end;
        let shipment = if bytes.end == total { earliest.remove().0 } else { Arc::clone(shipment) };
        Some(Chunk { shipment, bytes })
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

impl Slot {
    fn begin(&mut self, guard: &Guard, chunk: &Chunk, stream: &Stream) -> Result {
        let (Shipment { operation, transfer, layout, .. }, bytes) =
            (&*chunk.shipment, &chunk.bytes);
        if operation.call.has_failed() {
            return Ok(());
        }
        if transfer.direction == Direction::Up {
            layout.pack(
                transfer.host,
                bytes.start,
                &mut self.buffer.contents(guard)?[..bytes.len()],
            );
        }
        // SAFETY: the operation's dependencies give it the device range, and `end` waits for the
        // copy before the slot is reused or the operation finishes. After a failure here the
        // device is out of service, and neither side is read again.
        unsafe {
            stream.copy(
                guard,
                transfer.direction,
                &mut self.buffer,
                transfer.device + bytes.start,
                bytes.len(),
            )
        }?;
        self.copied.record(guard, stream)
    }

    fn end(&mut self, guard: &Guard, chunk: &Chunk) -> Result {
        let (Shipment { operation, transfer, layout, .. }, bytes) =
            (&*chunk.shipment, &chunk.bytes);
        self.copied.synchronize(guard)?;
        if transfer.direction == Direction::Down && !operation.call.has_failed() {
            layout.unpack(&self.buffer.contents(guard)?[..bytes.len()], bytes.start, transfer.host);
        }
        Ok(())
    }
}
