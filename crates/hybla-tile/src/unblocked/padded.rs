//! Keeps NaN and infinity where they belong in a product with a triangle that was padded to a square.
//!
//! A padding zero times either is NaN, so one such entry of B spoils its whole column.

use super::columns::{at, value};
use crate::{Block, Scalar, Triangle};

/// Computes again, from the triangle alone, each column of `product` = αAB that may be spoilt.
#[inline(always)]
pub fn mend_padded_product<T: Scalar>(alpha: T, a: &Block, b: &Block, product: &Block) {
    let (order, is_lower) = (a.rows(), a.structure().triangle() == Some(Triangle::Lower));
    assert!((b.rows(), product.rows(), product.cols()) == (order, order, b.cols()));
    assert!(order > 0 && product.element() == T::ELEMENT && product.is_writable());
    // This row takes in every entry of B's column, so it is finite only if they all are.
    let full_row = if is_lower { order - 1 } else { 0 };
    for col in 0..product.cols() {
        // SAFETY: the entry is in the block.
        if !unsafe { at::<T>(product, full_row, col).read() }.is_finite() {
            multiply_column(alpha, *a, *b, *product, col);
        }
    }
}

#[cold]
fn multiply_column<T: Scalar>(alpha: T, a: Block, b: Block, product: Block, col: usize) {
    assert!(a.element() == T::ELEMENT && b.element() == T::ELEMENT && a.cols() == a.rows());
    let rows_of_a = a.t();
    for row in 0..a.rows() {
        // SAFETY: the shapes agree, and only stored entries of A are read.
        unsafe {
            let first = match a.structure().has_unit_diagonal() {
                true => value(&b, row, col),
                false => T::zero(),
            };
            let term = |step| value::<T>(&a, row, step) * value(&b, step, col);
            let sum = rows_of_a.stored_rows(row).fold(first, |sum, step| sum + term(step));
            at::<T>(&product, row, col).write(if alpha.is_one() { sum } else { alpha * sum });
        }
    }
}
