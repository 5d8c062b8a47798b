//! LAPACK's routines. Each returns its `info`, and checks arguments in the reference's order.
//!
//! # Safety
//!
//! Each routine needs its arrays to be as LAPACK specifies them.

mod cholesky;
mod condition;
mod eigen;
mod eigen_range;
mod explicit_q;
mod indefinite;
mod inverse;
mod least_norm;
mod least_squares;
mod lu;
mod mixed;
mod norm;
mod pivoted_qr;
mod qr;
mod spectrum;
mod svd;
mod workspace;

use hybla::Scalar;
use hybla_dense::MatrixRef;
use hybla_tile::Order;

use crate::call::{Outcome, require};
use crate::matrix;

/// [`matrix::output`] in columns. Every LAPACK wants a leading dimension of at least 1.
#[inline]
unsafe fn output<'a, T: Scalar>(
    start: *mut T,
    shape: [usize; 2],
    leading: i64,
    position: u8,
) -> Outcome<MatrixRef<'a>> {
    require(leading > 0, position)?;
    // SAFETY: the caller's promise.
    unsafe { matrix::output(Order::ColumnMajor, start, shape, leading, position) }
}

/// The same for [`matrix::input`].
#[inline]
unsafe fn input<'a, T: Scalar>(
    start: *const T,
    shape: [usize; 2],
    leading: i64,
    position: u8,
) -> Outcome<MatrixRef<'a>> {
    // SAFETY: the caller's promise, and nothing is written through the block.
    unsafe { output(start.cast_mut(), shape, leading, position) }.map(MatrixRef::read_only)
}

/// LAPACK's `info` for the place of a bad pivot.
#[inline(always)]
fn info(bad_pivot: Option<usize>) -> usize {
    bad_pivot.map_or(0, |index| index + 1)
}

/// Fortran's INTEGER, in either width.
trait Integer: Copy + From<i8> + Into<i64> {
    /// For a value that is no larger than one of the call's sizes.
    fn from_index(index: usize) -> Self;
}

impl Integer for i32 {
    fn from_index(index: usize) -> Self {
        index as Self
    }
}

impl Integer for i64 {
    fn from_index(index: usize) -> Self {
        index as Self
    }
}
