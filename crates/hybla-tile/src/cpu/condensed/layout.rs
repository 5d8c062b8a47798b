//! Where the factors of a tree lie among its numbers.
//!
//! First comes a table of roots with a row for each vector, in the order of the values. The tables
//! of the merges and the dense squares follow.

use std::ops::Range;

use smallvec::SmallVec;

use super::blocks::{Condensed, Node};
use crate::cpu::scratch::padded_pitch;
use crate::{Block, Element};

/// A merge or a square.
#[derive(Clone)]
pub(super) struct Factor {
    pub(super) rows: Range<usize>,
    /// Whether no merge lies above it.
    pub(super) is_top: bool,
    /// How many poles a merge has after deflation.
    pub(super) kept: usize,
    start: usize,
}

#[derive(Clone)]
pub(super) struct Layout {
    pub(super) order: usize,
    /// Each comes before those below it.
    pub(super) merges: Vec<Factor>,
    /// They cover the diagonal, in order. One holds a node, or some whole blocks.
    pub(super) squares: SmallVec<[Factor; 1]>,
    pub(super) len: usize,
}

/// The columns of a merge's poles, roots and moves.
const TABLES: [Range<usize>; 3] = [0..2, 2..6, 6..11];

/// Up to this order, no merge but the top one stays a factor.
pub(super) const LARGEST_HALVED: usize = 1024;

/// Larger squares save arithmetic and launches when the vectors are written, but cost the cores time.
pub(super) fn largest_square(order: usize) -> usize {
    match order {
        _ if (257..=LARGEST_HALVED).contains(&order) => order.div_ceil(2),
        ..=4096 => 256,
        _ => 512,
    }
}

impl Layout {
    pub(super) fn new(matrix: &Condensed, largest_square: usize) -> Self {
        let order = matrix.d.len();
        let mut layout = Self { order, merges: Vec::new(), squares: SmallVec::new(), len: 0 };
        for (rows, _) in &matrix.blocks {
            match layout.squares.last_mut() {
                Some(last) if last.is_top && rows.end - last.rows.start <= largest_square => {
                    last.rows.end = rows.end;
                }
                _ => layout.add(&Node::whole(rows), largest_square),
            }
        }
        let mut len = order * layout.root_columns();
        // Products are faster on aligned operands.
        let mut take = |count: usize| {
            let start = len.next_multiple_of(4);
            len = start + count;
            start
        };
        for merge in &mut layout.merges {
            merge.start = take(merge.rows.len() * TABLES[2].end);
        }
        for square in &mut layout.squares {
            square.start = take(square.rows.len() * square.pitch());
        }
        Self { len, ..layout }
    }

    fn add(&mut self, node: &Node, largest_square: usize) {
        let is_top = node.is_torn == [false; 2];
        let factor = Factor { rows: node.rows.clone(), is_top, kept: 0, start: 0 };
        if node.rows.len() <= largest_square {
            self.squares.push(factor);
        } else {
            self.merges.push(factor);
            node.halves().iter().for_each(|half| self.add(half, largest_square));
        }
    }

    /// Without merges, only the slots are needed.
    fn root_columns(&self) -> usize {
        if self.merges.is_empty() { 1 } else { TABLES[1].len() }
    }

    pub(super) fn sorted_roots<'n>(&self, numbers: Block<'n>) -> Block<'n> {
        matrix_in(numbers, 0, [self.order, self.root_columns()], self.order)
    }

    /// The place of some rows' vectors, if one square has them all.
    pub(super) fn square_of<'n>(
        &self,
        rows: &Range<usize>,
        numbers: Block<'n>,
    ) -> Option<Block<'n>> {
        let square = &self.squares[self.squares.partition_point(|it| it.rows.end <= rows.start)];
        let within = rows.start - square.rows.start..rows.end - square.rows.start;
        (rows.end <= square.rows.end).then(|| square.square(numbers).part(within.clone(), within))
    }
}

impl Factor {
    fn pitch(&self) -> usize {
        if self.rows.len() < 32 { self.rows.len() } else { padded_pitch::<f64>(self.rows.len()) }
    }

    pub(super) fn square<'n>(&self, numbers: Block<'n>) -> Block<'n> {
        matrix_in(numbers, self.start, [self.rows.len(); 2], self.pitch())
    }

    /// A merge's poles, roots and moves. The first two have rows to spare.
    pub(super) fn tables<'n>(&self, numbers: Block<'n>) -> [Block<'n>; 3] {
        let all = matrix_in(numbers, self.start, [self.rows.len(), TABLES[2].end], self.rows.len());
        TABLES.map(|cols| all.part(.., cols))
    }
}

/// Some entries of a contiguous column, as a column-major matrix.
pub(super) fn matrix_in(column: Block, start: usize, shape: [usize; 2], pitch: usize) -> Block {
    assert!(shape[0] <= pitch && column.cols() == 1 && column.row_stride() == 1);
    let entries = column.part(start..start + pitch * shape[1], ..);
    // SAFETY: the matrix has distinct entries of the column.
    let matrix = unsafe { reinterpreted(entries, column.element(), shape, pitch) };
    if column.is_writable() { matrix } else { matrix.read_only() }
}

/// # Safety
///
/// The column-major matrix must lie in the block's memory.
pub(super) unsafe fn reinterpreted(
    block: Block,
    element: Element,
    shape: [usize; 2],
    pitch: usize,
) -> Block {
    // SAFETY: the caller's promise.
    unsafe { Block::from_raw(block.start(), element, shape, [1, pitch as isize]) }
}
