//! The part of the cuBLAS worker that downloads tiles into escrow.

use std::collections::VecDeque;
use std::sync::Arc;

use hybla_device::{Direction, Guard, Result, Role, Stream};

use super::stopwatch::{Lap, Stopwatch};
use super::worker::finish;
use crate::operation::Operation;
use crate::trace::{Category, Lane};
use crate::work::Transfer;

pub(super) struct Courier<'g> {
    guard: &'g Guard<'g>,
    stream: Stream,
    running: VecDeque<(Arc<Operation>, Lap)>,
    spare_laps: Vec<Lap>,
}

impl<'g> Courier<'g> {
    pub(super) fn new(guard: &'g Guard<'g>) -> Result<Self> {
        let stream = Stream::new(guard, Role::Copies)?;
        Ok(Self { guard, stream, running: VecDeque::new(), spare_laps: Vec::new() })
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn launch(&mut self, operation: Arc<Operation>, transfer: Transfer) {
        if self.guard.context().fault().is_none() && operation.begin() {
            match self.enqueue(transfer) {
                Ok(lap) => return self.running.push_back((operation, lap)),
                Err(error) => self.give_up(error),
            }
        }
        finish(self.guard, &operation);
    }

    /// Returns whether any download had finished.
    pub(super) fn retire_finished(&mut self, stopwatch: &Stopwatch) -> bool {
        let (guard, before) = (self.guard, self.running.len());
        while let Some((operation, lap)) = self.running.front() {
            let has_arrived = lap.end.is_reached(guard).and_then(|has_arrived| {
                if let (true, Some(trace)) = (has_arrived, &operation.call.trace) {
                    let lane =
                        Lane::Link(guard.context().info().label.as_str().into(), Direction::Down);
                    trace.add(lane, Category::Copy, "download", stopwatch.read(guard, lap)?);
                }
                Ok(has_arrived)
            });
            match has_arrived {
                Ok(false) => break,
                Ok(true) => {}
                Err(error) => self.give_up(error),
            }
            finish(guard, operation);
            self.spare_laps.extend(self.running.pop_front().map(|(_, lap)| lap));
        }
        self.running.len() < before
    }

    fn enqueue(&mut self, transfer: Transfer) -> Result<Lap> {
        let (guard, area) = (self.guard, transfer.whole());
        let lap = self.spare_laps.pop().map_or_else(|| Lap::new(guard), Ok)?;
        lap.start.record(guard, &self.stream)?;
        // SAFETY: the operation's dependencies give it both blocks until it is finished, which is
        // after the copy. The escrow is pinned.
        unsafe { self.stream.copy(guard, area.request(area.lines_of(&area.host))) }?;
        lap.end.record(guard, &self.stream).map(|()| lap)
    }

    /// A copy that is still running must not outlive the loan of its escrow.
    fn give_up(&self, error: hybla_tile::DeviceError) {
        self.guard.context().record_fault(error);
        self.guard.context().record_if_failed(self.stream.synchronize(self.guard));
    }
}
