//! Streams and events that advance in a random legal order.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::rejected;
use crate::{Handle, Result};

/// A position in a stream: reached once this many of its steps have run.
#[derive(Clone, Copy)]
struct Mark {
    stream: Handle,
    steps: u64,
}

enum Step {
    Wait(Mark),
    Run { allocations: Vec<Handle>, work: Box<dyn FnOnce() + Send> },
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Step>,
    finished: u64,
}

pub(super) struct Streams {
    queues: BTreeMap<Handle, Queue>,
    events: BTreeMap<Handle, Option<Mark>>,
    /// For each timed event, when it was reached as last recorded.
    stamps: BTreeMap<Handle, Arc<OnceLock<Instant>>>,
    last_handle: Handle,
    random: Xoshiro256PlusPlus,
}

impl Streams {
    pub(super) fn new(seed: u64) -> Self {
        let random = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            queues: BTreeMap::new(),
            events: BTreeMap::new(),
            stamps: BTreeMap::new(),
            last_handle: 0,
            random,
        }
    }

    pub(super) fn create_stream(&mut self) -> Handle {
        self.last_handle += 1;
        self.queues.insert(self.last_handle, Queue::default());
        self.last_handle
    }

    pub(super) fn create_event(&mut self, timed: bool) -> Handle {
        self.last_handle += 1;
        self.stamps.extend(timed.then(|| (self.last_handle, Arc::default())));
        self.events.insert(self.last_handle, None);
        self.last_handle
    }

    /// As in CUDA, the work in a destroyed stream still runs.
    pub(super) fn destroy_stream(&mut self, stream: Handle) -> Result {
        self.run_until_empty(stream)?;
        self.queues.remove(&stream);
        Ok(())
    }

    pub(super) fn destroy_event(&mut self, event: Handle) -> Result {
        self.mark_of(event)?;
        self.events.remove(&event);
        self.stamps.remove(&event);
        Ok(())
    }

    pub(super) fn enqueue(
        &mut self,
        stream: Handle,
        allocations: Vec<Handle>,
        work: impl FnOnce() + Send + 'static,
    ) -> Result {
        self.queue(stream)?.waiting.push_back(Step::Run { allocations, work: Box::new(work) });
        Ok(())
    }

    pub(super) fn record(&mut self, event: Handle, stream: Handle) -> Result {
        self.mark_of(event)?;
        if let Some(stamp) = self.stamps.get_mut(&event) {
            *stamp = Arc::default();
            let stamp = Arc::clone(stamp);
            self.enqueue(stream, Vec::new(), move || _ = stamp.get_or_init(Instant::now))?;
        }
        let end = self.end_of(stream)?;
        self.events.insert(event, Some(end));
        Ok(())
    }

    pub(super) fn seconds_between(&self, earlier: Handle, later: Handle) -> Result<f64> {
        let [earlier, later] = [earlier, later].map(|event| {
            let time = self.stamps.get(&event).and_then(|stamp| stamp.get().copied());
            time.ok_or_else(|| rejected("elapsed time", "an event is untimed, or not reached"))
        });
        let (earlier, later) = (earlier?, later?);
        Ok((later - earlier).as_secs_f64() - (earlier - later).as_secs_f64())
    }

    pub(super) fn wait_in_stream(&mut self, stream: Handle, event: Handle) -> Result {
        let mark = self.mark_of(event)?;
        self.queue(stream)?.waiting.extend(mark.map(Step::Wait));
        Ok(())
    }

    /// Lets a little time pass, and tells whether the event has been reached.
    pub(super) fn poll(&mut self, event: Handle) -> Result<bool> {
        if self.random.random() {
            self.run_one_step();
        }
        Ok(self.mark_of(event)?.is_none_or(|mark| self.is_reached(mark)))
    }

    pub(super) fn run_until_event(&mut self, event: Handle) -> Result {
        if let Some(mark) = self.mark_of(event)? {
            self.run_until(mark);
        }
        Ok(())
    }

    pub(super) fn run_until_empty(&mut self, stream: Handle) -> Result {
        let end = self.end_of(stream)?;
        self.run_until(end);
        Ok(())
    }

    /// Whether queued work names this allocation.
    pub(super) fn uses(&self, allocation: Handle) -> bool {
        let mut steps = self.queues.values().flat_map(|queue| &queue.waiting);
        steps.any(|step| matches!(step, Step::Run { allocations, .. } if allocations.contains(&allocation)))
    }

    /// A lost context runs nothing more.
    pub(super) fn abandon_work(&mut self) {
        self.queues.clear();
    }

    /// A wait names only earlier steps, so some step can always run until the mark is reached.
    fn run_until(&mut self, mark: Mark) {
        while !self.is_reached(mark) {
            self.run_one_step();
        }
    }

    fn run_one_step(&mut self) {
        let can_run = |step: &Step| !matches!(step, Step::Wait(mark) if !self.is_reached(*mark));
        let ready =
            self.queues.iter().filter(|(_, queue)| queue.waiting.front().is_some_and(can_run));
        let ready: Vec<Handle> = ready.map(|(&stream, _)| stream).collect();
        if ready.is_empty() {
            return;
        }
        let chosen = ready[self.random.random_range(0..ready.len())];
        if let Some(queue) = self.queues.get_mut(&chosen) {
            queue.finished += 1;
            if let Some(Step::Run { work, .. }) = queue.waiting.pop_front() {
                work();
            }
        }
    }

    fn is_reached(&self, mark: Mark) -> bool {
        self.queues.get(&mark.stream).is_none_or(|queue| queue.finished >= mark.steps)
    }

    fn end_of(&mut self, stream: Handle) -> Result<Mark> {
        let queue = self.queue(stream)?;
        Ok(Mark { stream, steps: queue.finished + queue.waiting.len() as u64 })
    }

    fn mark_of(&self, event: Handle) -> Result<Option<Mark>> {
        self.events.get(&event).copied().ok_or_else(|| rejected("event", "unknown handle"))
    }

    fn queue(&mut self, stream: Handle) -> Result<&mut Queue> {
        self.queues.get_mut(&stream).ok_or_else(|| rejected("stream", "unknown handle"))
    }
}
