//! The singular value decomposition.

use ndarray::Array1;

use super::rounded;
use crate::allocate::zeros_like;
use crate::call::afresh_if_lost;
use crate::finite::if_finite;
use crate::{Operand, OperandMut, Report, Result, Runtime, Scalar};

/// A = UΣVᴴ, with values of the real type `R`, and vectors in arrays or in a
/// [`Matrix`](crate::Matrix) each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Svd<R, M> {
    /// U, whose columns are orthonormal.
    pub u: M,
    /// The min(m, n) singular values, in descending order.
    pub values: Array1<R>,
    /// Vᴴ, whose rows are orthonormal.
    pub vh: M,
    /// What ran where.
    pub report: Report,
}

/// The thin SVD of an m×n matrix: U is m×k and Vᴴ is k×n, for k = min(m, n). They are of A's kind.
///
/// Each singular value is accurate to a small multiple of ε‖A‖.
///
/// ```
/// use hybla::{Svd, ndarray::array};
///
/// let a = array![[3.0f64, 0.0], [4.0, 0.0], [0.0, 2.0]];
/// let Svd { u, values, vh, .. } = hybla::svd(&a)?;
/// assert!((values[0] - 5.0).abs() < 1e-14 && (values[1] - 2.0).abs() < 1e-14);
/// assert!(((u * values).dot(&vh) - a).iter().all(|error| error.abs() < 1e-14));
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::NonFinite`](crate::Error::NonFinite), [`Error::OutOfMemory`](crate::Error::OutOfMemory),
/// or a failure of the runtime.
pub fn svd<T: Scalar, A: Operand<Elem = T> + ?Sized>(a: &A) -> Result<Svd<T::Real, A::Owned>> {
    Runtime::global()?.svd(a)
}

/// As [`svd`], but U is m×m and Vᴴ is n×n.
///
/// ```
/// use hybla::ndarray::array;
///
/// let a = array![[3.0f64, 4.0]];
/// let vh = hybla::svd_full(&a)?.vh;
/// assert!(a.dot(&vh.row(1))[0].abs() < 1e-14); // the last row spans the null space
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn svd_full<T: Scalar, A: Operand<Elem = T> + ?Sized>(a: &A) -> Result<Svd<T::Real, A::Owned>> {
    Runtime::global()?.svd_full(a)
}

/// The singular values of [`svd`] alone, which take much less time. The first is the 2-norm.
///
/// ```
/// use hybla::ndarray::array;
///
/// assert!((hybla::svdvals(&array![[1.0f64, 1.0], [1.0, 1.0]])?[0] - 2.0).abs() < 1e-14);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn svdvals<T: Scalar>(a: &(impl Operand<Elem = T> + ?Sized)) -> Result<Array1<T::Real>> {
    Runtime::global()?.svdvals(a)
}

/// As [`svdvals`], and tells what ran where.
pub fn svdvals_with_report<T: Scalar>(
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<(Array1<T::Real>, Report)> {
    Runtime::global()?.svdvals_with_report(a)
}

impl Runtime {
    /// [`svd`] on this runtime.
    pub fn svd<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        a: &A,
    ) -> Result<Svd<T::Real, A::Owned>> {
        let [m, n] = a.source()?.shape();
        self.decompose(a, [m.min(n); 2])
    }

    /// [`svd_full`] on this runtime.
    pub fn svd_full<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        a: &A,
    ) -> Result<Svd<T::Real, A::Owned>> {
        self.decompose(a, a.source()?.shape())
    }

    /// [`svdvals`] on this runtime.
    pub fn svdvals<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
    ) -> Result<Array1<T::Real>> {
        self.svdvals_with_report(a).map(|(values, _)| values)
    }

    /// [`svdvals_with_report`] on this runtime.
    pub fn svdvals_with_report<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
    ) -> Result<(Array1<T::Real>, Report)> {
        let a = a.source()?;
        self.call::<T, _>("svdvals", &[("m", a.rows()), ("n", a.cols())], |computation| {
            rounded::<T>(&if_finite::<T, _>("A", a, computation.singular_values::<T>(a)?)?)
        })
    }

    /// With so many left and right vectors.
    fn decompose<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        a: &A,
        [left, right]: [usize; 2],
    ) -> Result<Svd<T::Real, A::Owned>> {
        let (given, [m, n]) = (a.source()?, a.source()?.shape());
        let ((u, values, vh), report) = self.call::<T, _>("svd", &[("m", m), ("n", n)], |c| {
            afresh_if_lost(|| {
                let (mut u, mut vh) = (zeros_like(a, [m, left])?, zeros_like(a, [right, n])?);
                let values = c.svd::<T>(given, Some(u.target()?), Some(vh.target()?))?;
                Ok((u, rounded::<T>(&if_finite::<T, _>("A", given, values)?)?, vh))
            })
        })?;
        Ok(Svd { u, values, vh, report })
    }
}
