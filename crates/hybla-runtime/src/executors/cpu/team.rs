//! Lets the thread that runs a task share a kernel's pieces with the workers.
//!
//! The owner invites helpers and takes pieces itself, so it never depends on a helper turning up.
//! It waits only for pieces that are already running.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Instant;

use hybla_device::sync::Mutex;
use hybla_device::sync::atomic::{AtomicUsize, Ordering};
use hybla_device::sync::thread::{self, Thread};
use hybla_tile::{Team, Watch};

use super::pool::{Band, Job, Queues, SPIN_TIME, Worker};

pub(crate) struct WorkerTeam<'w> {
    queues: &'w Queues,
    /// `None` for a calling thread, which takes the place of one worker.
    owner: Option<&'w Worker>,
    band: Band,
    /// As it was at first, since a kernel cuts its work by it more than once.
    size: usize,
}

impl Worker {
    pub(crate) fn team(&self, band: Band) -> WorkerTeam<'_> {
        WorkerTeam { queues: self.queues(), owner: Some(self), band, size: self.queues().workers() }
    }
}

impl Queues {
    pub(crate) fn team_of_caller(&self) -> WorkerTeam<'_> {
        WorkerTeam { queues: self, owner: None, band: Band::Bulk, size: self.workers() }
    }
}

struct Pieces {
    /// On the owner's stack: it may be followed only between claiming a piece and finishing it.
    body: *const (dyn Fn(usize) + Sync),
    count: usize,
    claimed: AtomicUsize,
    finished: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    owner: Thread,
    /// The owner's, which a helper has while it runs these pieces.
    watch: Watch,
}

// SAFETY: `body` points to a `Sync` closure.
unsafe impl Send for Pieces {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pieces {}

impl Pieces {
    /// Returns whether there was a piece left.
    fn run_one(&self) -> bool {
        let index = self.claimed.fetch_add(1, Ordering::Relaxed);
        if index >= self.count {
            return false;
        }
        // SAFETY: the owner stays in `for_each` until this piece is counted as finished.
        let body = unsafe { &*self.body };
        let mut ended = 1;
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| body(index))) {
            self.panic.lock().get_or_insert(payload);
            // No piece waits for a later one, so those that are still unclaimed can be skipped.
            ended +=
                self.count.saturating_sub(self.claimed.fetch_max(self.count, Ordering::Relaxed));
        }
        if self.finished.fetch_add(ended, Ordering::Release) + ended == self.count {
            self.owner.unpark();
        }
        true
    }

    fn invitation(self: Arc<Self>, band: Band) -> Job {
        Box::new(move |helper| self.help(helper, band))
    }

    fn help(self: Arc<Self>, helper: &Worker, band: Band) {
        let is_called_away = self.watch.over(|| {
            while self.run_one() {
                if helper.sees_work_above(band) {
                    return true;
                }
            }
            false
        });
        if is_called_away {
            helper.share(band, self.invitation(band));
        }
    }

    fn wait(&self) {
        let start = Instant::now();
        while self.finished.load(Ordering::Acquire) < self.count {
            if start.elapsed() < SPIN_TIME { thread::yield_now() } else { thread::park() }
        }
    }
}

impl Team for WorkerTeam<'_> {
    fn size(&self) -> usize {
        self.size
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        if count <= 1 {
            return (0..count).for_each(piece);
        }
        // SAFETY: only the lifetime changes, and `Pieces::body` says when it may be followed.
        let body = unsafe {
            std::mem::transmute::<&(dyn Fn(usize) + Sync), *const (dyn Fn(usize) + Sync)>(piece)
        };
        let pieces = Arc::new(Pieces {
            body,
            count,
            claimed: AtomicUsize::new(0),
            finished: AtomicUsize::new(0),
            panic: Mutex::new(None),
            owner: thread::current(),
            watch: Watch::current(),
        });
        for _ in 1..count.min(self.size()) {
            let invitation = Arc::clone(&pieces).invitation(self.band);
            match self.owner {
                Some(worker) => worker.share(self.band, invitation),
                None => self.queues.push(self.band, invitation),
            }
        }
        // Transfer jobs never unwind, so the owner cannot leave before `wait`.
        while pieces.run_one() {
            if let (Some(worker), Band::Bulk) = (self.owner, self.band)
                && worker.sees_work_above(Band::Urgent)
            {
                // They may belong to any call.
                Watch::default().over(|| worker.serve_transfers());
            }
        }
        pieces.wait();
        if let Some(payload) = pieces.panic.lock().take() {
            resume_unwind(payload);
        }
    }
}
