//! Loops over long vectors, on all cores. How they are cut depends only on their length.

use hybla_tile::Scalar;
use ndarray::Array2;
use rayon::prelude::*;

use crate::storage::entries_mut;

/// A shorter loop is over before other threads could have joined it.
const FEWEST_SHARED_ITEMS: usize = 1 << 16;
const PIECE_ITEMS: usize = 1 << 13;

/// Calls `visit` with the first index and the items of each piece.
pub(crate) fn for_each_piece<I: Send>(items: &mut [I], visit: impl Fn(usize, &mut [I]) + Sync) {
    if items.len() < FEWEST_SHARED_ITEMS {
        return visit(0, items);
    }
    let pieces = items.par_chunks_mut(PIECE_ITEMS).enumerate();
    pieces.for_each(|(piece, items)| visit(piece * PIECE_ITEMS, items));
}

/// Sets each entry of a column-major matrix from its row and column.
pub(crate) fn fill_columns<T: Scalar>(
    matrix: &mut Array2<T>,
    entry_at: impl Fn(usize, usize) -> T + Sync,
) {
    let len = matrix.nrows().max(1);
    for_each_piece(entries_mut(matrix), |first, entries| {
        let (mut row, mut col) = (first % len, first / len);
        for entry in entries {
            *entry = entry_at(row, col);
            (row, col) = if row + 1 < len { (row + 1, col) } else { (0, col + 1) };
        }
    });
}
