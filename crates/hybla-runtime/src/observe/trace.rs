//! Records what each worker, stream and copy direction did, for `HYBLA_TRACE`.

mod file;
mod team;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hybla_device::Direction;
use hybla_device::sync::Mutex;

pub use self::file::TraceFile;
pub(crate) use self::team::TracedTeam;
use crate::clock::wall_time;
use crate::cpu::worker_index;

/// A call with more spans than this writes some before it ends.
const MOST_BUFFERED: usize = 1 << 16;

/// A row of the trace. The order of the variants is that of the rows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// The calls of one thread.
    Calls(usize),
    /// What that thread did by itself.
    Caller(usize),
    Worker(usize),
    /// The device's label, and the stream's number; zero is the urgent one.
    Stream(Arc<str>, usize),
    Link(Arc<str>, Direction),
}

impl Lane {
    pub(crate) fn of_this_thread() -> Self {
        worker_index().map_or_else(|| Self::Caller(thread_number()), Self::Worker)
    }
}

fn thread_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static NUMBER: usize = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}

/// What kind of thing a span is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Category {
    Call,
    Task,
    Staging,
    Copy,
}

struct Span {
    lane: Lane,
    category: Category,
    name: &'static str,
    seconds: Range<f64>,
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
        let (file, call, started) = (Arc::clone(file), file::next_call(), wall_time());
        Arc::new(Self { file, call, routine, started, spans: Mutex::default() })
    }

    pub(crate) fn add(
        &self,
        lane: Lane,
        category: Category,
        name: &'static str,
        seconds: Range<f64>,
    ) {
        let mut spans = self.spans.lock();
        spans.push(Span { lane, category, name, seconds });
        if spans.len() >= MOST_BUFFERED {
            let full = std::mem::take(&mut *spans);
            drop(spans);
            self.file.write(self.call, full);
        }
    }

    /// Runs `work`, and records it in this thread's lane.
    pub(crate) fn around<R>(
        &self,
        category: Category,
        name: &'static str,
        work: impl FnOnce() -> R,
    ) -> R {
        let (start, outcome) = (wall_time(), work());
        self.add(Lane::of_this_thread(), category, name, start..wall_time());
        outcome
    }

    /// On the calling thread, once no operation is unfinished.
    pub(crate) fn end(&self) {
        let seconds = self.started..wall_time();
        self.add(Lane::Calls(thread_number()), Category::Call, self.routine, seconds);
        self.file.write(self.call, std::mem::take(&mut self.spans.lock()));
    }
}
