//! LAPACK's routines. Each returns its `info`, and checks arguments in the reference's order.
//!
//! # Safety
//!
//! Each routine needs its arrays to be as LAPACK specifies them.

mod cholesky;
mod least_squares;
mod lu;
mod qr;
mod scaling;
mod workspace;

use hybla::internal::Order;

pub(crate) use self::cholesky::{posv, potrf, potrs};
pub(crate) use self::least_squares::gels;
pub(crate) use self::lu::{gesv, getrf, getrs};
pub(crate) use self::qr::{geqrf, multiply_by_q};

const COLUMNS: Order = Order::ColumnMajor;

/// Fortran's INTEGER, in either width.
pub(crate) trait Integer: Copy + Into<i64> {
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
