//! Unblocked Cholesky.

use hybla::internal::{Block, Job};
use hybla::{Scalar, Triangle};

use super::columns::{at, keep_loop_simple};
use super::is_allowed;
use crate::call::Outcome;

const LARGEST_UNBLOCKED: usize = 8;

/// As [`Job::cholesky`], by whichever means suits its size.
#[inline(always)]
pub(crate) fn cholesky<T: Scalar>(job: &mut Job, a: Block, triangle: Triangle) -> Outcome {
    if a.rows() > LARGEST_UNBLOCKED || !(a.is_empty() || is_allowed(job)) {
        return Ok(job.cholesky(a, triangle)?);
    }
    // UᴴU = A, transposed, is the lower factorization of the transposed view.
    let (lower, order) = (if triangle == Triangle::Lower { a } else { a.t() }, a.rows());
    assert!(a.element() == T::ELEMENT && a.cols() == order);
    // SAFETY: every entry named is in the lower triangle.
    unsafe {
        let entry = |row, col| at::<T>(&lower, row, col);
        let reduced = |row, col| {
            (0..col).fold(*entry(row, col), |sum, step| {
                keep_loop_simple();
                sum - *entry(row, step) * (*entry(col, step)).conj()
            })
        };
        for col in 0..order {
            let pivot = reduced(col, col).to_coefficient().re;
            if pivot <= 0.0 || pivot.is_nan() {
                *entry(col, col) = T::from_coefficient(pivot.into());
                break;
            }
            *entry(col, col) = T::from_coefficient(pivot.sqrt().into());
            let weight = T::from_coefficient(pivot.sqrt().recip().into()).re();
            (col + 1..order)
                .for_each(|row| *entry(row, col) = reduced(row, col).times_real(weight));
        }
    }
    Ok(())
}
