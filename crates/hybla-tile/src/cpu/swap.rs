//! Row exchanges.

use std::borrow::Cow;

use super::Team;
use super::team::for_each_range;
use crate::{Block, Order, Scalar, spans, streaming};

const SMALLEST_PIECE_SWAPS: usize = 1 << 14;
const SMALLEST_PIECE_COPIES: usize = 1 << 16;
/// A long cycle is cut into stretches of this many rows, which workers move independently.
const STRETCH_ROWS: usize = 64;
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
        Order::RowMajor => rotate_rows::<T>(team, a, &cycles_of(&swaps)),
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

/// The permutation that the swaps add up to. In a cycle each row takes the value of the next.
fn cycles_of(swaps: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let rows = swaps.iter().map(|&(_, other)| other + 1).max().unwrap_or(0);
    let mut source: Vec<usize> = (0..rows).collect();
    swaps.iter().for_each(|&(row, other)| source.swap(row, other));

    let mut cycles = Vec::new();
    for &(mut row, _) in swaps {
        let mut cycle = Vec::new();
        while source[row] != row {
            cycle.push(row);
            row = std::mem::replace(&mut source[row], row);
        }
        cycles.extend((!cycle.is_empty()).then_some(cycle));
    }
    cycles
}

/// Moves each row once, which is half the traffic of swapping them in pairs, and moves it whole,
/// since each visit to a row costs a walk of the page tables.
fn rotate_rows<T: Scalar>(team: &dyn Team, a: Block, cycles: &[Vec<usize>]) {
    let entries = a.entries_mut::<T>();
    let values_of =
        |row: usize| -> Vec<T> { (0..a.cols()).map(|col| entries.get(row, col)).collect() };
    // A stretch ends by taking the row that starts the next, which must be saved before any moves.
    let mut stretches: Vec<(&[usize], Option<Vec<T>>)> = Vec::new();
    for cycle in cycles {
        for rows in spans(cycle.len(), STRETCH_ROWS) {
            let successor =
                (cycle.len() > STRETCH_ROWS).then(|| values_of(cycle[rows.end % cycle.len()]));
            stretches.push((&cycle[rows], successor));
        }
    }
    let moved: usize = cycles.iter().map(Vec::len).sum();
    let shortest = stretches.len() * SMALLEST_PIECE_COPIES / (moved * a.cols().max(1));
    for_each_range(team, stretches.len(), shortest, |range| {
        for (rows, successor) in &stretches[range] {
            let last_values =
                successor.as_ref().map_or_else(|| Cow::Owned(values_of(rows[0])), Cow::Borrowed);
            shift_rows::<T>(a, rows);
            last_values
                .iter()
                .enumerate()
                .for_each(|(col, &value)| entries.set(rows[rows.len() - 1], col, value));
        }
    });
}

/// Gives each of the rows but the last the value of the next.
fn shift_rows<T: Scalar>(a: Block, rows: &[usize]) {
    let entries = a.entries_mut::<T>();
    for (step, pair) in rows.windows(2).enumerate() {
        if a.col_stride() == 1 {
            let [target, source] = [pair[0], pair[1]].map(|row| a.part(row..=row, ..).start());
            let upcoming = a.address(*rows.get(step + 2).unwrap_or(&pair[1]), 0);
            // SAFETY: two different rows of the block, each contiguous.
            unsafe {
                streaming::copy::<false>(source, target, a.cols() * size_of::<T>(), upcoming)
            };
        } else {
            (0..a.cols()).for_each(|col| entries.set(pair[0], col, entries.get(pair[1], col)));
        }
    }
}
