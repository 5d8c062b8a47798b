//! Tiny products that do not fit the registers. A matrix that stores one triangle is written out in full.

use std::slice;

use hybla_tile::unblocked::{self, Copied};
use hybla_tile::{Block, Scalar, Structure, Triangle};

use super::Product;
use crate::tuning::SMALLEST_HALVED_TRIANGLE;
use crate::{Computation, Result};

#[inline(always)]
pub(crate) fn has_contiguous_lines(a: &Block) -> bool {
    a.row_stride() == 1 || a.col_stride() == 1
}

/// c ← αAb + βc as dot products, if A's rows and the vectors are contiguous. No operand may be empty.
#[inline(never)]
pub(super) fn try_by_rows<T: Scalar>(alpha: T, a: &Block, b: &Block, beta: T, c: &Block) -> bool {
    if [a.col_stride(), b.row_stride(), c.row_stride()] != [1; 3] || b.is_conjugated() {
        return false;
    }
    assert!(c.is_writable() && [a, b, c].iter().all(|block| block.element() == T::ELEMENT));
    let line = |start: *mut u8, offset: isize| {
        // SAFETY: b and each row of A are contiguous, and nothing writes them meanwhile.
        unsafe { slice::from_raw_parts(start.cast::<T>().offset(offset), a.cols()) }
    };
    // SAFETY: c is contiguous, and shares no entry with the others.
    let results = unsafe { slice::from_raw_parts_mut(c.start().cast::<T>(), c.rows()) };
    unblocked::vectorized(
        #[inline(always)]
        || {
            for (row, result) in (0..).zip(results) {
                let (row, b) = (line(a.start(), row * a.row_stride()), line(b.start(), 0));
                let sum = unblocked::dot::<T, false>(row, a.is_conjugated(), b);
                let sum = if alpha.is_one() { sum } else { alpha * sum };
                *result = match beta {
                    _ if beta.is_zero() => sum,
                    _ if beta.is_one() => sum + *result,
                    _ => sum + beta * *result,
                };
            }
        },
    );
    true
}

/// C ← αAB + βC. A must be square, C have contiguous lines, and no operand be empty.
pub(super) fn structured_product<T: Scalar>(
    computation: &mut Computation,
    alpha: T,
    a: &Block,
    b: &Block,
    beta: T,
    c: &Block,
) -> Result {
    // The kernels want A in the order of C.
    let (mut entries, by_columns) = (Copied::<T>::new(), c.row_stride() == 1);
    unblocked::write_out(&if by_columns { *a } else { a.t() }, &mut entries);
    let full = Block::of_columns(&entries, [a.rows(); 2]);
    let full = if by_columns { full } else { full.t() };
    if unblocked::try_in_registers(alpha, &full, b, beta, c) {
        return Ok(());
    }
    let (order, alpha, beta) = (a.rows(), alpha.to_coefficient(), beta.to_coefficient());
    let mut multiply = |a: Block, b: Block, c: Block| {
        computation.run_blocked(&Product::new(alpha, a.into(), b.into(), beta, c.into()))
    };
    let (Structure::Triangular(triangle, _), SMALLEST_HALVED_TRIANGLE..) = (a.structure(), order)
    else {
        return multiply(full, *b, *c);
    };
    // One half of the rows leaves out the quarter that is zero.
    let half = (order / 2).next_multiple_of(8);
    let (short, long) =
        if triangle == Triangle::Lower { (0..half, half..order) } else { (half..order, 0..half) };
    for (rows, steps) in [(short.clone(), short), (long, 0..order)] {
        multiply(full.part(rows.clone(), steps.clone()), b.part(steps, ..), c.part(rows, ..))?;
    }
    Ok(())
}

/// B ← αAB for a triangular A, and a B as the C above.
#[inline(always)]
pub(crate) fn triangular_product<T: Scalar>(
    computation: &mut Computation,
    alpha: T,
    a: &Block,
    b: &Block,
) -> Result {
    let (mut entries, by_columns) = (Copied::<T>::new(), b.row_stride() == 1);
    let lines = if by_columns { *b } else { b.t() };
    unblocked::copy_columns(&lines, &mut entries);
    let old = Block::of_columns(&entries, [lines.rows(), lines.cols()]);
    let old = if by_columns { old } else { old.t() };
    structured_product(computation, alpha, a, &old, T::zero(), b)?;
    unblocked::mend_padded_product(alpha, a, &old, b);
    Ok(())
}
