//! Host memory that holds the tiles of an atomic commit until all of them have arrived.
//!
//! Escrow takes the place of the staging slots, so a tile is still copied only once on the host.

use std::ops::Range;
use std::sync::Arc;

use crate::executors::HostBuffer;
use crate::graph::{Operation, Operations};

/// A call keeps about this much escrow busy, in this many segments. With three, one fills and one
/// empties while the cuBLAS worker is too busy launching kernels to start the next download.
const IN_FLIGHT: usize = 64 << 20;
const SEGMENTS: (usize, usize) = (3, 16);
/// A commit larger than all that is so long in crossing that a third segment gains nothing.
const SEGMENTS_IF_LARGE: usize = 2;

/// Segments are filled in turn, so that several small commits can be under way in the room of a large one.
#[derive(Default)]
pub(super) struct Escrow {
    /// The one that is being filled comes last, and the one that was filled longest ago first.
    segments: Vec<Segment>,
    /// The part of the last segment that was handed out last.
    latest: Range<usize>,
}

struct Segment {
    buffer: HostBuffer,
    uses: Vec<(Range<usize>, Arc<Operation>)>,
}

/// Memory for one commit.
pub(super) struct EscrowSpace {
    pub(super) start: *mut u8,
    pub(super) is_pinned: bool,
    /// The commits that may still be using it.
    pub(super) last_uses: Operations,
}

impl Escrow {
    /// [`occupy`](Self::occupy) must follow. `None` when the system refuses the memory.
    pub(super) fn take(
        &mut self,
        bytes: usize,
        lease: impl FnOnce() -> Option<HostBuffer>,
    ) -> Option<EscrowSpace> {
        for segment in &mut self.segments {
            segment.uses.retain(|(_, commit)| !commit.is_finished());
        }
        let mut start = self.latest.end;
        let goes_on = |last: &Segment| !last.uses.is_empty() && start + bytes <= last.buffer.bytes;
        if !self.segments.last().is_some_and(goes_on) {
            let next = self.next_segment(bytes, lease)?;
            self.segments.push(next);
            start = 0;
        }
        self.latest = start..start + bytes;
        let Segment { buffer, uses } = self.segments.last()?;
        let overlapping =
            uses.iter().filter(|(part, _)| part.start < start + bytes && start < part.end);
        Some(EscrowSpace {
            start: buffer.start.wrapping_add(start),
            is_pinned: buffer.is_pinned,
            last_uses: overlapping.map(|(_, commit)| Arc::clone(commit)).collect(),
        })
    }

    pub(super) fn occupy(&mut self, commit: &Arc<Operation>) {
        let (part, segment) =
            (self.latest.clone(), self.segments.last_mut().expect("room was taken"));
        // Whoever waits for this commit has waited for those that it covers.
        segment.uses.retain(|(earlier, _)| earlier.start < part.start || part.end < earlier.end);
        segment.uses.push((part, Arc::clone(commit)));
    }

    fn next_segment(
        &mut self,
        bytes: usize,
        lease: impl FnOnce() -> Option<HostBuffer>,
    ) -> Option<Segment> {
        self.segments.retain(|segment| !segment.uses.is_empty());
        self.latest = 0..0;
        let mut fitting =
            (0..self.segments.len()).filter(|&index| self.segments[index].buffer.bytes >= bytes);
        let (earliest, wanted) = (fitting.clone().next(), segments_for(bytes));
        match fitting.nth(wanted - 1).is_none().then(lease).flatten() {
            Some(buffer) => Some(Segment { buffer, uses: Vec::new() }),
            None => Some(self.segments.remove(earliest?)),
        }
    }
}

fn segments_for(commit_bytes: usize) -> usize {
    match IN_FLIGHT / commit_bytes {
        0 => SEGMENTS_IF_LARGE,
        commits => commits.clamp(SEGMENTS.0, SEGMENTS.1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_of_up_to_128_mib_overlap_in_at_most_256() {
        for mebibytes in 1..=128 {
            let segments = segments_for(mebibytes << 20);
            assert!(segments >= 2 && segments * mebibytes <= 256, "{segments} of {mebibytes} MiB");
        }
    }
}
