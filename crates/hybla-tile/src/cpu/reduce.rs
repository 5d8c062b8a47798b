//! One pass over a matrix that leaves a few totals for each column.
//!
//! The matrix is cut into pieces by its shape and layout alone, and their totals are joined in
//! order, so the result is the same for any team.

use std::array::from_fn;
use std::ops::Range;

use super::Team;
use super::scratch::Scratch;
use super::team::for_each_range;
use crate::interruption::checkpoint_in;
use crate::streaming::prefetch;
use crate::unblocked::vectorized;
use crate::{Block, Diagonal, Order, Scalar, Structure, spans};

/// Up to this many entries, plain loops are the fastest.
const LARGEST_PLAIN: usize = 256;
const PIECE_ENTRIES: usize = 1 << 17;
const WIDEST_PIECE: usize = 512;
/// Each slab of rows has totals of its own, so their number is limited.
const MOST_SLABS: usize = 64;
/// The independent totals along one column.
const LANES: usize = 64;
const ROWS_AHEAD: usize = 2;

/// `N` totals, each of which starts at zero. The terms must not depend on conjugation.
pub(super) trait Reduction<const N: usize>: Copy + Sync {
    /// What an entry of a row adds. It must be inlined, and have no branch that stops vectorizing.
    fn terms<T: Scalar>(self, entry: T, row: usize) -> [f64; N];

    #[inline(always)]
    fn join(total: f64, term: f64) -> f64 {
        total + term
    }
}

/// Calls `finish` once with each column's index and totals. A triangle's zeros add no terms.
pub(super) fn reduce_columns<T: Scalar, R: Reduction<N>, const N: usize>(
    team: &dyn Team,
    reduction: R,
    a: Block,
    finish: impl Fn(usize, [f64; N]) + Sync,
) {
    assert!(a.is_whole_matrix());
    let (entries, rows, cols) = (a.entries::<T>(), a.rows(), a.cols());
    let join = |x: [f64; N], y: [f64; N]| from_fn(|total| R::join(x[total], y[total]));
    let terms = |row, col| reduction.terms(entries.implied(row, col), row);
    // A structured matrix's diagonal is taken apart from the rest, which a unit triangle stores.
    let triangle = a.structure().triangle();
    let strict = triangle.map_or(a, |side| a.with(Structure::Triangular(side, Diagonal::Unit)));
    let diagonal = |col| if triangle.is_some() && col < rows { terms(col, col) } else { [0.0; N] };
    if rows.saturating_mul(cols) <= LARGEST_PLAIN {
        for col in 0..cols {
            // SAFETY: the block stores this entry.
            let stored = |row| reduction.terms(unsafe { *entries.at(row, col) }, row);
            let totals = match a.structure() {
                Structure::General => (0..rows).map(stored).fold([0.0; N], join),
                Structure::Triangular(..) => {
                    strict.stored_rows(col).map(stored).fold(diagonal(col), join)
                }
                _ => (0..rows).map(|row| terms(row, col)).fold([0.0; N], join),
            };
            finish(col, totals);
        }
        return;
    }

    let is_by_columns = a.order() == Order::ColumnMajor && !a.structure().is_mirrored();
    let height = PIECE_ENTRIES / if is_by_columns { 1 } else { cols.min(WIDEST_PIECE) };
    let height = height.clamp(rows.div_ceil(MOST_SLABS), rows);
    let width = (PIECE_ENTRIES / height).max(if is_by_columns { 1 } else { WIDEST_PIECE });
    let (width, slabs) = (width.min(WIDEST_PIECE), rows.div_ceil(height));
    let scratch = Scratch::new::<[f64; N]>(slabs * cols);
    let slot = |slab, col| scratch.start::<[f64; N]>().wrapping_add(slab * cols + col);

    team.for_each(slabs * cols.div_ceil(width), &|index| {
        checkpoint_in(&a);
        let (slab, left) = (index % slabs, index / slabs * width);
        let (rows, cols) =
            (slab * height..rows.min((slab + 1) * height), left..cols.min(left + width));
        let mut totals = [[0.0; WIDEST_PIECE]; N];
        for half in [strict, strict.t()].iter().take(1 + usize::from(a.structure().is_mirrored())) {
            let piece = half.part(rows.clone(), cols.clone());
            vectorized(
                #[inline(always)]
                || add_piece::<T, R, N>(reduction, piece, rows.start, &mut totals),
            );
        }
        for col in cols {
            // SAFETY: the scratch has this slot, which no other piece writes.
            unsafe { slot(slab, col).write(from_fn(|total| totals[total][col - left])) };
        }
    });
    for_each_range(team, cols, PIECE_ENTRIES / slabs, |cols| {
        for col in cols {
            // SAFETY: the pieces have written every slot.
            finish(
                col,
                (0..slabs).map(|slab| unsafe { slot(slab, col).read() }).fold(diagonal(col), join),
            );
        }
    });
}

/// Takes in the entries that a piece stores, in the order of its memory.
#[inline(always)]
fn add_piece<T: Scalar, R: Reduction<N>, const N: usize>(
    reduction: R,
    piece: Block,
    top: usize,
    totals: &mut [[f64; WIDEST_PIECE]; N],
) {
    let entries = piece.entries::<T>();
    if piece.order() == Order::RowMajor || piece.rows() < LANES / 4 {
        for row in 0..piece.rows() {
            let (line, cols) = (entries.at(row, 0), piece.t().stored_rows(row));
            if piece.col_stride() == 1 {
                prefetch(
                    entries.at(row + ROWS_AHEAD, cols.start).cast(),
                    cols.len() * size_of::<T>(),
                );
            }
            // SAFETY: the piece stores these entries.
            unsafe { add_line(reduction, line, piece.col_stride(), cols, |_| top + row, totals) };
        }
        return;
    }
    for col in 0..piece.cols() {
        let (stored, mut lanes) = (piece.stored_rows(col), [[0.0; LANES]; N]);
        for run in spans(stored.len(), LANES) {
            let (first, stride) = (stored.start + run.start, piece.row_stride());
            let row_of = |lane| top + first + lane;
            // SAFETY: the piece stores these entries.
            unsafe {
                add_line(
                    reduction,
                    entries.at(first, col),
                    stride,
                    0..run.len(),
                    row_of,
                    &mut lanes,
                )
            };
        }
        for (totals, mut lanes) in totals.iter_mut().zip(lanes) {
            for half in [LANES / 2, LANES / 4, LANES / 8, LANES / 16] {
                (0..half).for_each(|lane| lanes[lane] = R::join(lanes[lane], lanes[lane + half]));
            }
            totals[col] = lanes[..LANES / 16].iter().copied().fold(totals[col], R::join);
        }
    }
}

/// Joins some entries of a line, each to the totals with its own index.
///
/// # Safety
///
/// Those entries must be readable.
#[inline(always)]
unsafe fn add_line<T: Scalar, R: Reduction<N>, const N: usize, const LEN: usize>(
    reduction: R,
    line: *const T,
    stride: isize,
    indices: Range<usize>,
    row_of: impl Fn(usize) -> usize,
    totals: &mut [[f64; LEN]; N],
) {
    for index in indices.start..indices.end.min(LEN) {
        // SAFETY: the caller's promise.
        let entry = unsafe { *line.wrapping_offset((index as isize).wrapping_mul(stride)) };
        for (totals, term) in totals.iter_mut().zip(reduction.terms(entry, row_of(index))) {
            totals[index] = R::join(totals[index], term);
        }
    }
}
