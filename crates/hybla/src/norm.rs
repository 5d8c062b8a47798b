//! Norms of matrices and vectors.

use crate::{Norm, Operand, Result, Runtime, Scalar};

/// A norm of a matrix, or of a vector as one column. It is computed on the device for a
/// [`Matrix`](crate::Matrix) that is there, and else by all cores.
///
/// It is NaN if an entry is, and 0 if there is none. It overflows or underflows only if its true
/// value does.
///
/// ```
/// use hybla::{Norm, ndarray::array};
///
/// let a = array![[1.0, -2.0], [3.0, 4.0]];
/// assert_eq!(hybla::norm(&a, Norm::One)?, 6.0);
/// assert_eq!(hybla::norm(&a, Norm::Infinity)?, 7.0);
/// assert_eq!(hybla::norm(&array![3.0, 4.0], Norm::Frobenius)?, 5.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or a failure of the runtime.
pub fn norm<T: Scalar>(a: &(impl Operand<Elem = T> + ?Sized), kind: Norm) -> Result<T::Real> {
    Runtime::global()?.norm(a, kind)
}

impl Runtime {
    /// [`norm`] on this runtime.
    pub fn norm<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        kind: Norm,
    ) -> Result<T::Real> {
        let a = a.source()?;
        self.unreported::<T, _>("norm", &[("m", a.rows()), ("n", a.cols())], |computation| {
            Ok(T::from_coefficient(computation.norm(kind, a)?.into()).re())
        })
    }
}
