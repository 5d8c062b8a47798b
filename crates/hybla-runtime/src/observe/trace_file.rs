//! Chrome's trace format: a JSON array of events, here one on each line.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hybla_device::Direction;
use hybla_device::fork::{self, PerProcess};
use hybla_device::sync::Mutex;

/// A row of the trace. The order of the variants is that of the rows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Track {
    /// The calls of one thread.
    Calls(usize),
    /// What that thread did by itself.
    Caller(usize),
    Worker(usize),
    /// The device's label, and the stream's number; zero is the urgent one.
    Stream(Arc<str>, usize),
    Link(Arc<str>, Direction),
}

/// What kind of thing a span is, as the file spells it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Category(&'static str);

impl Category {
    pub(crate) const CALL: Self = Self("call");
    pub(crate) const TASK: Self = Self("task");
    pub(crate) const STAGING: Self = Self("staging");
    pub(crate) const COPY: Self = Self("copy");
}

pub(super) struct Span {
    pub(super) track: Track,
    pub(super) category: Category,
    pub(super) name: &'static str,
    pub(super) seconds: Range<f64>,
}

/// Ends the file after each write, and is overwritten by the next. So the file is whole even
/// though the global runtime is never dropped.
const CLOSING: &str = "\n]\n";

/// Every file that this process has traced to. Runtimes that name the same one share it.
static SINKS: PerProcess<Mutex<BTreeMap<PathBuf, Sink>>> =
    PerProcess::at_load(Mutex::new(BTreeMap::new()));

#[derive(Default)]
struct Sink {
    /// Opened by the first write, so that a runtime that makes no call spoils no earlier trace.
    file: Option<File>,
    runtimes: usize,
    has_failed: bool,
}

/// One runtime's part of a trace file, which a viewer shows as a process.
#[derive(Debug)]
pub struct TraceFile {
    path: PathBuf,
    process: usize,
    rows: Mutex<BTreeMap<Track, Row>>,
}

#[derive(Debug)]
struct Row {
    number: usize,
    busy_until: f64,
}

impl TraceFile {
    /// Checks that the file can be written, and leaves it as it is.
    pub fn new(path: &Path) -> io::Result<Arc<Self>> {
        let (path, mut sinks) = (std::path::absolute(path)?, SINKS.own().lock());
        match fs::metadata(&path) {
            // Opening and closing a pipe would tell its reader that the trace is over.
            Ok(found) if !found.is_file() && !found.is_dir() => {}
            Ok(_) => drop(File::options().append(true).open(&path)?),
            Err(_) if path.is_symlink() => drop(File::create(&path)?),
            Err(_) => File::create_new(&path).and_then(|_| fs::remove_file(&path))?,
        }
        let sink = sinks.entry(path.clone()).or_default();
        sink.runtimes += 1;
        Ok(Arc::new(Self { path, process: sink.runtimes, rows: Mutex::default() }))
    }

    /// A failure is no reason to fail the call, so it is only reported, once.
    pub(super) fn write(&self, call: u64, spans: Vec<Span>) {
        let mut sinks = SINKS.own().lock();
        let sink = sinks.get_mut(&self.path).expect("`new` added it");
        if sink.has_failed || spans.is_empty() {
            return;
        }
        if let Err(error) = sink.append(&self.path, &self.events(call, spans)) {
            sink.has_failed = true;
            let path = self.path.display();
            fork::print(&format!("hybla: the trace in {path} is incomplete: {error}\n"));
        }
    }

    fn events(&self, call: u64, mut spans: Vec<Span>) -> Vec<String> {
        let (process, mut rows, mut events) = (self.process, self.rows.lock(), Vec::new());
        let metadata = |name: &str, row: usize, arguments: String| {
            format!(
                r#"{{"ph":"M","name":"{name}","pid":{process},"tid":{row},"args":{{{arguments}}}}}"#
            )
        };
        if rows.is_empty() {
            events.push(metadata("process_name", 0, r#""name":"hybla""#.into()));
        }
        let known = rows.len();
        spans.sort_by(|a, b| a.seconds.end.total_cmp(&b.seconds.end));
        for Span { track, category, name, seconds } in spans {
            let number = rows.len() + 1;
            let row = rows.entry(track).or_insert_with_key(|track| {
                events.push(metadata(
                    "thread_name",
                    number,
                    format!(r#""name":"{}""#, title(track)),
                ));
                Row { number, busy_until: 0.0 }
            });
            // Copies queue for their direction's engine, so each really starts when the last ends.
            let earliest = if category == Category::COPY { row.busy_until } else { 0.0 };
            let start = seconds.start.max(earliest).min(seconds.end);
            row.busy_until = seconds.end;
            let [start, end] = [start, seconds.end].map(|time| (time * 1e9).round() / 1e3);
            let (category, row, length) = (category.0, row.number, end - start);
            events.push(format!(
                r#"{{"ph":"X","pid":{process},"tid":{row},"ts":{start:.3},"dur":{length:.3},"name":"{name}","cat":"{category}","args":{{"call":{call}}}}}"#
            ));
        }
        if rows.len() > known {
            events.extend(rows.values().enumerate().map(|(index, row)| {
                metadata("thread_sort_index", row.number, format!(r#""sort_index":{index}"#))
            }));
        }
        events
    }
}

impl Sink {
    fn append(&mut self, path: &Path, events: &[String]) -> io::Result<()> {
        let (file, opening) = match &mut self.file {
            Some(file) => (file, ','),
            None => (self.file.insert(File::create(path)?), '['),
        };
        // The format lets a trace end without its bracket, which a pipe could not take back.
        let closing = if file.metadata()?.is_file() { CLOSING } else { "" };
        file.write_all(format!("{opening}\n{}{closing}", events.join(",\n")).as_bytes())?;
        if closing.is_empty() { Ok(()) } else { file.seek_relative(-(closing.len() as i64)) }
    }
}

fn title(track: &Track) -> String {
    match track {
        Track::Calls(_) => "calls".into(),
        Track::Caller(_) => "caller".into(),
        Track::Worker(index) => format!("cpu {index}"),
        Track::Stream(device, 0) => format!("{device} urgent"),
        Track::Stream(device, index) => format!("{device} stream {index}"),
        Track::Link(device, Direction::Up) => format!("{device} up"),
        Track::Link(device, Direction::Down) => format!("{device} down"),
    }
}
