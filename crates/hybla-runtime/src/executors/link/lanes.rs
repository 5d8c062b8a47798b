//! A device's link, and what a thread does while it has one of its lanes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use hybla_device::sync::Mutex;
use hybla_device::sync::atomic::Ordering;
use hybla_device::{Context, Direction, Guard, Result, Role, Stream};

use super::device_clock::DeviceClock;
use super::slot::Slot;
use super::traffic::{Chunk, Lane, Traffic};
use crate::error::Error;
use crate::executors::cpu::{Band, Queues, Worker};
use crate::observe::{Activity, wall_time};
use crate::placement::LinkSpeed;
use crate::settings::Settings;

/// With two, one copy's start hides behind the other's end.
const STREAMS_PER_DIRECTION: usize = 2;

pub(crate) struct Link {
    pub(crate) context: Arc<Context>,
    pub(crate) clock: DeviceClock,
    pub(crate) speed: LinkSpeed,
    is_measured: bool,
    pub(crate) workers: Arc<Queues>,
    /// By direction.
    streams: [Vec<Stream>; 2],
    pub(super) traffic: Mutex<Traffic>,
    /// For small transfers that a calling thread makes by itself.
    pub(super) express: Mutex<(Slot, Stream)>,
}

impl Link {
    pub(crate) fn new(
        context: &Arc<Context>,
        workers: &Arc<Queues>,
        settings: &Settings,
    ) -> Result<Arc<Self>> {
        // The lanes outlast a passing limit on the threads.
        let threads = workers.workers().max(settings.threads);
        let (guard, speed) = (context.push()?, LinkSpeed::new(threads));
        let slot = || Slot::new(&guard, settings.trace.is_some());
        let lane = |index| Ok(Lane { index, slots: [slot()?, slot()?] });
        let stream = || Stream::new(&guard, Role::Copies);
        let streams = || (0..STREAMS_PER_DIRECTION).map(|_| stream()).collect::<Result<_>>();
        let traffic = Traffic {
            waiting: Default::default(),
            chunks_in_flight: 0,
            idle_lanes: (0..speed.most_lanes()).map(lane).collect::<Result<_>>()?,
        };
        Ok(Arc::new(Self {
            context: Arc::clone(context),
            streams: [streams()?, streams()?],
            clock: DeviceClock::new(&guard)?,
            speed,
            is_measured: settings.learns(),
            workers: Arc::clone(workers),
            traffic: Mutex::new(traffic),
            express: Mutex::new((slot()?, stream()?)),
        }))
    }

    /// The chunks that wait for a lane, and those in one.
    pub(crate) fn load(&self) -> (usize, usize) {
        let traffic = self.traffic.lock();
        let waiting = traffic.waiting.iter().flat_map(BTreeMap::values).map(VecDeque::len);
        (waiting.sum(), traffic.chunks_in_flight)
    }

    pub(super) fn hand_to_workers(self: &Arc<Self>, lane: Lane) {
        let link = Arc::clone(self);
        let job = move |worker: &Worker| {
            worker.report(Activity::COPYING);
            link.drive(lane, &|| false)
        };
        self.workers.push(Band::Transfer, Box::new(job));
    }

    /// Copies chunks until none is left, or until this thread may leave the rest to the workers.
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
                chunk.is_in_escrow() || chunk.progress.is_prompt && !traffic.has_more_of(chunk)
            });
            let may_claim = !(is_leaving || is_surplus || is_occupied);
            let next = if may_claim { traffic.claim(preferred) } else { None };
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
                if chunk.progress.unfinished_chunks.fetch_sub(1, Ordering::AcqRel) == 1 {
                    chunk.progress.operation.mark_finished();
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
            slot.end(guard, chunk.call(), &chunk.area, &self.clock)
        });
        if let (Some(guard), Some(_)) = (guard, self.context.fault()) {
            // A direct copy that is still running would outlive the caller's borrow.
            self.context.record_if_failed(stream.synchronize(guard));
        }
        if is_link_behind { Direction::Down } else { Direction::Up }
    }

    /// Works on a chunk, and halts the chunk's call if that or the device has failed.
    fn attempt(&self, guard: Option<&Guard>, chunk: &Chunk, work: impl FnOnce(&Guard) -> Result) {
        if let (Some(guard), None) = (guard, self.context.fault()) {
            self.context
                .record_if_failed(chunk.call().catch_panic(|| work(guard)).unwrap_or(Ok(())));
        }
        if let Some(fault) = Error::fault_of(&self.context) {
            chunk.call().fail_device(fault);
        }
    }
}
