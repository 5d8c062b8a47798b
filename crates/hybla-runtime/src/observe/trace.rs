//! Records what each worker, stream and copy direction did, for `HYBLA_TRACE`.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use hybla_device::Direction;
use hybla_device::sync::Mutex;
use hybla_tile::Team;

use super::activity::worker_index;
use super::clock::wall_time;
use super::trace_file::{Category, Span, TraceFile, Track};

/// A call with more spans than this writes some before it ends.
const MOST_BUFFERED: usize = 1 << 16;

fn thread_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static NUMBER: usize = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}

/// The spans of one call.
pub(crate) struct Trace {
    file: Arc<TraceFile>,
    call: u64,
    routine: &'static str,
    started: f64,
    spans: Mutex<Vec<Span>>,
}

impl Trace {
    pub(crate) fn begin(file: &Arc<TraceFile>, routine: &'static str) -> Arc<Self> {
        static NEXT_CALL: AtomicU64 = AtomicU64::new(1);
        let (file, call, started) =
            (Arc::clone(file), NEXT_CALL.fetch_add(1, Ordering::Relaxed), wall_time());
        Arc::new(Self { file, call, routine, started, spans: Mutex::default() })
    }

    pub(crate) fn add(
        &self,
        track: Track,
        category: Category,
        name: &'static str,
        seconds: Range<f64>,
    ) {
        let mut spans = self.spans.lock();
        spans.push(Span { track, category, name, seconds });
        if spans.len() >= MOST_BUFFERED {
            let full = std::mem::take(&mut *spans);
            drop(spans);
            self.file.write(self.call, full);
        }
    }

    pub(crate) fn add_copy(&self, device: &str, direction: Direction, seconds: Range<f64>) {
        let name = if direction == Direction::Up { "upload" } else { "download" };
        self.add(Track::Link(device.into(), direction), Category::COPY, name, seconds);
    }

    /// Runs `work`, and records it in this thread's track.
    pub(crate) fn around<R>(
        &self,
        category: Category,
        name: &'static str,
        work: impl FnOnce() -> R,
    ) -> R {
        let (start, outcome) = (wall_time(), work());
        let track = worker_index().map_or_else(|| Track::Caller(thread_number()), Track::Worker);
        self.add(track, category, name, start..wall_time());
        outcome
    }

    /// On the calling thread, once no operation is unfinished.
    pub(crate) fn end(&self) {
        let seconds = self.started..wall_time();
        self.add(Track::Calls(thread_number()), Category::CALL, self.routine, seconds);
        self.file.write(self.call, std::mem::take(&mut self.spans.lock()));
    }
}

/// A team that records each helper's pieces. The owner's are part of its task's span.
pub(crate) struct TracedTeam<'t> {
    pub(crate) team: &'t dyn Team,
    pub(crate) trace: &'t Trace,
    pub(crate) name: &'static str,
}

impl Team for TracedTeam<'_> {
    fn size(&self) -> usize {
        self.team.size()
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        let (owner, Self { trace, name, .. }) = (std::thread::current().id(), self);
        self.team.for_each(count, &|index| match std::thread::current().id() == owner {
            true => piece(index),
            false => trace.around(Category::TASK, name, || piece(index)),
        });
    }
}
