//! One pinned buffer, and the copy of one chunk through or past it.

use hybla_device::{Direction, Event, Guard, Lines, PinnedBuffer, Result, Stream};

use super::chunks::Rectangle;
use super::stopwatch::{Lap, Stopwatch};
use crate::call::Call;
use crate::trace::{Category, Lane};

pub(super) struct Slot {
    buffer: PinnedBuffer,
    copied: Event,
    /// Only in a runtime that is traced.
    lap: Option<Lap>,
}

impl Slot {
    pub(super) fn new(guard: &Guard, is_traced: bool) -> Result<Self> {
        Ok(Self {
            buffer: PinnedBuffer::new(guard, guard.context().info().chunk_bytes)?,
            copied: Event::new(guard)?,
            lap: is_traced.then(|| Lap::new(guard)).transpose()?,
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
        let (direction, line_bytes) = (area.direction, area.line_bytes());
        if direction == Direction::Up && !area.is_direct {
            let contents = self.buffer.contents(guard)?;
            stage(call, "pack", || area.host.pack(contents));
        }
        let host = if area.is_direct {
            area.lines_of(&area.host)
        } else {
            Lines { start: self.buffer.address(), pitch: line_bytes }
        };
        let request = area.request(host);
        self.lap.iter().try_for_each(|lap| lap.start.record(guard, stream))?;
        // SAFETY: the operation's dependencies give it both blocks, a staged chunk fits the slot,
        // and the lane waits for the copy before it reuses the slot or finishes the operation.
        unsafe { stream.copy(guard, request) }?;
        self.lap.iter().try_for_each(|lap| lap.end.record(guard, stream))?;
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
        stopwatch: &Stopwatch,
    ) -> Result {
        self.copied.synchronize(guard)?;
        if call.is_halted() {
            return Ok(());
        }
        if let (Some(trace), Some(lap)) = (&call.trace, &self.lap) {
            let lane = Lane::Link(guard.context().info().label.as_str().into(), area.direction);
            let name = if area.direction == Direction::Up { "upload" } else { "download" };
            trace.add(lane, Category::Copy, name, stopwatch.read(guard, lap)?);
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
        Some(trace) => trace.around(Category::Staging, name, copy),
        None => copy(),
    }
}
