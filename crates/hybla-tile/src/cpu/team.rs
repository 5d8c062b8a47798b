//! What the CPU kernels need from a thread pool.

use std::ops::Range;

/// Threads that share the pieces of one kernel.
pub trait Team {
    /// How many threads may help.
    fn size(&self) -> usize;

    /// Runs `piece` once for each index below `count`, and returns when all have finished.
    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync));
}

/// The team of one: the calling thread.
pub struct Alone;

impl Team for Alone {
    fn size(&self) -> usize {
        1
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(piece);
    }
}

/// Keeps piece boundaries on whole vectors and cache lines.
const PIECE_ALIGNMENT: usize = 16;

/// `0..len` cut into nearly equal aligned ranges.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    len: usize,
    count: usize,
}

impl Cut {
    /// At most `count` ranges, none of them empty.
    pub(super) fn new(len: usize, count: usize) -> Self {
        Self { len, count: count.max(1).min(len.div_ceil(PIECE_ALIGNMENT)) }
    }

    pub(super) fn count(self) -> usize {
        self.count
    }

    pub(super) fn range(self, index: usize) -> Range<usize> {
        let units = self.len.div_ceil(PIECE_ALIGNMENT);
        let boundary = |index: usize| (units * index / self.count * PIECE_ALIGNMENT).min(self.len);
        boundary(index)..boundary(index + 1)
    }
}

/// Shares `0..len` among the team in ranges of about `shortest` or more.
pub(super) fn for_each_range(
    team: &dyn Team,
    len: usize,
    shortest: usize,
    piece: impl Fn(Range<usize>) + Sync,
) {
    let cut = Cut::new(len, (len / shortest.max(1)).min(2 * team.size() - 1));
    team.for_each(cut.count(), &|index| piece(cut.range(index)));
}
