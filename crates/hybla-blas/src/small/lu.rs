//! Unblocked LU with partial pivoting.

use hybla::Scalar;
use hybla::internal::{Block, Job};

use super::columns::{column_mut, keep_loop_simple, subtract_multiple};
use super::{is_allowed, vectorized};
use crate::call::Outcome;

const LARGEST_UNBLOCKED: usize = 12;

/// As [`Job::lu_factor`], by whichever means suits its size.
#[inline(always)]
pub(crate) fn lu_factor<T: Scalar>(job: &mut Job, a: Block, distances: &mut [u64]) -> Outcome {
    if a.rows().max(a.cols()) > LARGEST_UNBLOCKED || a.row_stride() != 1 || !is_allowed(job) {
        return Ok(job.lu_factor(a, distances)?);
    }
    assert_eq!(distances.len(), a.rows().min(a.cols()));
    vectorized(
        #[inline(always)]
        || {
            for (step, distance) in distances.iter_mut().enumerate() {
                *distance = eliminate::<T>(&a, step) as u64;
            }
        },
    );
    Ok(())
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
