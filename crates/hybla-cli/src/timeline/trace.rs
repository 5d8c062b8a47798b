//! Reads a Chrome trace event by event, so that one that was cut off is good as far as it goes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde_json::Value;

const NO_TRACE: &str = "this is no trace; run a program with HYBLA_TRACE=FILE to get one";
/// No clock gives more, and sums of times below it cannot overflow.
const MOST_MICROSECONDS: f64 = 1e18;

/// A process and a thread.
pub type LaneId = (u64, u64);

#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
    pub lane_names: HashMap<LaneId, String>,
    pub lane_order: HashMap<LaneId, i64>,
    /// Why the reading stopped before the end.
    pub damage: Option<String>,
}

/// Times are in microseconds.
pub struct Event {
    pub lane: LaneId,
    pub call: u64,
    /// Whether it stands for the call itself, and is named after the routine.
    pub is_call: bool,
    pub name: String,
    pub start: f64,
    pub end: f64,
}

impl Trace {
    /// A trace with at least one event, or what is wrong with the file.
    pub fn read(path: &Path) -> Result<Self, String> {
        let unreadable = |cause: io::Error| cause.to_string();
        let mut input = BufReader::new(File::open(path).map_err(unreadable)?);
        match skip(&mut input, b"").map_err(unreadable)? {
            Some(b'[') => {}
            Some(_) => return Err(NO_TRACE.into()),
            None => return Err("the file is empty".into()),
        }
        let mut trace = Self::default();
        while trace.damage.is_none()
            && let Some(first) = skip(&mut input, b"[,]").map_err(unreadable)?
        {
            let mut values = serde_json::Deserializer::from_reader(&mut input).into_iter();
            match (first == b'{').then(|| values.next()).flatten() {
                Some(Ok(object)) => _ = trace.add(&object),
                Some(Err(cause)) if cause.is_io() => return Err(unreadable(cause.into())),
                Some(Err(cause)) if cause.is_eof() => trace.damage = Some("is cut off".into()),
                _ => {
                    trace.damage = Some(format!("is damaged after {} event(s)", trace.events.len()))
                }
            }
        }
        if trace.events.is_empty() {
            return Err("it has no whole event of a Hybla call".into());
        }
        Ok(trace)
    }

    /// `None` if the object is of no use for a picture.
    fn add(&mut self, object: &Value) -> Option<()> {
        let lane = (object["pid"].as_u64()?, object["tid"].as_u64()?);
        let time = |key| object[key].as_f64().filter(|time| time.abs() < MOST_MICROSECONDS);
        let arguments = &object["args"];
        match (object["ph"].as_str()?, object["name"].as_str()?) {
            ("M", "thread_name") => {
                self.lane_names.insert(lane, arguments["name"].as_str()?.into());
            }
            ("M", "thread_sort_index") => {
                self.lane_order.insert(lane, arguments["sort_index"].as_i64()?);
            }
            ("X", name) => self.events.push(Event {
                lane,
                call: arguments["call"].as_u64()?,
                is_call: object["cat"] == "call",
                name: name.into(),
                start: time("ts")?,
                end: time("ts")? + time("dur").filter(|duration| *duration >= 0.0)?,
            }),
            _ => return None,
        }
        Some(())
    }
}

/// Passes over white space and `punctuation`, and tells the next byte without taking it.
fn skip(input: &mut impl BufRead, punctuation: &[u8]) -> io::Result<Option<u8>> {
    loop {
        match input.fill_buf()?.first().copied() {
            Some(byte) if byte.is_ascii_whitespace() || punctuation.contains(&byte) => {
                input.consume(1)
            }
            next => return Ok(next),
        }
    }
}
