//! General and symmetric products.

use hybla_dense::MatrixRef;
use hybla_tile::Structure;

use crate::allocate::zeros_like;
use crate::error::require_shapes;
use crate::{Operand, OperandMut, Report, Result, Runtime, Scalar, Side, Triangle};

/// C ← αAB + βC.
///
/// C is not read when β is zero, and A and B are not read when α is zero, so NaN there is harmless.
///
/// ```
/// use hybla::ndarray::array;
///
/// let (a, b) = (array![[1.0, 2.0]], array![[3.0], [4.0]]);
/// let mut c = array![[100.0]];
/// let report = hybla::gemm(2.0, &a, &b, 1.0, &mut c)?;
/// assert_eq!(c, array![[122.0]]);
/// assert_eq!(report.flops(), 4.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::ShapeMismatch`](crate::Error::ShapeMismatch), or a failure of the runtime. The same
/// goes for every level-3 routine.
pub fn gemm<T: Scalar>(
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.gemm(alpha, a, b, beta, c)
}

/// AB as a new matrix of B's kind: a vector for a vector, a [`Matrix`](crate::Matrix) for one.
///
/// A product of a matrix with its own transpose or adjoint takes half the flops, as [`syrk`](crate::syrk)
/// does, and is exactly symmetric or Hermitian.
///
/// ```
/// use hybla::ndarray::array;
///
/// assert_eq!(hybla::matmul(&array![[1.0, 2.0], [3.0, 4.0]], &array![1.0, 1.0])?, array![3.0, 7.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn matmul<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.matmul(a, b)
}

/// C ← αAB + βC or C ← αBA + βC, for a symmetric A of which only `triangle` is read.
///
/// ```
/// use hybla::{Side, Triangle, ndarray::array};
///
/// let (a, mut c) = (array![[1.0, f64::NAN], [2.0, 3.0]], array![0.0, 0.0]);
/// hybla::symm(Side::Left, Triangle::Lower, 1.0, &a, &array![1.0, 1.0], 0.0, &mut c)?;
/// assert_eq!(c, array![3.0, 5.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn symm<T: Scalar>(
    side: Side,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.symm(side, triangle, alpha, a, b, beta, c)
}

/// As [`symm`], for a Hermitian A. The imaginary parts of its diagonal are taken to be zero.
///
/// ```
/// use hybla::{Side, Triangle, ndarray::array, num_complex::c64};
///
/// let (zero, one, i) = (c64(0.0, 0.0), c64(1.0, 0.0), c64(0.0, 1.0));
/// let (a, mut c) = (array![[one, zero], [i, one]], array![zero, zero]);
/// hybla::hemm(Side::Left, Triangle::Lower, one, &a, &array![one, one], zero, &mut c)?;
/// assert_eq!(c, array![one - i, one + i]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn hemm<T: Scalar>(
    side: Side,
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.hemm(side, triangle, alpha, a, b, beta, c)
}

impl Runtime {
    /// [`gemm`] on this runtime.
    pub fn gemm<T: Scalar>(
        &self,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &(impl Operand<Elem = T> + ?Sized),
        beta: T,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.product("gemm", Side::Left, alpha, [a.source()?, b.source()?, c.target()?], beta)
    }

    /// [`matmul`] on this runtime.
    pub fn matmul<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let (left, right) = (a.source()?, b.source()?);
        let ([m, k], [rows, n]) = (left.shape(), right.shape());
        require_shapes(
            k == rows,
            "matmul",
            "A must be m×k and B k×n",
            &[("A", &[m, k]), ("B", &[rows, n])],
        )?;
        let mut c = zeros_like(b, [m, n])?;
        self.unreported::<T, _>("matmul", &[("m", m), ("n", n), ("k", k)], |computation| {
            Ok(computation.matmul::<T>(left, right, c.target()?)?)
        })?;
        Ok(c)
    }

    /// [`matmul`] into a given C, for the Python package.
    #[doc(hidden)]
    pub fn matmul_into<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &(impl Operand<Elem = T> + ?Sized),
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        let (a, b, c) = (a.source()?, b.source()?, c.target()?);
        let [m, n, k] = [c.rows(), c.cols(), a.cols()];
        require_shapes(
            (a.rows(), b.shape()) == (m, [k, n]),
            "matmul",
            "A must be m×k, B k×n and C m×n",
            &[("A", &a.shape()), ("B", &b.shape()), ("C", &[m, n])],
        )?;
        self.reported::<T>("matmul", &[("m", m), ("n", n), ("k", k)], |computation| {
            computation.matmul::<T>(a, b, c)
        })
    }

    /// [`symm`] on this runtime.
    #[allow(clippy::too_many_arguments, reason = "these are the BLAS's")]
    pub fn symm<T: Scalar>(
        &self,
        side: Side,
        triangle: Triangle,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &(impl Operand<Elem = T> + ?Sized),
        beta: T,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        let a = a.source()?.with(Structure::Symmetric(triangle));
        self.product("symm", side, alpha, [a, b.source()?, c.target()?], beta)
    }

    /// [`hemm`] on this runtime.
    #[allow(clippy::too_many_arguments, reason = "these are the BLAS's")]
    pub fn hemm<T: Scalar>(
        &self,
        side: Side,
        triangle: Triangle,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &(impl Operand<Elem = T> + ?Sized),
        beta: T,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        let a = a.source()?.with(Structure::Hermitian(triangle));
        self.product("hemm", side, alpha, [a, b.source()?, c.target()?], beta)
    }

    fn product<T: Scalar>(
        &self,
        routine: &'static str,
        side: Side,
        alpha: T,
        operands: [MatrixRef; 3],
        beta: T,
    ) -> Result<Report> {
        let [a, b, c] = operands.map(|operand| side.as_left(operand));
        let (m, n, k, is_general) =
            (c.rows(), c.cols(), a.cols(), a.structure() == Structure::General);
        let fits = (a.rows(), b.rows(), b.cols()) == (m, k, n) && (is_general || m == k);
        let requirement = if is_general {
            "A must be m×k, B k×n and C m×n"
        } else {
            "A must be square and fit its side of B, and C be as large as B"
        };
        let shapes = operands.map(|operand| operand.shape());
        require_shapes(
            fits,
            routine,
            requirement,
            &[("A", &shapes[0]), ("B", &shapes[1]), ("C", &shapes[2])],
        )?;

        let sizes = [("m", shapes[2][0]), ("n", shapes[2][1]), ("k", k)];
        self.reported::<T>(routine, &sizes, |computation| computation.product(alpha, a, b, beta, c))
    }
}
