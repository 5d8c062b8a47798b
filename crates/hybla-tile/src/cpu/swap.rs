//! Row exchanges.

use super::Team;
use super::team::for_each_range;
use crate::{Block, Order, Scalar, streaming};

const SMALLEST_PIECE_SWAPS: usize = 1 << 14;
/// Shorter stretches of a row waste most of each visit to its page.
const SMALLEST_ROW_PIECE: usize = 128;
/// With a swap for every this many rows, nearly all of a column's cache lines are needed.
const ROWS_PER_SWAP_WORTH_STREAMING: usize = 8;

pub(super) fn swap_rows<T: Scalar>(team: &dyn Team, a: Block, pivots: Block) {
    let distances = pivots.entries::<u64>();
    let swaps: Vec<(usize, usize)> = (0..pivots.rows())
        .map(|row| (row, row.saturating_add(distances.get(row, 0) as usize)))
        .filter(|(row, other)| row != other)
        .collect();
    assert!(swaps.iter().all(|&(_, other)| other < a.rows()), "a pivot lies outside its block");
    if swaps.is_empty() {
        return;
    }
    let shortest = SMALLEST_PIECE_SWAPS / swaps.len();
    match a.order() {
        Order::ColumnMajor => for_each_range(team, a.cols(), shortest, |cols| {
            // SAFETY: the rows were checked above.
            unsafe { swap_column_by_column::<T>(a.part(.., cols), &swaps) };
        }),
        Order::RowMajor => {
            for_each_range(team, a.cols(), shortest.max(SMALLEST_ROW_PIECE), |cols| {
                // SAFETY: the rows were checked above.
                unsafe { swap_row_by_row::<T>(a.part(.., cols), &swaps) };
            })
        }
    }
}

/// # Safety
///
/// All rows in `swaps` must be rows of `a`.
unsafe fn swap_column_by_column<T: Scalar>(a: Block, swaps: &[(usize, usize)]) {
    let entries = a.entries_mut::<T>();
    let stream = a.row_stride() == 1 && swaps.len() * ROWS_PER_SWAP_WORTH_STREAMING >= a.rows();
    let rows_per_line = 64 / size_of::<T>();
    let stride = (swaps.len() * rows_per_line / a.rows()).max(1);
    for col in 0..a.cols() {
        for (index, batch) in swaps.chunks(stride).enumerate() {
            // Fetching the next column in order turns its scattered misses into hits.
            if stream && index * rows_per_line < a.rows() {
                streaming::prefetch(entries.at(index * rows_per_line, col + 1).cast(), 1);
            }
            for &(row, other) in batch {
                // SAFETY: both entries are inside the block.
                unsafe { std::ptr::swap(entries.at(row, col), entries.at(other, col)) };
            }
        }
    }
}

/// # Safety
///
/// All rows in `swaps` must be rows of `a`, and the two of a pair must differ.
unsafe fn swap_row_by_row<T: Scalar>(a: Block, swaps: &[(usize, usize)]) {
    let entries = a.entries_mut::<T>();
    for (index, &(row, other)) in swaps.iter().enumerate() {
        if a.col_stride() == 1 {
            if let Some(&(next, next_other)) = swaps.get(index + 1) {
                streaming::prefetch(entries.at(next, 0).cast(), a.cols() * size_of::<T>());
                streaming::prefetch(entries.at(next_other, 0).cast(), a.cols() * size_of::<T>());
            }
            // SAFETY: two different rows of the block, each contiguous.
            unsafe {
                std::ptr::swap_nonoverlapping(entries.at(row, 0), entries.at(other, 0), a.cols())
            };
        } else {
            for col in 0..a.cols() {
                // SAFETY: both entries are inside the block.
                unsafe { std::ptr::swap(entries.at(row, col), entries.at(other, col)) };
            }
        }
    }
}
