//! Unblocked LU with partial pivoting.

use super::columns::{column_mut, keep_loop_simple, subtract_multiple};
use super::vectorized;
use crate::{Block, Scalar};

/// The longest side of a block whose columns are not contiguous.
const LONGEST_COPIED: usize = 12;

/// PA = LU of a tiny block. Row `i` is exchanged with row `i + distances[i]`.
#[inline(always)]
pub fn lu_factor<T: Scalar>(a: Block, distances: &mut [u64]) {
    assert!(distances.len() == a.rows().min(a.cols()));
    if a.row_stride() == 1 { in_columns::<T>(a, distances) } else { in_a_copy::<T>(a, distances) }
}

/// Every layout rounds alike, and so agrees on whether a pivot is exactly zero.
#[inline(never)]
fn in_a_copy<T: Scalar>(a: Block, distances: &mut [u64]) {
    let (entries, [rows, cols]) = (a.entries_mut::<T>(), [a.rows(), a.cols()]);
    let copy = &mut [T::zero(); LONGEST_COPIED * LONGEST_COPIED][..rows * cols];
    let places = (0..cols).flat_map(|col| (0..rows).map(move |row| (row, col)));
    places.clone().for_each(|(row, col)| copy[col * rows + row] = entries.get(row, col));
    in_columns::<T>(Block::of_columns_mut(copy, [rows, cols]), distances);
    places.for_each(|(row, col)| entries.set(row, col, copy[col * rows + row]));
}

#[inline(always)]
fn in_columns<T: Scalar>(a: Block, distances: &mut [u64]) {
    vectorized(
        #[inline(always)]
        || {
            for (step, distance) in distances.iter_mut().enumerate() {
                *distance = eliminate::<T>(&a, step) as u64;
            }
        },
    );
}

/// One step, which returns the distance to its pivot.
#[inline(always)]
fn eliminate<T: Scalar>(a: &Block, step: usize) -> usize {
    // SAFETY: the columns are contiguous, and each is taken once.
    let lower_part = |col| unsafe { column_mut::<T>(a, step..a.rows(), col) };
    let current = lower_part(step);
    let (mut distance, mut largest) = (0, current[0].l1_norm());
    for (row, entry) in current.iter().enumerate().skip(1) {
        if entry.l1_norm() > largest {
            (distance, largest) = (row, entry.l1_norm());
        }
    }
    current.swap(0, distance);
    let (pivot, multipliers) = (current[0], &mut current[1..]);
    if !pivot.is_zero() {
        for entry in multipliers.iter_mut() {
            *entry = entry.divided_by(pivot);
            keep_loop_simple();
        }
    }
    (0..step).for_each(|col| lower_part(col).swap(0, distance));
    for col in step + 1..a.cols() {
        let other = lower_part(col);
        other.swap(0, distance);
        let factor = other[0];
        subtract_multiple(&mut other[1..], factor, multipliers, false);
    }
    distance
}
