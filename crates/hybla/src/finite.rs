//! The error of routines that have no answer for NaN and infinity.

use hybla_dense::{Computation, MatrixRef};
use hybla_tile::{Coefficient, Order, Triangle};

use crate::{Error, Norm, Result, Scalar};

/// For a routine whose `None` means that this general or Hermitian operand is not finite.
pub(crate) fn if_finite<T: Scalar, R>(
    operand: &'static str,
    a: MatrixRef,
    result: Option<R>,
) -> Result<R> {
    result.ok_or_else(|| search::<T>(operand, a).expect_err("the routine found such an entry"))
}

/// For a general or Hermitian operand.
pub(crate) fn require_finite<T: Scalar>(
    computation: &mut Computation,
    operand: &'static str,
    a: MatrixRef,
) -> Result<()> {
    // The modulus of a finite complex entry may overflow, so the search has the last word.
    if computation.norm(Norm::Largest, a)?.is_finite() { Ok(()) } else { search::<T>(operand, a) }
}

/// Fails at the first such entry among those that count.
#[cold]
fn search<T: Scalar>(operand: &'static str, a: MatrixRef) -> Result<()> {
    a.resident.map_or(Ok(()), |resident| resident.fetch(a.block))?;
    let (entries, [m, n], triangle) = (a.view::<T>(), a.shape(), a.structure().triangle());
    let by_rows = a.order() == Order::RowMajor;
    for (line, step) in ndarray::indices(if by_rows { (m, n) } else { (n, m) }) {
        let (row, col) = if by_rows { (line, step) } else { (step, line) };
        let entry: Coefficient = match triangle {
            Some(Triangle::Lower) if row < col => continue,
            Some(Triangle::Upper) if row > col => continue,
            Some(_) if row == col => entries[[row, col]].to_coefficient().re.into(),
            _ => entries[[row, col]].to_coefficient(),
        };
        if !entry.is_finite() {
            return Err(Error::NonFinite { operand, row, col });
        }
    }
    Ok(())
}
