//! A placed task or a transfer, and the release of those that wait for it.
//!
//! A task that follows another on the same device is released as soon as that one is *launched*,
//! since the device can order the two by itself. So is a commit that follows a commit, which is
//! sure to finish by then. All others wait for it to *finish*.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hybla_device::sync::Mutex;
use hybla_device::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use smallvec::SmallVec;

use super::call::Call;
use super::work::{BoundTask, Work};
use crate::placement::{LinkSpeed, Prediction, Speed};

pub(crate) type Operations = SmallVec<[Arc<Operation>; 8]>;

/// Who runs operations: the CPU's workers, a device, or a simulated stand-in for either.
pub(crate) trait Executor: Any + Send + Sync {
    /// Takes an operation that nothing holds back, and sees to it that it is marked as finished.
    fn submit(&self, operation: Arc<Operation>);

    /// Its device's link, by which devices are also told apart. `None` for the CPU.
    fn link(&self) -> Option<&LinkSpeed> {
        None
    }
}

pub(crate) struct Operation {
    /// Its place in the order of dispatch.
    pub(crate) sequence: u64,
    pub(crate) call: Arc<Call>,
    pub(crate) work: Work,
    /// The tasks on its own device that may still be running when it is released.
    pub(crate) follows: SmallVec<[u64; 4]>,
    pub(crate) executor: Arc<dyn Executor>,
    /// `None` where there is nothing to choose.
    prediction: Option<Prediction>,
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
    /// It does nothing until it is told to [run after](Self::run_after) the same predecessors.
    pub(super) fn new(
        call: &Arc<Call>,
        executor: Arc<dyn Executor>,
        work: Work,
        prediction: Option<Prediction>,
        predecessors: &[Arc<Self>],
    ) -> Arc<Self> {
        static NEXT_SEQUENCE: AtomicU64 = AtomicU64::new(0);
        let device = device_of(&work, &*executor);
        let on_same_device = predecessors.iter().filter(|earlier| earlier.is_task_on(device));
        call.operation_started();
        Arc::new(Self {
            sequence: NEXT_SEQUENCE.fetch_add(1, Ordering::Relaxed),
            call: Arc::clone(call),
            follows: on_same_device.map(|earlier| earlier.sequence).collect(),
            work,
            executor,
            prediction,
            // The extra count keeps it from being released while its edges are still being added.
            unmet: AtomicUsize::new(1),
            has_begun: AtomicBool::new(false),
            is_whole: AtomicBool::new(false),
            finished: AtomicBool::new(false),
            followers: Mutex::new(Followers {
                of_launch: Some(Vec::new()),
                of_finish: Some(Vec::new()),
            }),
        })
    }

    pub(super) fn run_after(self: &Arc<Self>, predecessors: &[Arc<Self>]) {
        let device = device_of(&self.work, &*self.executor);
        for earlier in predecessors {
            let are_commits =
                matches!((&earlier.work, &self.work), (Work::Commit(_), Work::Commit(_)));
            let mut followers = earlier.followers.lock();
            let list = match are_commits || earlier.is_task_on(device) {
                true => &mut followers.of_launch,
                false => &mut followers.of_finish,
            };
            if let Some(list) = list {
                self.unmet.fetch_add(1, Ordering::Relaxed);
                list.push(Arc::clone(self));
            }
        }
        self.meet_one_condition();
    }

    fn is_task_on(&self, device: Option<*const LinkSpeed>) -> bool {
        device.is_some() && device_of(&self.work, &*self.executor) == device
    }

    /// Among ready operations the lowest goes first: the urgent ones, and then the earliest.
    pub(crate) fn rank(&self) -> (bool, u64) {
        (!self.work.task().is_some_and(|task| task.urgent), self.sequence)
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
        self.prediction.as_ref().map_or(0.0, |prediction| prediction.finish)
    }

    /// Must be followed by [`end_measurement`](Self::end_measurement).
    pub(crate) fn begin_measurement(&self) {
        self.learner().inspect(|(speed, task)| speed.begin(task.profile));
    }

    /// `span` is when the task ran, unless it failed.
    pub(crate) fn end_measurement(&self, span: Option<Range<f64>>) {
        let span = span.filter(|_| !self.call.stop.is_raised());
        self.learner().inspect(|(speed, task)| speed.end(task.profile, span));
    }

    fn learner(&self) -> Option<(&Speed, &BoundTask)> {
        self.prediction.as_ref()?.speed.as_deref().zip(self.work.task())
    }

    pub(crate) fn mark_launched(&self) {
        let followers = self.followers.lock().of_launch.take();
        followers.iter().flatten().for_each(Self::meet_one_condition);
    }

    /// After this it touches no tile.
    pub(crate) fn mark_finished(&self) {
        if let Some(task) = self.work.task() {
            self.call.catch_panic(|| drop(task.body.lock().take()));
        }
        let is_whole = match self.work {
            // Any of its chunks may have been left out since it began.
            Work::Transfer(..) | Work::Deposit(..) => !self.call.is_halted(),
            Work::Task(_) | Work::Commit(_) | Work::External(_) => self.has_begun(),
        };
        self.is_whole.store(is_whole, Ordering::Relaxed);
        self.mark_launched();
        self.prediction
            .iter()
            .for_each(|prediction| prediction.charge.settle(self.call.clock.now()));
        self.finished.store(true, Ordering::Release);
        let followers = self.followers.lock().of_finish.take();
        followers.iter().flatten().for_each(Self::meet_one_condition);
        self.call.operation_finished();
    }

    /// Hands it to its executor when nothing holds it back. Those of a halted call go the same way
    /// and are skipped there, so that a long chain never recurses.
    fn meet_one_condition(self: &Arc<Self>) {
        if self.unmet.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.executor.submit(Arc::clone(self));
        }
    }
}

/// `None` unless the work is a task on a device.
fn device_of(work: &Work, executor: &dyn Executor) -> Option<*const LinkSpeed> {
    work.task().and_then(|_| executor.link()).map(std::ptr::from_ref)
}
