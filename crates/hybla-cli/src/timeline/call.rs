//! One call's events, lane by lane.

use std::collections::BTreeMap;

use super::trace::{Event, Trace};

/// The resolution of a trace, in microseconds. It keeps a call from having no length.
const SHORTEST_CALL: f64 = 1e-3;

/// Times are in microseconds.
pub struct Call<'t> {
    number: u64,
    /// A trace that was cut off may lack the event that names it.
    routine: Option<&'t str>,
    pub start: f64,
    pub duration: f64,
    pub lanes: Vec<Lane<'t>>,
}

pub struct Lane<'t> {
    pub name: String,
    pub events: Vec<&'t Event>,
}

impl<'t> Call<'t> {
    /// The call with this number, or else the last one that is about as long as any.
    pub fn choose(trace: &'t Trace, wanted: Option<u64>) -> Result<Self, String> {
        let mut spans = BTreeMap::new();
        for event in &trace.events {
            let (start, end) = spans.entry(event.call).or_insert((event.start, event.end));
            (*start, *end) = (event.start.min(*start), event.end.max(*end));
        }
        let longest = spans.values().map(|(start, end)| end - start).fold(0.0, f64::max);
        let chosen = spans.iter().rfind(|&(&number, (start, end))| {
            wanted.map_or(end - start >= longest / 2.0, |wanted| wanted == number)
        });
        let Some((&number, &(start, end))) = chosen else {
            let [first, last] = [spans.keys().next(), spans.keys().next_back()]
                .map(|number| number.copied().unwrap_or_default());
            return Err(format!(
                "it has no such call; its calls are numbered from {first} to {last}"
            ));
        };

        let (mut lanes, mut routine) = (BTreeMap::new(), None);
        for event in trace.events.iter().filter(|event| event.call == number) {
            let id @ (process, thread) = event.lane;
            let place = (process, trace.lane_order.get(&id).copied().unwrap_or(i64::MAX), thread);
            let lane = lanes.entry(place).or_insert_with(|| {
                let name = trace.lane_names.get(&id).cloned();
                Lane {
                    name: name.unwrap_or_else(|| format!("thread {thread}")),
                    events: Vec::new(),
                }
            });
            lane.events.push(event);
            routine = routine.or(event.is_call.then_some(event.name.as_str()));
        }
        let (duration, lanes) = ((end - start).max(SHORTEST_CALL), lanes.into_values().collect());
        Ok(Self { number, routine, start, duration, lanes })
    }

    /// The unit that suits its duration: its symbol, and its length in microseconds.
    pub fn unit(&self) -> (&'static str, f64) {
        let larger = [("s", 1e6), ("ms", 1e3)];
        larger.into_iter().find(|(_, length)| self.duration >= *length).unwrap_or(("µs", 1.0))
    }

    pub fn title(&self) -> String {
        let (routine, (symbol, length)) = (self.routine.unwrap_or("unfinished"), self.unit());
        format!("call {} ({routine}, {:.2} {symbol})", self.number, self.duration / length)
    }
}
