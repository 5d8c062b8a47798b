//! Unblocked Cholesky.

use super::columns::{at, keep_loop_simple};
use crate::scalar::with_scalar;
use crate::{Block, Scalar, Triangle};

/// A = LLᴴ or A = UᴴU. It stops at a pivot that is not positive, and leaves that on the diagonal.
#[inline(always)]
pub fn cholesky<T: Scalar>(a: Block, triangle: Triangle) {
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
}

/// Whether Cholesky can take the root of this pivot.
#[inline(always)]
pub fn is_positive<T: Scalar>(pivot: T) -> bool {
    pivot.re() > num_traits::zero()
}

/// How many of a factor's columns come before its first bad pivot.
pub fn positive_pivots(l: &Block) -> usize {
    fn count<T: Scalar>(l: &Block) -> usize {
        let entries = l.entries::<T>();
        (0..l.cols()).take_while(|&col| is_positive(entries.get(col, col))).count()
    }
    with_scalar!(l.element(), count(l))
}
