//! Inverses, determinants and triangular systems in one call.

use hybla_dense::MatrixRef;
use hybla_dense::allocate::short_zeros;
use hybla_tile::Structure;

use super::lu::{determinant_of, pivots_of};
use crate::allocate::{collected, zeros_like};
use crate::call::afresh_if_lost;
use crate::error::require_shapes;
use crate::{Diagonal, Error, Operand, OperandMut, Result, Runtime, Scalar, Triangle};

/// A⁻¹ for a square A, by LU with partial pivoting. To apply it, [`solve`](crate::solve) is faster
/// and more accurate.
///
/// ```
/// use hybla::ndarray::array;
///
/// assert_eq!(hybla::inverse(&array![[0.0, 4.0], [2.0, 2.0]])?, array![[-0.25, 0.5], [0.25, 0.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Singular`], [`Error::ShapeMismatch`], [`Error::OutOfMemory`], or a failure of the runtime.
pub fn inverse<T: Scalar, A: Operand<Elem = T> + ?Sized>(a: &A) -> Result<A::Owned> {
    Runtime::global()?.inverse(a)
}

/// Solves AX = B for a triangular A, which is described as for [`trmm`](crate::trmm). B is a
/// vector or a matrix.
///
/// ```
/// use hybla::{Diagonal, Triangle, ndarray::array};
///
/// let (l, b) = (array![[2.0, 0.0], [1.0, 4.0]], array![2.0, 9.0]);
/// assert_eq!(hybla::solve_triangular(Triangle::Lower, Diagonal::NonUnit, &l, &b)?, array![1.0, 2.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// As [`inverse`]. A is singular if it has a zero on its diagonal.
pub fn solve_triangular<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    triangle: Triangle,
    diagonal: Diagonal,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.solve_triangular(triangle, diagonal, a, b)
}

/// The determinant of a square A, by LU. It overflows or underflows only if its true value does.
///
/// ```
/// use hybla::ndarray::array;
///
/// assert_eq!(hybla::det(&array![[0.0, 4.0], [2.0, 2.0]])?, -8.0);
/// assert_eq!(hybla::det(&array![[1.0, 2.0], [2.0, 4.0]])?, 0.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::ShapeMismatch`], [`Error::OutOfMemory`], or a failure of the runtime.
pub fn det<T: Scalar>(a: &(impl Operand<Elem = T> + ?Sized)) -> Result<T> {
    Runtime::global()?.det(a)
}

/// The sign of [`det`], which has modulus 1, and the logarithm of its modulus. For a singular
/// matrix they are 0 and −∞.
///
/// ```
/// use hybla::ndarray::array;
///
/// let (sign, log) = hybla::slogdet(&array![[-1e200f64, 0.0], [0.0, 1e200]])?;
/// assert!(sign == -1.0 && (log - 400.0 * 10f64.ln()).abs() < 1e-12);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn slogdet<T: Scalar>(a: &(impl Operand<Elem = T> + ?Sized)) -> Result<(T, T::Real)> {
    Runtime::global()?.slogdet(a)
}

impl Runtime {
    /// [`inverse`] on this runtime.
    pub fn inverse<T: Scalar, A: Operand<Elem = T> + ?Sized>(&self, a: &A) -> Result<A::Owned> {
        let given = square("inverse", a.source()?)?;
        let n = given.rows();
        self.unreported::<T, _>("inverse", &[("n", n)], |computation| {
            afresh_if_lost(|| {
                let (mut x, mut distances) = (zeros_like(a, [n, n])?, short_zeros(n)?);
                match computation.invert_matrix::<T>([given, x.target()?], &mut distances)? {
                    Some(index) => Err(Error::Singular { index, pivots: pivots_of(&distances)? }),
                    None => Ok(x),
                }
            })
        })
    }

    /// [`solve_triangular`] on this runtime.
    pub fn solve_triangular<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let (a, given) = (a.source()?.with(Structure::Triangular(triangle, diagonal)), b.source()?);
        let [n, sides] = given.shape();
        require_shapes(
            a.shape() == [n, n],
            "solve_triangular",
            "A must be n×n, and B have n rows",
            &[("A", &a.shape()), ("B", &[n, sides])],
        )?;
        self.unreported::<T, _>("solve_triangular", &[("n", n), ("nrhs", sides)], |computation| {
            afresh_if_lost(|| {
                let mut x = zeros_like(b, [n, sides])?;
                computation.copy(given, x.target()?)?;
                match computation.solve_triangular::<T>(a, x.target()?)? {
                    Some(index) => Err(Error::Singular { index, pivots: collected(0..n)? }),
                    None => Ok(x),
                }
            })
        })
    }

    /// [`det`] on this runtime.
    pub fn det<T: Scalar>(&self, a: &(impl Operand<Elem = T> + ?Sized)) -> Result<T> {
        Ok(determinant_of::<T>(self, square("det", a.source()?)?)?.value())
    }

    /// [`slogdet`] on this runtime.
    pub fn slogdet<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
    ) -> Result<(T, T::Real)> {
        Ok(determinant_of::<T>(self, square("slogdet", a.source()?)?)?.sign_and_log())
    }
}

pub(crate) fn square<'m>(routine: &'static str, a: MatrixRef<'m>) -> Result<MatrixRef<'m>> {
    let [m, n] = a.shape();
    require_shapes(m == n, routine, "A must be square", &[("A", &[m, n])]).map(|()| a)
}
