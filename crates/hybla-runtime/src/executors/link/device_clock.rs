//! Puts a device's timestamps on the host's clock.

use std::ops::Range;

use hybla_device::sync::Mutex;
use hybla_device::{Event, Guard, Result, Role, Stream};

use crate::observe::wall_time;

/// The two clocks drift apart, and CUDA gives intervals in single precision, so they are compared
/// again after this many seconds.
const COMPARISON_LIFE: f64 = 5.0;

pub(crate) struct DeviceClock {
    stream: Stream,
    /// An event, and when the host saw it reached.
    reference: Mutex<(Event, f64)>,
}

/// The events around some work in a stream.
pub(crate) struct EventPair {
    pub(crate) start: Event,
    pub(crate) end: Event,
}

impl EventPair {
    pub(crate) fn new(guard: &Guard) -> Result<Self> {
        Ok(Self { start: Event::timed(guard)?, end: Event::timed(guard)? })
    }
}

impl DeviceClock {
    pub(crate) fn new(guard: &Guard) -> Result<Self> {
        let reference = Mutex::new((Event::timed(guard)?, f64::NEG_INFINITY));
        Ok(Self { stream: Stream::new(guard, Role::Copies)?, reference })
    }

    /// Both events must have been reached.
    pub(crate) fn read(&self, guard: &Guard, events: &EventPair) -> Result<Range<f64>> {
        let mut reference = self.reference.lock();
        let (event, seen_at) = &mut *reference;
        if wall_time() - *seen_at > COMPARISON_LIFE {
            event.record(guard, &self.stream)?;
            event.synchronize(guard)?;
            *seen_at = wall_time();
        }
        let end = *seen_at + events.end.seconds_since(guard, event)?;
        Ok(*seen_at + events.start.seconds_since(guard, event)?..end)
    }
}
