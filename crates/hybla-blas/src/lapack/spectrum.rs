//! How eigenvalues and singular values reach the caller, and what stands for them if A is not finite.

use hybla::Scalar;
use hybla_dense::{Computation, MatrixRef};
use hybla_tile::Coefficient;

use crate::call::Outcome;

/// The `info` for a matrix with NaN or infinity, on which the reference fails to converge.
const NOT_FINITE: usize = 1;

/// # Safety
///
/// `out` must have room for them all.
#[inline]
pub(super) unsafe fn store<T: Scalar>(values: impl IntoIterator<Item = f64>, out: *mut T::Real) {
    for (index, value) in values.into_iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { out.add(index).write(T::from_coefficient(value.into()).re()) };
    }
}

/// Fills the results with NaN, for callers that ignore `info`.
///
/// # Safety
///
/// `values` must have room for `count` of them.
#[cold]
pub(super) unsafe fn not_finite<T: Scalar>(
    computation: &mut Computation,
    (values, count): (*mut T::Real, usize),
    matrices: &[Option<MatrixRef>],
) -> Outcome<usize> {
    // SAFETY: the caller's promise.
    unsafe { store::<T>(std::iter::repeat_n(f64::NAN, count), values) };
    for &matrix in matrices.iter().flatten() {
        computation.axpby(Coefficient::ZERO, matrix, f64::NAN.into(), matrix)?;
    }
    Ok(NOT_FINITE)
}
