//! Moves tiles between host memory and a device.
//!
//! A transfer is cut into chunks. Any thread can take a *lane*, push the context and carry chunks
//! in either direction until none is left. A lane has two pinned slots, so that the device copies
//! one while the core fills or empties the other. Chunks in pinned memory bypass the slots.

mod lanes;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use hybla_device::sync::Mutex;
use hybla_device::sync::atomic::AtomicUsize;
use hybla_device::{Context, Direction, Result, Role, Stream};

use super::chunks::Rectangle;
use super::slot::Slot;
use super::stopwatch::Stopwatch;
use crate::call::Call;
use crate::cpu::{Band, Queues};
use crate::operation::Operation;
use crate::policy::{LinkSpeed, Place};
use crate::work::{Transfer, Work};
use crate::{Error, Settings};

/// Direct copies need lanes only to keep a few in flight each way.
const LANES_FOR_DIRECT_COPIES: usize = 8;
/// With two, one copy's start hides behind the other's end.
const STREAMS_PER_DIRECTION: usize = 2;
/// A smaller part of a chunk is not worth waking a worker for.
const MOST_CUTS_OF_A_CHUNK: usize = 8;

pub(crate) struct Link {
    pub(crate) context: Arc<Context>,
    pub(super) stopwatch: Stopwatch,
    pub(crate) speed: LinkSpeed,
    is_measured: bool,
    pub(crate) workers: Arc<Queues>,
    /// By direction.
    streams: [Vec<Stream>; 2],
    traffic: Mutex<Traffic>,
    /// For small transfers that a calling thread makes by itself.
    express: Mutex<(Slot, Stream)>,
}

struct Traffic {
    /// By direction and sequence: the chunks that no lane has claimed.
    waiting: [BTreeMap<u64, VecDeque<Chunk>>; 2],
    idle_lanes: Vec<Lane>,
    /// Claimed and not yet finished.
    chunks_in_flight: usize,
}

struct Shipment {
    operation: Arc<Operation>,
    /// Whether it found the link idle, and so is likely to be waited for.
    is_prompt: bool,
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

impl Link {
    pub(super) fn new(
        context: &Arc<Context>,
        workers: &Arc<Queues>,
        settings: &Settings,
    ) -> Result<Arc<Self>> {
        // The lanes outlast a passing limit on the threads.
        let threads = workers.workers().max(settings.threads);
        let (guard, speed) = (context.push()?, LinkSpeed::new(threads));
        let slot = || Slot::new(&guard, settings.trace.is_some());
        let lane = |index| Ok(Lane { index, slots: [slot()?, slot()?] });
        let streams = || {
            (0..STREAMS_PER_DIRECTION)
                .map(|_| Stream::new(&guard, Role::Copies))
                .collect::<Result<_>>()
        };
        let traffic = Traffic {
            waiting: Default::default(),
            chunks_in_flight: 0,
            idle_lanes: (0..speed.most_lanes()).map(lane).collect::<Result<_>>()?,
        };
        Ok(Arc::new(Self {
            context: Arc::clone(context),
            streams: [streams()?, streams()?],
            stopwatch: Stopwatch::new(&guard)?,
            speed,
            is_measured: settings.learns(),
            workers: Arc::clone(workers),
            traffic: Mutex::new(traffic),
            express: Mutex::new((slot()?, Stream::new(&guard, Role::Copies)?)),
        }))
    }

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
            (Work::Transfer(_, tile), true) if is_shared(tile) => {
                let finer = |chunk: Rectangle| {
                    chunk.cut(if chunk.is_direct { info.chunk_bytes } else { for_each_lane(tile) })
                };
                tile.chunks(info).flat_map(finer).collect()
            }
            (Work::Transfer(_, tile), true) => tile.chunks(info).collect(),
            (Work::Commit(_, held), true) => {
                held.iter().flat_map(|tile| tile.whole().cut(for_each_lane(tile))).collect()
            }
            _ => Vec::new(),
        };
        let Some(Rectangle { direction, .. }) = areas.first().copied() else {
            // Finishing it here would recurse along a chain of such operations.
            return self.workers.push(Band::Transfer, Box::new(move |_| operation.mark_finished()));
        };
        let (sequence, staged) =
            (operation.sequence, areas.iter().filter(|area| !area.is_direct).count());
        let shipment =
            Arc::new(Shipment { operation, is_prompt, unfinished_chunks: areas.len().into() });
        let chunks =
            areas.iter().map(|&area| Chunk { shipment: Arc::clone(&shipment), area }).collect();

        let mut traffic = self.traffic.lock();
        traffic.waiting[direction as usize].insert(sequence, chunks);
        let idle = traffic.idle_lanes.len();
        let busy = self.speed.most_lanes() - idle;
        let for_direct = LANES_FOR_DIRECT_COPIES.saturating_sub(busy).min(areas.len() - staged);
        let wanted = (staged + for_direct).min(self.speed.lanes().saturating_sub(busy));
        let lanes = traffic.idle_lanes.split_off(idle - wanted);
        drop(traffic);
        lanes.into_iter().for_each(|lane| self.hand_to_workers(lane));
        shipment.operation.mark_launched();
    }

    /// Runs transfers that wait for nothing, with this thread taking part.
    pub(crate) fn carry(
        self: &Arc<Self>,
        transfers: Vec<Transfer>,
    ) -> std::result::Result<(), Error> {
        self.carry_for(&Arc::default(), transfers)
    }

    /// The same, except that up to a chunk's bytes neither queue behind other traffic nor wake a worker.
    pub(crate) fn carry_promptly(
        self: &Arc<Self>,
        call: &Arc<Call>,
        transfers: Vec<Transfer>,
    ) -> std::result::Result<(), Error> {
        let info = self.context.info();
        let bytes: usize = transfers.iter().map(|transfer| transfer.host.bytes()).sum();
        if bytes > info.chunk_bytes {
            return self.carry_for(call, transfers);
        }
        let carry = || -> Result {
            let (guard, mut express) = (self.context.push()?, self.express.lock());
            let (slot, stream) = &mut *express;
            let mut chunks = transfers.iter().flat_map(|transfer| transfer.chunks(info));
            let outcome = chunks.try_for_each(|area| {
                slot.begin(&guard, call, &area, stream)?;
                slot.end(&guard, call, &area, &self.stopwatch)
            });
            // A direct copy that is still running would outlive the caller's borrow.
            outcome.inspect_err(|_| drop(stream.synchronize(&guard)))
        };
        if self.context.fault().is_none() {
            self.context.record_if_failed(carry());
        }
        Error::fault_of(&self.context).map_or_else(|| call.outcome(), Err)
    }

    /// Leaves transfers that wait for nothing to the workers.
    pub(crate) fn start(self: &Arc<Self>, call: &Arc<Call>, transfers: Vec<Transfer>) {
        for transfer in transfers {
            call.operation_started();
            let work = Work::Transfer(Arc::clone(self), transfer);
            Operation::start(call, work, Place::Host, None, &[]);
        }
    }

    fn carry_for(
        self: &Arc<Self>,
        call: &Arc<Call>,
        transfers: Vec<Transfer>,
    ) -> std::result::Result<(), Error> {
        let lane = self.traffic.lock().idle_lanes.pop();
        self.start(call, transfers);
        if let Some(lane) = lane {
            self.drive(lane, &|| call.is_idle());
        }
        call.wait_for_at_most(0);
        call.outcome()
    }

    /// The chunks that wait for a lane, and those in one.
    pub(crate) fn load(&self) -> (usize, usize) {
        let traffic = self.traffic.lock();
        (
            traffic.waiting.iter().flat_map(BTreeMap::values).map(VecDeque::len).sum(),
            traffic.chunks_in_flight,
        )
    }
}
