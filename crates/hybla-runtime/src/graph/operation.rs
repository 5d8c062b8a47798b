//! A placed task or a transfer, and the release of those that wait for it.
//!
//! A task that follows another on the same device is released as soon as that one is *launched*,
//! since the device can order the two by itself. So is a commit that follows a commit, which is
//! sure to finish by then. All others wait for it to *finish*.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hybla_device::sync::Mutex;
use hybla_device::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use hybla_tile::Team;
use smallvec::SmallVec;

use crate::Error;
use crate::call::Call;
use crate::clock::{Clock, wall_time};
use crate::cpu::Band;
use crate::external::ExternalTask;
use crate::host::{run_body, with_team};
use crate::policy::{Charge, Place, Speed};
use crate::status::Activity;
use crate::work::{BoundTask, Work};

/// What placement expects of an operation.
pub(crate) struct Prediction {
    pub(crate) finish: f64,
    pub(crate) charge: Charge,
    /// The executor that learns from it, if it is a task.
    pub(crate) speed: Option<Arc<Speed>>,
}

pub(crate) struct Operation {
    /// Its place in the order of dispatch. Among ready operations the earliest goes first.
    pub(crate) sequence: u64,
    pub(crate) call: Arc<Call>,
    pub(crate) work: Work,
    /// The tasks on its own device that may still be running when it is released.
    pub(crate) follows: SmallVec<[u64; 4]>,
    /// For the simulation: where the dispatcher has placed it, which for a transfer is the link's
    /// device. It means nothing in operations that others start.
    pub(crate) place: Place,
    /// `None` where there is nothing to choose.
    forecast: Option<Prediction>,
    unmet: AtomicUsize,
    has_begun: AtomicBool,
    /// Whether it has had its whole effect. A device's task has, unless that device fails.
    is_whole: AtomicBool,
    finished: AtomicBool,
    followers: Mutex<Followers>,
}

/// Each list becomes `None` when its moment has passed.
struct Followers {
    of_launch: Option<Vec<Arc<Operation>>>,
    of_finish: Option<Vec<Arc<Operation>>>,
}

impl Operation {
    /// Creates an operation that runs once `predecessors` allow. The call must have counted it.
    pub(crate) fn start(
        call: &Arc<Call>,
        work: Work,
        place: Place,
        forecast: Option<Prediction>,
        predecessors: &[Arc<Operation>],
    ) -> Arc<Self> {
        static NEXT_SEQUENCE: AtomicU64 = AtomicU64::new(0);
        let on_same_device =
            predecessors.iter().filter(|earlier| earlier.work.shares_device_with(&work));
        let operation = Arc::new(Self {
            sequence: NEXT_SEQUENCE.fetch_add(1, Ordering::Relaxed),
            call: Arc::clone(call),
            follows: on_same_device.map(|earlier| earlier.sequence).collect(),
            work,
            place,
            forecast,
            // The extra count keeps it from being released while its edges are still being added.
            unmet: AtomicUsize::new(1),
            has_begun: AtomicBool::new(false),
            is_whole: AtomicBool::new(false),
            finished: AtomicBool::new(false),
            followers: Mutex::new(Followers {
                of_launch: Some(Vec::new()),
                of_finish: Some(Vec::new()),
            }),
        });
        call.roll.enter(&operation);
        for earlier in predecessors {
            let mut followers = earlier.followers.lock();
            let are_commits =
                matches!((&earlier.work, &operation.work), (Work::Commit(..), Work::Commit(..)));
            let list = match are_commits || earlier.work.shares_device_with(&operation.work) {
                true => &mut followers.of_launch,
                false => &mut followers.of_finish,
            };
            if let Some(list) = list {
                operation.unmet.fetch_add(1, Ordering::Relaxed);
                list.push(Arc::clone(&operation));
            }
        }
        Arc::clone(&operation).meet_one_condition();
        operation
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.finished.load(Ordering::Acquire)
    }

    /// For its executor. Returns false if it is to be skipped.
    pub(crate) fn begin(&self) -> bool {
        let may_begin = !self.call.is_halted();
        self.has_begun.store(may_begin, Ordering::Relaxed);
        may_begin
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun.load(Ordering::Relaxed)
    }

    /// Whether it is over, and was neither skipped nor broken off.
    pub(crate) fn has_succeeded(&self) -> bool {
        self.is_finished() && self.is_whole.load(Ordering::Relaxed)
    }

    /// The operations that it still holds back.
    pub(crate) fn followers(&self) -> Vec<Arc<Self>> {
        let followers = self.followers.lock();
        followers.of_launch.iter().chain(&followers.of_finish).flatten().cloned().collect()
    }

    pub(crate) fn predicted_finish(&self) -> f64 {
        self.forecast.as_ref().map_or(0.0, |forecast| forecast.finish)
    }

    /// Must be followed by [`end_measurement`](Self::end_measurement).
    pub(crate) fn begin_measurement(&self) {
        self.learner().inspect(|(speed, task)| speed.begin(task.demand));
    }

    /// `span` is when the task ran, unless it failed.
    pub(crate) fn end_measurement(&self, span: Option<Range<f64>>) {
        let span = span.filter(|_| !self.call.stop.is_raised());
        self.learner().inspect(|(speed, task)| speed.end(task.demand, span));
    }

    fn learner(&self) -> Option<(&Speed, &BoundTask)> {
        self.forecast.as_ref()?.speed.as_deref().zip(self.work.task())
    }

    pub(crate) fn mark_launched(&self) {
        let followers = self.followers.lock().of_launch.take();
        followers.into_iter().flatten().for_each(Self::meet_one_condition);
    }

    /// After this it touches no tile.
    pub(crate) fn mark_finished(&self) {
        if let Some(task) = self.work.task() {
            let outcome = catch_unwind(AssertUnwindSafe(|| drop(task.body.lock().take())));
            outcome.unwrap_or_else(|payload| self.call.fail(Error::panic(payload)));
        }
        let is_whole = match self.work {
            // Any of its steps may have been left out since it began.
            Work::Transfer(..) | Work::Deposit(..) => !self.call.is_halted(),
            Work::Cpu(..) | Work::Device(..) | Work::Commit(..) | Work::External(..) => {
                self.has_begun()
            }
        };
        self.is_whole.store(is_whole, Ordering::Relaxed);
        self.mark_launched();
        self.forecast.iter().for_each(|forecast| forecast.charge.settle(self.call.clock.now()));
        self.finished.store(true, Ordering::Release);
        let followers = self.followers.lock().of_finish.take();
        followers.into_iter().flatten().for_each(Self::meet_one_condition);
        self.call.operation_finished();
    }

    /// Hands it to its executor when nothing holds it back. Those of a halted call go the same way
    /// and are skipped there, so that a long chain never recurses.
    fn meet_one_condition(self: Arc<Self>) {
        if self.unmet.fetch_sub(1, Ordering::AcqRel) != 1 {
            return;
        }

        let operation = Arc::clone(&self);
        if let Clock::Virtual(simulation) = &self.call.clock {
            return simulation.release(operation);
        }
        match &self.work {
            Work::Cpu(queues, task) => {
                let band = if task.urgent { Band::Urgent } else { Band::Bulk };
                queues.push(band, Box::new(move |worker| operation.run_on_cpu(&worker.team(band))));
            }
            Work::Device(inbox, _) | Work::Deposit(inbox, _) => inbox.deliver(operation),
            Work::Transfer(link, _) | Work::Commit(link, _) => link.enqueue(operation),
            Work::External(queues, handler) => {
                let handler = handler.lock().take();
                match handler.filter(|_| self.begin()) {
                    Some(handler) => handler(ExternalTask(operation)),
                    None => {
                        queues.push(Band::Transfer, Box::new(move |_| operation.mark_finished()))
                    }
                }
            }
        }
    }

    fn run_on_cpu(&self, team: &dyn Team) {
        if let (Work::Cpu(queues, task), true) = (&self.work, self.begin()) {
            queues.tell(Activity::Running(self.sequence));
            let (body, trace) =
                (task.body(), self.call.trace.as_deref().map(|trace| (trace, task.name)));
            self.begin_measurement();
            let run =
                || with_team(team, trace, &mut |kernels| run_body(&*body, kernels, &task.blocks));
            let run = || self.call.watch.over(run);
            let (start, outcome, end) =
                (wall_time(), catch_unwind(AssertUnwindSafe(run)), wall_time());
            self.end_measurement(outcome.is_ok().then_some(start..end));
            self.call.savings.record(end - start);
            outcome.unwrap_or_else(|payload| self.call.fail(Error::panic(payload)));
        }
        self.mark_finished();
    }
}
