//! The records and steps of a substitution through a batch of factored fronts.
//!
//! A front's part of the right-hand sides is its pivots' rows, which all fronts keep in one matrix,
//! and a *tail* of its own for its other rows. Tails pass from child to parent, and then back.

use std::ops::Range;

use super::{Address, Landing, Method, Pieces, Plain, STEP, Share};
use crate::{Block, Element, spans};

/// A factored front.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Factor {
    /// Its entries. The border's square is not used.
    pub pieces: Pieces,
    /// As in [`Front`](super::Front).
    pub diagonal: Address,
    /// The inverses of its origins, or zero if it was not permuted.
    pub places: Address,
    /// Its first row among all pivots' rows.
    pub first_pivot: usize,
    /// The rows of the tails before its own.
    pub first_tail: usize,
    /// The index of its first child's tail in the sweep.
    pub first_child: u32,
    /// The number of its children.
    pub children: u32,
    /// The columns that it eliminated.
    pub pivots: u32,
    /// The rows that its children delayed.
    pub delayed: u32,
}

/// A child's tail.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Tail {
    /// Where its rows go in the parent.
    pub landing: Landing,
    /// The rows of the tails before it.
    pub first: usize,
    /// Its rows.
    pub len: usize,
}

// SAFETY: all fields are integers, and the 32-bit ones come in pairs.
unsafe impl Plain for Factor {}
// SAFETY: as above.
unsafe impl Plain for Tail {}

/// One direction of a substitution, on fronts that do not depend on each other.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    /// How the fronts were eliminated.
    pub method: Method,
    /// The host's copy of their records, and the address of the executor's.
    pub factors: (&'a [Factor], Address),
    /// The address of their children's [`Tail`]s.
    pub tails: Address,
    /// All pivots' rows, column-major and with no gaps.
    pub pivot_rows: Block<'a>,
    /// The tails, one after another, each of them column-major.
    pub tail_rows: Address,
    /// Whether it goes from the roots to the leaves, and so uses the factor's transpose.
    pub is_backward: bool,
    /// Whether the factor is LU's Uᵀ, and not L.
    pub uses_upper: bool,
}

/// One kernel, on every front of a sweep.
#[derive(Clone, Debug)]
pub enum SolveStep {
    /// Forward, clears the tail and adds the children's tails in turn. Backward, fills theirs.
    ExchangeTails,
    /// Solves with the triangle of these pivots.
    SolveSquare(Range<usize>),
    /// Subtracts their share from the pivots that come after them in the sweep.
    UpdatePivots(Range<usize>),
    /// Forward, subtracts the pivots' share from the tail. Backward, the tail's from the pivots.
    UpdateAcross,
    /// Between the sweeps: solves with D, and clears the tail.
    Turn,
}

impl Sweep<'_> {
    /// All its steps. The fronts must be in the order of [`rank`](super::rank).
    pub fn steps(&self) -> Vec<SolveStep> {
        let pivots = self.factors.0.first().map_or(0, |factor| factor.pivots as usize);
        let pivots = pivots.next_multiple_of(STEP);
        // The widest triangles that a GPU holds in the registers of one block.
        let width = if self.element() == Element::C64 { 2 * STEP } else { 4 * STEP };
        let square = |span: Range<usize>| {
            [SolveStep::SolveSquare(span.clone()), SolveStep::UpdatePivots(span)]
        };
        let (squares, ends) =
            (spans(pivots, width), [SolveStep::ExchangeTails, SolveStep::UpdateAcross]);
        let (squares, [first, last]): (Vec<_>, _) = match (self.is_backward, ends) {
            (true, [exchange, across]) => {
                (squares.rev().flat_map(square).collect(), [across, exchange])
            }
            (false, ends) => (squares.flat_map(square).collect(), ends),
        };
        std::iter::once(first).chain(squares).chain([last]).collect()
    }

    /// The fronts that take part in one of those.
    pub fn reached_by(&self, step: &SolveStep) -> Self {
        let (SolveStep::SolveSquare(span) | SolveStep::UpdatePivots(span)) = step else {
            return *self;
        };
        let (records, address) = self.factors;
        let count = records.partition_point(|factor| factor.pivots as usize > span.start);
        Self { factors: (&records[..count], address), ..*self }
    }

    /// The type of the entries.
    pub fn element(&self) -> Element {
        self.pivot_rows.element()
    }

    /// The products of an update. Their rows and depth are the front's rows.
    pub fn shares(&self, factor: &Factor, step: &SolveStep) -> impl Iterator<Item = Share> + use<> {
        let [pivots, summed, height] =
            [factor.pivots, factor.pieces.summed, factor.pieces.height].map(|count| count as usize);
        let parts = match step {
            SolveStep::UpdatePivots(span) if self.is_backward => {
                [(span.start..span.end.min(pivots), 0..span.start), (0..0, 0..0)]
            }
            SolveStep::UpdatePivots(span) => [(span.end..pivots, span.clone()), (0..0, 0..0)],
            _ => [(pivots..summed, 0..pivots), (summed..height, 0..pivots)],
        };
        let (is_backward, cols) = (self.is_backward, self.pivot_rows.cols());
        let share = move |(late, early)| match is_backward {
            true => Share { rows: early, cols: 0..cols, depth: late },
            false => Share { rows: late, cols: 0..cols, depth: early },
        };
        parts.into_iter().map(share).filter(|share| !share.is_empty())
    }

    /// A, B and C of a share's C ← C − AB.
    ///
    /// # Safety
    ///
    /// The front and the tails must stay allocated for as long as they are used.
    pub unsafe fn operands(&self, factor: &Factor, share: Share) -> [Block<'_>; 3] {
        let Share { rows, depth, .. } = share;
        // SAFETY: the caller's promise.
        unsafe {
            let (known, unknown) =
                (self.rows_of(factor, depth.clone()), self.rows_of(factor, rows.clone()));
            [self.coefficients(factor, rows, depth), known, unknown]
        }
    }

    /// A part of the triangular matrix that this sweep solves with.
    ///
    /// # Safety
    ///
    /// As for [`operands`](Self::operands).
    pub(crate) unsafe fn coefficients(
        &self,
        factor: &Factor,
        rows: Range<usize>,
        cols: Range<usize>,
    ) -> Block<'_> {
        // SAFETY: the caller's promise.
        let block = |rows, cols| unsafe { factor.pieces.block(self.element(), rows, cols) };
        match self.is_backward == self.uses_upper {
            true => block(rows, cols).read_only(),
            false if self.method.is_hermitian() => block(cols, rows).h(),
            false => block(cols, rows).t().read_only(),
        }
    }

    /// Some of a front's pivot rows, or some of its tail.
    ///
    /// # Safety
    ///
    /// As for [`operands`](Self::operands).
    pub(crate) unsafe fn rows_of(&self, factor: &Factor, rows: Range<usize>) -> Block<'_> {
        let pivots = factor.pivots as usize;
        if rows.start < pivots {
            return self.pivot_rows.part(factor.first_pivot.., ..).part(rows, ..);
        }
        // SAFETY: the caller's promise.
        let tail = unsafe { self.tail(factor.first_tail, factor.pieces.height as usize - pivots) };
        tail.part(rows.start - pivots..rows.end - pivots, ..)
    }

    /// # Safety
    ///
    /// As for [`operands`](Self::operands).
    pub(crate) unsafe fn tail(&self, first: usize, len: usize) -> Block<'_> {
        let (cols, element) = (self.pivot_rows.cols(), self.element());
        let start = self.tail_rows + first * cols * element.bytes();
        // SAFETY: the caller's promise.
        unsafe { Block::from_raw(start as _, element, [len, cols], [1, len as isize]) }
    }
}
