//! Persistent threads that take jobs by priority, steal from each other, and sleep when idle.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_deque::{Injector, Steal, Stealer};
use hybla_device::fork;
use hybla_device::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use hybla_device::sync::thread::{self, JoinHandle};
use hybla_device::sync::{Condvar, IS_MODELLED, Mutex};

use crate::error::Error;
use crate::graph::{Platform, Registry};
use crate::observe::{Activity, ActivityCell, mark_as_worker};

// The first steal, ours or rayon's, would make it under a `Once`. A fork at that moment would leave
// all of the child's workers waiting for it.
hybla_device::on_load!({
    crossbeam_epoch::default_collector();
});

/// Waking a thread costs about this long, so a worker looks for work this long before it sleeps.
pub(super) const SPIN_TIME: Duration = Duration::from_micros(if IS_MODELLED { 0 } else { 100 });

pub(crate) type Job = Box<dyn FnOnce(&Worker) + Send>;

/// Priorities, highest first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Band {
    /// Staging, which a whole device may be waiting for.
    Transfer,
    /// The critical path.
    Urgent,
    Bulk,
}

pub(crate) struct Queues {
    injectors: [Injector<Job>; 3],
    stealers: Vec<Stealer<Job>>,
    /// How many workers have been started, and how many of the first of them may take jobs.
    started: AtomicUsize,
    active: AtomicUsize,
    sleepers: AtomicUsize,
    sleep_lock: Mutex<()>,
    wake: Condvar,
    /// Wakes the workers beyond the active ones, which no job must be wasted on.
    wake_inactive: Condvar,
    stopping: AtomicBool,
    /// By worker.
    activities: Vec<ActivityCell>,
    pub(crate) calls: Registry,
}

impl Queues {
    /// How many take jobs now.
    pub(crate) fn workers(&self) -> usize {
        self.active.load(Ordering::Relaxed)
    }

    /// By worker, for those that have been started.
    pub(crate) fn activities(&self) -> impl Iterator<Item = Activity> {
        let started = &self.activities[..self.started.load(Ordering::SeqCst)];
        started.iter().map(|cell| Activity(cell.0.load(Ordering::Relaxed)))
    }

    fn stealers(&self) -> &[Stealer<Job>] {
        &self.stealers[..self.started.load(Ordering::SeqCst)]
    }

    pub(crate) fn push(&self, band: Band, job: Job) {
        self.injectors[band as usize].push(job);
        self.wake_one();
    }

    /// With the fence in `sleep`: either this thread sees the sleeper, or the sleeper sees the job.
    fn wake_one(&self) {
        fence(Ordering::SeqCst);
        if self.sleepers.load(Ordering::Relaxed) > 0 {
            drop(self.sleep_lock.lock());
            self.wake.notify_one();
        }
    }

    fn wake_all(&self, change: impl FnOnce()) {
        let guard = self.sleep_lock.lock();
        change();
        drop(guard);
        self.wake.notify_all();
        self.wake_inactive.notify_all();
    }

    fn sleep(&self, index: usize) {
        let mut _guard = self.sleep_lock.lock();
        if index >= self.workers() {
            if !self.stopping.load(Ordering::Relaxed) {
                _guard = self.wake_inactive.wait(_guard, None);
            }
            return;
        }
        self.sleepers.fetch_add(1, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        let is_quiet = self.injectors.iter().all(Injector::is_empty)
            && self.stealers().iter().all(Stealer::is_empty);
        if is_quiet && !self.stopping.load(Ordering::Relaxed) {
            _guard = self.wake.wait(_guard, None);
        }
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
    }

    fn take(&self, band: Band) -> Option<Job> {
        steal_with(|| self.injectors[band as usize].steal())
    }
}

fn steal_with(attempt: impl FnMut() -> Steal<Job>) -> Option<Job> {
    std::iter::repeat_with(attempt).find(|outcome| !outcome.is_retry()).and_then(Steal::success)
}

/// One thread's view of the pool. Its own deque holds invitations to help with its bulk task.
pub(crate) struct Worker {
    queues: Arc<Queues>,
    index: usize,
    local: crossbeam_deque::Worker<Job>,
}

impl Worker {
    pub(crate) fn report(&self, activity: Activity) {
        self.queues.activities[self.index].0.store(activity.0, Ordering::Relaxed);
    }

    pub(super) fn queues(&self) -> &Queues {
        &self.queues
    }

    pub(super) fn share(&self, band: Band, job: Job) {
        if band == Band::Bulk {
            self.local.push(job);
            self.queues.wake_one();
        } else {
            self.queues.push(band, job);
        }
    }

    pub(super) fn sees_work_above(&self, band: Band) -> bool {
        !self.queues.injectors[..band as usize].iter().all(Injector::is_empty)
    }

    pub(super) fn serve_transfers(&self) {
        while let Some(job) = self.queues.take(Band::Transfer) {
            job(self);
        }
    }

    /// Helping a running task comes before starting another, so that tasks finish in order.
    fn next_job(&self) -> Option<Job> {
        let queues = &self.queues;
        (queues.take(Band::Transfer).or_else(|| queues.take(Band::Urgent)))
            .or_else(|| self.local.pop())
            .or_else(|| steal_with(|| queues.stealers().iter().map(Stealer::steal).collect()))
            .or_else(|| queues.take(Band::Bulk))
    }

    fn run(&self) {
        let (index, mut idle_since) = (self.index, None);
        mark_as_worker(Some(index));
        loop {
            let is_active = index < self.queues.workers();
            if let Some(job) = is_active.then(|| self.next_job()).flatten() {
                self.report(Activity::HELPING);
                job(self);
                self.report(Activity::LOOKING);
                idle_since = None;
            } else if self.queues.stopping.load(Ordering::Relaxed) {
                return;
            } else if is_active && idle_since.get_or_insert_with(Instant::now).elapsed() < SPIN_TIME
            {
                thread::yield_now();
            } else {
                self.report(Activity::ASLEEP);
                self.queues.sleep(index);
                idle_since = None;
            }
        }
    }
}

/// Owns the threads. Jobs hold only [`Queues`], so a worker is never asked to join itself.
pub(crate) struct Pool {
    pub(crate) queues: Arc<Queues>,
    threads: Mutex<Threads>,
}

struct Threads {
    running: Vec<JoinHandle<()>>,
    /// The deques of the workers to come, the next one's last. Each stays in its slot until its
    /// thread runs, so that a refused start can be tried again.
    unstarted: Vec<Arc<Mutex<Option<crossbeam_deque::Worker<Job>>>>>,
}

impl Pool {
    /// It has no thread until it is [resized](Self::resize), to at most `capacity`.
    pub(crate) fn new(capacity: usize, platform: Arc<dyn Platform>) -> Self {
        let deques: Vec<_> = (0..capacity).map(|_| crossbeam_deque::Worker::new_lifo()).collect();
        let queues = Arc::new(Queues {
            injectors: Default::default(),
            stealers: deques.iter().map(crossbeam_deque::Worker::stealer).collect(),
            started: AtomicUsize::new(0),
            active: AtomicUsize::new(0),
            sleepers: AtomicUsize::new(0),
            sleep_lock: Mutex::new(()),
            wake: Condvar::default(),
            wake_inactive: Condvar::default(),
            stopping: AtomicBool::new(false),
            activities: (0..capacity).map(|_| ActivityCell(Activity::LOOKING.0.into())).collect(),
            calls: Registry::new(platform),
        });

        let unstarted = deques.into_iter().rev().map(|deque| Arc::new(Mutex::new(Some(deque))));
        let threads = Mutex::new(Threads { running: Vec::new(), unstarted: unstarted.collect() });
        Self { queues, threads }
    }

    /// Lets this many workers take jobs, and starts those that are missing. The others finish their
    /// job and go to sleep.
    pub(crate) fn resize(&self, size: usize) -> Result<(), Error> {
        if self.queues.workers() == size {
            return Ok(());
        }
        let mut threads = self.threads.lock();
        for index in threads.running.len()..size {
            let slot =
                Arc::clone(threads.unstarted.last().expect("the size is within the capacity"));
            let queues = Arc::clone(&self.queues);
            let thread = fork::spawn(format!("hybla-cpu-{index}"), move || {
                let local = slot.lock().take().expect("each slot gets one thread");
                Worker { queues, index, local }.run()
            });
            threads.running.push(thread.map_err(|error| Error::Thread(error.to_string()))?);
            threads.unstarted.pop();
            self.queues.started.store(index + 1, Ordering::SeqCst);
        }
        self.queues.wake_all(|| self.queues.active.store(size, Ordering::Relaxed));
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Jobs catch their own panics and fail their call, so there is nothing to report here.
        fork::join(self.threads.get_mut().running.drain(..), || {
            self.queues.wake_all(|| self.queues.stopping.store(true, Ordering::Relaxed));
        });
    }
}
