//! Solving a system in one call.

use crate::error::require_shapes;
use crate::{Operand, Result, Runtime, Scalar, adjoint};

/// Solves AX = B for a square A, by LU with partial pivoting. B is a vector or a matrix.
///
/// ```
/// use hybla::ndarray::array;
///
/// assert_eq!(hybla::solve(&array![[0.0, 2.0], [4.0, 0.0]], &array![2.0, 8.0])?, array![2.0, 1.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// As [`lu_factor`](crate::lu_factor) and [`Lu::solve`](crate::Lu::solve).
pub fn solve<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.solve(a, b)
}

/// Least squares by QR, for an A of full rank. For a tall A it gives the X that minimises
/// ‖AX − B‖₂, and for a wide one the shortest X with AX = B.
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
/// [`Error::RankDeficient`](crate::Error::RankDeficient) when R's diagonal holds an exact zero, as
/// in LAPACK's `gels`. Columns that are dependent only up to rounding give a very large X instead;
/// [`Qr::rcond`](crate::Qr::rcond) detects them.
pub fn lstsq<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.lstsq(a, b)
}

impl Runtime {
    /// [`solve`] on this runtime.
    pub fn solve<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let (matrix, sides) = (a.source()?.shape(), b.source()?.shape());
        require_shapes(
            matrix == [sides[0]; 2],
            "solve",
            "A must be n×n, and B have n rows",
            &[("A", &matrix), ("B", &sides)],
        )?;
        self.lu_factor(a)?.solve(b)
    }

    /// [`lstsq`] on this runtime.
    pub fn lstsq<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let ([m, n], sides) = (a.source()?.shape(), b.source()?.shape());
        require_shapes(
            m == sides[0],
            "lstsq",
            "A and B must have as many rows",
            &[("A", &[m, n]), ("B", &sides)],
        )?;
        if m >= n {
            self.qr(a)?.lstsq(b)
        } else {
            self.qr(&adjoint(a))?.shortest_adjoint_solution(b)
        }
    }
}
