//! The steps of a solve or of a product with a triangle, on a B with contiguous columns.

use super::columns::{at, column, column_mut, dot, subtract_multiple, value};
use super::product::Copied;
use super::vectorized;
use crate::{Block, Scalar, Triangle};

/// Appends B's entries to a vector.
#[inline(always)]
pub fn copy_columns<T: Scalar>(b: &Block, entries: &mut Copied<T>) {
    assert!(b.row_stride() == 1);
    entries.reserve_exact(b.rows() * b.cols());
    let is_dense = b.col_stride() == b.rows() as isize;
    let (runs, len) = if is_dense { (1, b.rows() * b.cols()) } else { (b.cols(), b.rows()) };
    for run in 0..runs {
        // SAFETY: the run is contiguous, and holds only entries of the block.
        entries.extend_from_slice(unsafe { std::slice::from_raw_parts(at(b, 0, run), len) });
    }
}

/// B ← factor·B.
#[inline(always)]
pub fn scale<T: Scalar>(factor: T, b: &Block) {
    columns_mut::<T>(b).flatten().for_each(|x| *x *= factor);
}

/// Exchanges each row with the one that lies its distance below it, from the top down.
#[inline(always)]
pub fn swap_rows<T: Scalar>(b: &Block, distances: &Block) {
    // SAFETY: pivots are one contiguous column of distances.
    let distances = unsafe { column::<u64>(distances, 0..distances.rows(), 0) };
    for x in columns_mut::<T>(b) {
        for (row, &distance) in distances.iter().enumerate() {
            x.swap(row, row + distance as usize);
        }
    }
}

/// Multiplies B's leading rows by the inverse of a triangular A.
#[inline(always)]
pub fn solve_triangle<T: Scalar>(a: &Block, b: &Block) {
    assert!(a.row_stride() == 1 || a.col_stride() == 1);
    let (order, is_lower) = (a.rows(), a.structure().triangle() == Some(Triangle::Lower));
    if solves_by_rows::<T>(b) {
        return solve_by_rows_apart::<T>(a, is_lower, b);
    }
    // Each step visits every column, so that their divisions overlap.
    for step in 0..order {
        let index = if is_lower { step } else { order - 1 - step };
        for x in columns_mut::<T>(b) {
            substitute(a, is_lower, index, &mut x[..order]);
        }
    }
}

/// A B of this many rows and columns fits the registers.
const SQUARE: usize = 8;

/// Whether [`solve_triangle`] finds a whole row of unknowns at a time.
#[inline(always)]
pub fn solves_by_rows<T: Scalar>(b: &Block) -> bool {
    !T::ELEMENT.is_complex() && b.rows() <= SQUARE && (SQUARE / 2 + 1..=SQUARE).contains(&b.cols())
}

/// Inlined, it would slow the solves for one column.
#[inline(never)]
fn solve_by_rows_apart<T: Scalar>(a: &Block, is_lower: bool, b: &Block) {
    vectorized(
        #[inline(always)]
        || solve_by_rows::<T>(a, is_lower, b),
    );
}

#[inline(always)]
fn solve_by_rows<T: Scalar>(a: &Block, is_lower: bool, b: &Block) {
    let order = a.rows();
    assert!(order <= b.rows() && b.element() == T::ELEMENT && b.is_writable());
    let index = |step| if is_lower { step } else { order - 1 - step };
    let mut solved = [[T::zero(); SQUARE]; SQUARE];
    for step in 0..order {
        let row = index(step);
        // SAFETY: the entries are in B, or in the stored triangle.
        unsafe {
            // Spare lanes repeat the last column, so they raise no exception of their own.
            let mut x: [T; SQUARE] =
                std::array::from_fn(|col| at::<T>(b, row, col.min(b.cols() - 1)).read());
            for (earlier, known) in solved[..step].iter().enumerate() {
                let multiplier = value::<T>(a, row, index(earlier));
                x = std::array::from_fn(|col| x[col] - multiplier * known[col]);
            }
            if !a.structure().has_unit_diagonal() {
                let pivot = value::<T>(a, row, row);
                x = x.map(|x| x.divided_by(pivot));
            }
            (0..b.cols()).for_each(|col| at::<T>(b, row, col).write(x[col]));
            solved[step] = x;
        }
    }
}

#[inline(always)]
fn columns_mut<'b, T: Scalar>(b: &'b Block) -> impl Iterator<Item = &'b mut [T]> {
    assert!(b.row_stride() == 1);
    // SAFETY: the columns are contiguous, no other operand lies in them, and each is taken once.
    (0..b.cols()).map(|col| unsafe { column_mut::<T>(b, 0..b.rows(), col) })
}

/// The step of x ← A⁻¹x that finds one unknown, along whichever lines of A are contiguous.
#[inline(always)]
pub(crate) fn substitute<T: Scalar>(a: &Block, is_lower: bool, index: usize, x: &mut [T]) {
    let (before, after) = (0..index, index + 1..x.len());
    let (solved, unsolved) = if is_lower { (before, after) } else { (after, before) };
    let mut unknown = x[index];
    // SAFETY: each line is contiguous, and lies in the stored triangle.
    unsafe {
        if a.row_stride() != 1 {
            let row = column(&a.t(), solved.clone(), index);
            unknown -= dot::<T, false>(row, a.is_conjugated(), &x[solved]);
        }
        if !a.structure().has_unit_diagonal() {
            unknown = unknown.divided_by(value(a, index, index));
        }
        x[index] = unknown;
        if a.row_stride() == 1 {
            let multipliers = column(a, unsolved.clone(), index);
            subtract_multiple(&mut x[unsolved], unknown, multipliers, a.is_conjugated());
        }
    }
}
