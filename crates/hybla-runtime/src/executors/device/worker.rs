//! The cuBLAS worker: the one thread that launches a device's tasks.
//!
//! Urgent tasks go to a high-priority stream at once, behind events. Bulk tasks are launched only
//! a little ahead and never behind an event, so that no stream stands still while another task
//! could run, and an earlier task that becomes ready late can still overtake.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hybla_device::sync::atomic::Ordering;
use hybla_device::sync::mpsc::Sender;
use hybla_device::sync::{IS_MODELLED, thread};
use hybla_device::{Event, Guard, Result, Role, Stream};
use hybla_tile::{DeviceError, Kernels};

use super::courier::Courier;
use super::memory::MemoryPool;
use super::self_test::self_test;
use super::stopwatch::{Lap, Stopwatch};
use super::{EscrowPool, Inbox};
use crate::Error;
use crate::operation::Operation;
use crate::trace::{Category, Lane};
use crate::work::{BoundTask, Work};

/// Several, so that one task's small kernels and last wave overlap with another's product.
const BULK_STREAMS: usize = 4;
const TASKS_PER_BULK_STREAM: usize = 2;
const URGENT: usize = 0;
/// After this long with nothing launched or finished, polling gives way to short sleeps.
const POLL_TIME: Duration = Duration::from_millis(if IS_MODELLED { 0 } else { 2 });
const NAP: Duration = Duration::from_micros(50);
/// Beside a team that needs every core, long tasks are not polled for, and looked at this often.
const LONG_NAP: Duration = Duration::from_micros(250);
/// After this long with no task, spare device memory and escrow are given back.
const TRIM_DELAY: Duration = Duration::from_secs(10);

/// The thread's body. It tells `report` whether the device is fit for work.
pub(super) fn run(inbox: &Inbox, memory: &MemoryPool, escrow: &EscrowPool, report: Sender<Result>) {
    crate::cpu::mark_as_worker();
    let link = &inbox.link;
    let serve = || -> Result {
        let guard = link.context.push()?;
        guard.verify_current()?;
        let role = |index| if index == URGENT { Role::Urgent } else { Role::Bulk };
        let streams = (0..=BULK_STREAMS)
            .map(|index| Stream::new(&guard, role(index)))
            .collect::<Result<Vec<_>>>()?;
        let mut worker = Worker::new(&guard, &streams, &link.stopwatch)?;
        self_test(&guard, &streams[URGENT], &mut *worker.queues[URGENT].kernels)?;
        if report.send(Ok(())).is_ok() {
            worker.serve(inbox, &|| escrow.trim() | memory.trim());
        }
        Ok(())
    };
    if let Err(error) = serve() {
        drop(report.send(Err(error)));
    }
}

struct Queue<'g> {
    stream: &'g Stream,
    kernels: Box<dyn Kernels + 'g>,
    running: VecDeque<(Arc<Operation>, Lap)>,
}

struct Worker<'g> {
    guard: &'g Guard<'g>,
    queues: Vec<Queue<'g>>,
    courier: Courier<'g>,
    /// Released tasks, urgent ones first and then by sequence.
    waiting: BTreeMap<(bool, u64), Arc<Operation>>,
    stopwatch: &'g Stopwatch,
    spare_laps: Vec<Lap>,
    /// Whether the last task was a long one beside a busy team.
    is_patient: bool,
}

impl<'g> Worker<'g> {
    fn new(guard: &'g Guard<'g>, streams: &'g [Stream], stopwatch: &'g Stopwatch) -> Result<Self> {
        let queue = |stream: &'g Stream| {
            Ok(Queue { stream, kernels: stream.kernels(guard)?, running: VecDeque::new() })
        };
        let queues = streams.iter().map(queue).collect::<Result<_>>()?;
        Ok(Self {
            guard,
            queues,
            courier: Courier::new(guard)?,
            waiting: BTreeMap::new(),
            stopwatch,
            spare_laps: Vec::new(),
            is_patient: false,
        })
    }

    /// `trim` gives spare memory back, and returns whether any is still leased.
    fn serve(&mut self, inbox: &Inbox, trim: &dyn Fn() -> bool) {
        let mut last_progress = Instant::now();
        loop {
            let retired = self.retire_finished() | self.courier.retire_finished(self.stopwatch);
            let (operations, closed) = inbox.collect();
            let delivered = !operations.is_empty();
            for operation in operations {
                match operation.work {
                    Work::Deposit(_, transfer) => self.courier.launch(operation, transfer),
                    _ => {
                        _ = self
                            .waiting
                            .insert((!task_of(&operation).urgent, operation.sequence), operation)
                    }
                }
            }

            if self.launch_next() || retired || delivered {
                last_progress = Instant::now();
            } else if closed {
                return;
            } else if last_progress.elapsed() < POLL_TIME && !self.is_patient {
                thread::yield_now();
            } else if self.courier.is_busy()
                || self.queues.iter().any(|queue| !queue.running.is_empty())
            {
                inbox.wait(Some(if self.is_patient { LONG_NAP } else { NAP }));
            } else if !inbox.wait(Some(TRIM_DELAY)) && !trim() {
                inbox.wait(None);
            }
        }
    }

    /// Returns whether any task had finished.
    fn retire_finished(&mut self) -> bool {
        let (guard, mut finished) = (self.guard, Vec::new());
        for (index, queue) in self.queues.iter_mut().enumerate() {
            let is_over = |(_, lap): &mut (_, Lap)| {
                lap.end.is_reached(guard).unwrap_or_else(|error| {
                    guard.context().record_fault(error);
                    // If only the query failed, the task still uses memory that is about to be given up.
                    guard.context().record_if_failed(queue.stream.synchronize(guard));
                    true
                })
            };
            while let Some((operation, lap)) = queue.running.pop_front_if(is_over) {
                let span = self.stopwatch.read(guard, &lap);
                let span = span.map_err(|error| guard.context().record_fault(error)).ok();
                finished.push((operation, index, span));
                self.spare_laps.push(lap);
            }
        }
        let retired = !finished.is_empty();
        for (operation, queue, span) in finished {
            if let (Some(trace), Some(span)) = (&operation.call.trace, span.clone()) {
                let lane = Lane::Stream(guard.context().info().label.as_str().into(), queue);
                trace.add(lane, Category::Task, task_of(&operation).name, span);
            }
            let is_long =
                span.as_ref().is_some_and(|span| span.end - span.start > POLL_TIME.as_secs_f64());
            self.is_patient = is_long && operation.call.team_computes.load(Ordering::Relaxed);
            operation.end_measurement(span);
            finish(guard, &operation);
        }
        retired
    }

    /// Returns whether any task could be launched.
    fn launch_next(&mut self) -> bool {
        let has_room = |queue: &Queue| queue.running.len() < TASKS_PER_BULK_STREAM;
        let bulk_has_room = self.queues[URGENT + 1..].iter().any(has_room);
        let next = (self.waiting.iter())
            .take_while(|((is_bulk, _), _)| !is_bulk || bulk_has_room)
            .find_map(|(&key, operation)| match key {
                (false, _) => Some((key, URGENT)),
                (true, _) => self
                    .bulk_queue_for(operation)
                    .filter(|&queue| has_room(&self.queues[queue]))
                    .map(|queue| (key, queue)),
            });
        let Some((operation, queue)) =
            next.and_then(|(key, queue)| Some((self.waiting.remove(&key)?, queue)))
        else {
            return false;
        };
        self.launch(operation, queue);
        true
    }

    /// The queue on which it would need no event: that of its running predecessors, if it has any.
    fn bulk_queue_for(&self, operation: &Operation) -> Option<usize> {
        let mut holders = (0..self.queues.len())
            .filter(|&queue| self.last_predecessor(operation, queue).is_some());
        match (holders.next(), holders.next()) {
            (None, _) => (URGENT + 1..self.queues.len())
                .min_by_key(|&queue| self.queues[queue].running.len()),
            (Some(queue), None) if queue != URGENT => Some(queue),
            _ => None,
        }
    }

    fn last_predecessor(&self, operation: &Operation, queue: usize) -> Option<&Event> {
        let mut running = self.queues[queue].running.iter().rev();
        running
            .find(|(earlier, _)| operation.follows.contains(&earlier.sequence))
            .map(|(_, lap)| &lap.end)
    }

    fn launch(&mut self, operation: Arc<Operation>, queue: usize) {
        let context = self.guard.context();
        if context.fault().is_none() && operation.begin() {
            match catch_unwind(AssertUnwindSafe(|| self.enqueue(&operation, queue))) {
                Ok(Ok(lap)) => {
                    operation.begin_measurement();
                    self.queues[queue].running.push_back((Arc::clone(&operation), lap));
                    return operation.mark_launched();
                }
                Ok(Err(DeviceError::Custom(message))) => operation.call.fail(Error::Task(message)),
                Ok(Err(error @ DeviceError::OutOfMemory { .. })) => {
                    operation.call.set_back(Error::device(context.info(), &error))
                }
                Ok(Err(error)) => drop(context.record_fault(error)),
                Err(payload) => operation.call.fail(Error::panic(payload)),
            }
            // Some of its kernels may be queued, and its tiles are about to be given up.
            context.record_if_failed(self.queues[queue].stream.synchronize(self.guard));
        }
        finish(self.guard, &operation);
    }

    fn enqueue(&mut self, operation: &Operation, queue: usize) -> Result<Lap> {
        let (guard, stream) = (self.guard, self.queues[queue].stream);
        for other in (0..self.queues.len()).filter(|&other| other != queue) {
            if let Some(event) = self.last_predecessor(operation, other) {
                stream.wait_for(guard, event)?;
            }
        }
        let (task, lap) = (task_of(operation), self.spare_laps.pop());
        let lap = lap.map_or_else(|| Lap::new(guard), Ok)?;
        lap.start.record(guard, stream)?;
        operation
            .call
            .watch
            .over(|| task.body()(&mut *self.queues[queue].kernels, &task.blocks))?;
        lap.end.record(guard, stream).map(|()| lap)
    }
}

fn task_of(operation: &Operation) -> &BoundTask {
    operation.work.task().expect("only tasks are launched")
}

/// Nothing that a device computed is trusted once it has failed.
pub(super) fn finish(guard: &Guard, operation: &Operation) {
    if let Some(fault) = Error::fault_of(guard.context()) {
        operation.call.set_back(fault);
    }
    operation.mark_finished();
}
