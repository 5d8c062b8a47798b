//! Loops over long vectors, on all cores. How they are cut does not depend on the number of cores.

use std::ops::Range;

use hybla_tile::{Scalar, advise_huge_pages, spans};
use ndarray::Array2;
use rayon::prelude::*;

use super::allocate::{entries_mut, reserve, vector};
use super::pool::sharing;
use crate::Result;

/// A shorter loop is over before other threads could have joined it.
pub(crate) const FEWEST_SHARED_STEPS: usize = 1 << 17;
/// A thread takes about this many steps at a time.
pub(crate) const PIECE_STEPS: usize = 1 << 14;

/// The length of a piece of a loop that takes `steps` in all, if it is worth sharing.
pub(crate) fn piece_len(len: usize, steps: usize) -> Option<usize> {
    (steps >= FEWEST_SHARED_STEPS).then(|| len.div_ceil(steps / PIECE_STEPS).max(1))
}

/// Calls `visit` with the first index and the items of each piece.
pub(crate) fn for_each_piece<I: Send>(
    items: &mut [I],
    piece_len: Option<usize>,
    visit: impl Fn(usize, &mut [I]) + Sync,
) {
    let Some(len) = piece_len else { return visit(0, items) };
    sharing(|cancel| {
        items.par_chunks_mut(len).enumerate().for_each(|(piece, items)| {
            cancel.check();
            visit(piece * len, items);
        });
    });
}

/// Changes each item, given its index.
pub(crate) fn update<I: Send>(items: &mut [I], change: impl Fn(usize, &mut I) + Sync) {
    for_each_piece(items, piece_len(items.len(), items.len()), |first, items| {
        (first..).zip(items).for_each(|(index, item)| change(index, item));
    });
}

pub(crate) fn collect<T: Scalar>(
    len: usize,
    entry_at: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let mut entries = vector(len)?;
    update(&mut entries, |index, entry| *entry = entry_at(index));
    Ok(entries)
}

/// All cores fault its pages in.
pub(crate) fn defaults<I: Clone + Default + Send>(len: usize) -> Result<Vec<I>> {
    let mut items = Vec::new();
    reserve(&mut items, len)?;
    if len < FEWEST_SHARED_STEPS {
        items.resize(len, I::default());
    } else {
        advise_huge_pages(items.spare_capacity_mut());
        let all = (0..len).into_par_iter().with_min_len(PIECE_STEPS).map(|_| I::default());
        sharing(|_| items.par_extend(all));
    }
    Ok(items)
}

/// Sets each entry of a column-major matrix from its row and column.
pub(crate) fn fill_columns<T: Scalar>(
    matrix: &mut Array2<T>,
    entry_at: impl Fn(usize, usize) -> T + Sync,
) {
    let (len, piece_len) = (matrix.nrows().max(1), piece_len(matrix.len(), matrix.len()));
    for_each_piece(entries_mut(matrix), piece_len, |first, entries| {
        let (mut row, mut col) = (first % len, first / len);
        for entry in entries {
            *entry = entry_at(row, col);
            (row, col) = if row + 1 < len { (row + 1, col) } else { (0, col + 1) };
        }
    });
}

/// Combines what `summarise` makes of the pieces of `0..len`, from the first to the last.
pub(crate) fn reduce<R: Send>(
    len: usize,
    steps: usize,
    summarise: impl Fn(Range<usize>) -> R + Sync,
    combine: impl Fn(R, R) -> R,
) -> R {
    let Some(piece_len) = piece_len(len, steps) else { return summarise(0..len) };
    let pieces: Vec<_> = spans(len, piece_len).collect();
    let summaries: Vec<R> = sharing(|cancel| {
        pieces.into_par_iter().inspect(|_| cancel.check()).map(&summarise).collect()
    });
    summaries.into_iter().reduce(combine).unwrap_or_else(|| summarise(0..0))
}

/// Whether a test holds for each index below `len`.
pub(crate) fn all(len: usize, steps: usize, holds: impl Fn(usize) -> bool + Sync) -> bool {
    reduce(len, steps, |mut piece| piece.all(&holds), |a, b| a && b)
}

/// The largest of sizes that are not negative. NaN counts as infinite.
pub(crate) fn largest(len: usize, size_at: impl Fn(usize) -> f64 + Sync) -> f64 {
    // Such numbers are ordered as their bits are, with NaN above infinity.
    let of_piece = |piece: Range<usize>| piece.map(|index| size_at(index).to_bits()).max();
    let bits = reduce(len, len, of_piece, Option::max).unwrap_or(0);
    f64::from_bits(bits.min(f64::INFINITY.to_bits()))
}

pub(crate) fn are_equal<I: PartialEq + Sync>(a: &[I], b: &[I]) -> bool {
    let is_equal_in = |piece: Range<usize>| a[piece.clone()] == b[piece];
    a.len() == b.len() && reduce(a.len(), a.len() / 8, is_equal_in, |a, b| a && b)
}

/// Runs both, side by side if they take enough steps.
pub(crate) fn both<A: Send, B: Send>(
    steps: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if steps < FEWEST_SHARED_STEPS { (first(), second()) } else { join(first, second) }
}

pub(super) fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    sharing(|cancel| rayon::join(|| cancel.over(first), || cancel.over(second)))
}
