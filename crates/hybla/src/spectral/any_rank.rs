//! Least squares and the pseudo-inverse, for matrices of any rank.

use hybla_dense::drivers::epsilon;
use hybla_dense::{Computation, MatrixRef};

use crate::allocate::zeros_like;
use crate::call::afresh_if_lost;
use crate::error::require_shapes;
use crate::factor::fit;
use crate::finite::if_finite;
use crate::{Error, Operand, OperandMut, Report, Result, Runtime, Scalar};

/// The result of [`lstsq_with_rank`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lstsq<M> {
    /// The solution, of B's kind.
    pub x: M,
    /// The rank of A.
    pub rank: usize,
    /// What ran where.
    pub report: Report,
}

/// The shortest X among those that minimise ‖AX − B‖₂, for an A of any shape and rank.
///
/// A matrix that passes [`Qr::require_full_rank`](crate::Qr::require_full_rank), or whose transpose
/// does, needs only its QR. Any other also takes an SVD. Its rank is judged with every column scaled
/// to length 1, so an independent column counts however short it is.
///
/// ```
/// use hybla::ndarray::array;
///
/// let mean = hybla::lstsq(&array![[1.0f64], [1.0], [1.0], [1.0]], &array![1.0, 2.0, 3.0, 6.0])?;
/// assert!((mean[0] - 3.0).abs() < 1e-15);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::NonFinite`] for A, [`Error::ShapeMismatch`], [`Error::OutOfMemory`], or a failure of the
/// runtime. NaN and infinity in a column of B spread to that column of X.
pub fn lstsq<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.lstsq(a, b)
}

/// As [`lstsq`], and tells the rank.
///
/// An `rcond` replaces that rule by the one of LAPACK's `gelsd`: A is not scaled, and singular
/// values of up to `rcond` times the largest count as zero.
///
/// ```
/// use hybla::ndarray::array;
///
/// let (a, b) = (array![[1.0f64, 2.0, 0.0], [1.0, 2.0, 0.0], [0.0, 0.0, 1e-30]], array![5.0, 5.0, 1.0]);
/// let fit = hybla::lstsq_with_rank(&a, &b, None)?;
/// assert_eq!(fit.rank, 2);
/// assert!((fit.x / array![1.0, 2.0, 1e30]).iter().all(|ratio| (ratio - 1.0).abs() < 1e-14));
/// assert_eq!(hybla::lstsq_with_rank(&a, &b, 1e-12)?.rank, 1);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// As [`lstsq`]. An `rcond` that is negative or NaN is [`Error::InvalidSetting`].
pub fn lstsq_with_rank<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
    rcond: impl Into<Option<f64>>,
) -> Result<Lstsq<B::Owned>> {
    Runtime::global()?.lstsq_with_rank(a, b, rcond)
}

/// The pseudo-inverse A⁺, which is n×m and of A's kind. To apply it, [`lstsq`] is faster.
///
/// Singular values of up to `rcond` times the largest count as zero. `None` stands for max(m, n) ε.
///
/// ```
/// use hybla::ndarray::array;
///
/// let x = hybla::pinv(&array![[1.0f64, 1.0], [1.0, 1.0]], None)?;
/// assert!(x.iter().all(|entry| (entry - 0.25).abs() < 1e-15));
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// As [`svd`](crate::svd). An `rcond` that is negative or NaN is [`Error::InvalidSetting`].
pub fn pinv<T: Scalar, A: Operand<Elem = T> + ?Sized>(
    a: &A,
    rcond: impl Into<Option<f64>>,
) -> Result<A::Owned> {
    Runtime::global()?.pinv(a, rcond)
}

impl Runtime {
    /// [`lstsq`] on this runtime.
    pub fn lstsq<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let a = a.source()?;
        self.unreported::<T, _>("lstsq", &sizes_of(a, b.source()?)?, |computation| {
            shortest(computation, a, b, None).map(|(x, _)| x)
        })
    }

    /// [`lstsq_with_rank`] on this runtime.
    pub fn lstsq_with_rank<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
        rcond: impl Into<Option<f64>>,
    ) -> Result<Lstsq<B::Owned>> {
        let (a, rcond) = (a.source()?, checked(rcond.into())?);
        let sizes = sizes_of(a, b.source()?)?;
        let ((x, rank), report) =
            self.call::<T, _>("lstsq", &sizes, |c| shortest(c, a, b, rcond))?;
        Ok(Lstsq { x, rank, report })
    }

    /// [`pinv`] on this runtime.
    pub fn pinv<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        a: &A,
        rcond: impl Into<Option<f64>>,
    ) -> Result<A::Owned> {
        let (given, [m, n]) = (a.source()?, a.source()?.shape());
        let rcond = checked(rcond.into())?.unwrap_or(m.max(n) as f64 * epsilon(T::ELEMENT));
        self.unreported::<T, _>("pinv", &[("m", m), ("n", n)], |computation| {
            afresh_if_lost(|| {
                let mut x = zeros_like(a, [n, m])?;
                let cutoff = |largest| rcond * largest;
                let rank = computation.pseudo_inverse::<T>(given, cutoff, x.target()?)?;
                if_finite::<T, _>("A", given, rank).map(|_| x)
            })
        })
    }
}

fn sizes_of(a: MatrixRef, b: MatrixRef) -> Result<[(&'static str, usize); 3]> {
    require_shapes(
        a.rows() == b.rows(),
        "lstsq",
        "A and B must have as many rows",
        &[("A", &a.shape()), ("B", &b.shape())],
    )?;
    Ok([("m", a.rows()), ("n", a.cols()), ("nrhs", b.cols())])
}

fn checked(rcond: Option<f64>) -> Result<Option<f64>> {
    match rcond {
        Some(value) if value.is_nan() || value < 0.0 => Err(Error::InvalidSetting {
            name: "rcond",
            value: value.to_string(),
            expected: "0 or more",
        }),
        _ => Ok(rcond),
    }
}

fn shortest<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    computation: &mut Computation,
    a: MatrixRef,
    b: &B,
    rcond: Option<f64>,
) -> Result<(B::Owned, usize)> {
    fit(computation, a.shape(), b, |computation, work| {
        let rank = computation.least_squares_of_any_rank::<T>([a, b.source()?, work], rcond)?;
        if_finite::<T, _>("A", a, rank)
    })
}
