//! The steps that write out the vectors of a divide-and-conquer solver.

use std::ops::Range;

use crate::{Block, DeviceError};

/// Which vectors of a merge are meant. Each has an entry for each pole p, of weight w.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Secular {
    /// w / (p − origin − offset).
    Eigenvectors,
    /// p·w / (p² − origin² − offset), or −1 where p is zero.
    LeftVectors,
    /// w / (p² − origin² − offset).
    RightVectors,
}

/// The family of [`Kernels`](super::Kernels) behind [`Tree::write`](crate::condensed::Tree::write).
///
/// Its tables are column-major `f64`, even for indices, so that one tile can carry them all. A
/// *slot* is the index of a vector before the values are sorted. `out` is row-major, and is not read.
pub trait SecularKernels {
    /// Writes a column of `out` for each row (slot, origin, offset, scale) of `roots`.
    ///
    /// Its first rows have the scaled entries for the rows (pole, weight) of `poles` if its slot is
    /// among `slots`, or else zeros. The others stand for the slots from `slots.end` on, and are
    /// one for its own and otherwise zero. Entries are computed in double precision.
    fn secular_vectors(
        &mut self,
        kind: Secular,
        poles: Block,
        roots: Block,
        slots: Range<usize>,
        out: Block,
    ) -> Result<(), DeviceError>;

    /// Writes a column of `out` for each entry of `slots`. The table A has the columns for the slots
    /// from `first` on, and those of all other slots are zero.
    fn pick_columns(
        &mut self,
        a: Block,
        first: usize,
        slots: Block,
        out: Block,
    ) -> Result<(), DeviceError>;

    /// Moves and rotates the rows of a real, row-major A into `out`.
    ///
    /// `moves` has a row (links, from, to, cos, sin) for each. One whose `links` is not negative
    /// heads a chain, and carries its row h past that many moves after it. Each of those writes
    /// sin·h + cos·x for its own row x, and leaves cos·h − sin·x as h. Last, the head writes h.
    ///
    /// # Safety
    ///
    /// The chains must fill the table, and both `from` and `to` must be permutations of the rows.
    unsafe fn undo_deflation(
        &mut self,
        moves: Block,
        a: Block,
        out: Block,
    ) -> Result<(), DeviceError>;
}
