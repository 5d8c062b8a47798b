//! One pinned buffer, and the copy of one chunk through or past it.

use hybla_device::{Direction, Event, Guard, PinnedBuffer, Result, Stream};

use super::chunks::Rectangle;
use super::device_clock::{DeviceClock, EventPair};
use crate::graph::Call;
use crate::observe::Category;

pub(super) struct Slot {
    buffer: PinnedBuffer,
    copied: Event,
    /// Only in a runtime that is traced.
    events: Option<EventPair>,
}

impl Slot {
    pub(super) fn new(guard: &Guard, is_traced: bool) -> Result<Self> {
        Ok(Self {
            buffer: PinnedBuffer::new(guard, guard.context().info().chunk_bytes)?,
            copied: Event::new(guard)?,
            events: is_traced.then(|| EventPair::new(guard)).transpose()?,
        })
    }

    pub(super) fn begin(
        &mut self,
        guard: &Guard,
        call: &Call,
        area: &Rectangle,
        stream: &Stream,
    ) -> Result {
        if call.is_halted() {
            return Ok(());
        }
        if area.direction == Direction::Up && !area.is_direct {
            let contents = self.buffer.contents(guard)?;
            stage(call, "pack", || area.host.pack(contents));
        }
        let request = if area.is_direct {
            area.direct_request()
        } else {
            area.staged_request(self.buffer.address())
        };
        self.events.iter().try_for_each(|events| events.start.record(guard, stream))?;
        // SAFETY: the operation's dependencies give it both blocks, a staged chunk fits the slot,
        // and the lane waits for the copy before it reuses the slot or finishes the operation.
        unsafe { stream.copy(guard, request) }?;
        self.events.iter().try_for_each(|events| events.end.record(guard, stream))?;
        self.copied.record(guard, stream)
    }

    pub(super) fn is_copied(&self, guard: &Guard) -> Result<bool> {
        self.copied.is_reached(guard)
    }

    pub(super) fn end(
        &mut self,
        guard: &Guard,
        call: &Call,
        area: &Rectangle,
        clock: &DeviceClock,
    ) -> Result {
        self.copied.synchronize(guard)?;
        if call.is_halted() {
            return Ok(());
        }
        if let (Some(trace), Some(events)) = (&call.trace, &self.events) {
            trace.add_copy(
                &guard.context().info().label,
                area.direction,
                clock.read(guard, events)?,
            );
        }
        if area.direction == Direction::Down && !area.is_direct {
            let contents = self.buffer.contents(guard)?;
            stage(call, "unpack", || area.host.unpack(contents));
        }
        Ok(())
    }
}

pub(super) fn stage(call: &Call, name: &'static str, copy: impl FnOnce()) {
    match &call.trace {
        Some(trace) => trace.around(Category::STAGING, name, copy),
        None => copy(),
    }
}
