//! Products and solves with a triangular matrix.

use hybla_dense::MatrixRef;
use hybla_tile::Structure;

use crate::error::require_shapes;

use crate::{Diagonal, Operand, OperandMut, Report, Result, Runtime, Scalar, Side, Triangle};

/// B ← αAB or B ← αBA for a triangular A.
///
/// `triangle` is that of A as it is passed: the view `l.t()` of a lower triangle is upper.
///
/// ```
/// use hybla::{Diagonal, Side, Triangle, ndarray::array};
///
/// let (l, mut b) = (array![[2.0, 0.0], [1.0, 4.0]], array![1.0, 1.0]);
/// hybla::trmm(Side::Left, Triangle::Upper, Diagonal::NonUnit, 1.0, &l.t(), &mut b)?;
/// assert_eq!(b, array![3.0, 4.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn trmm<T: Scalar>(
    side: Side,
    triangle: Triangle,
    diagonal: Diagonal,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.trmm(side, triangle, diagonal, alpha, a, b)
}

/// B ← αA⁻¹B or B ← αBA⁻¹ for a triangular A, which is described as for [`trmm`].
///
/// As in the BLAS, a zero on the diagonal is no error, and gives infinities or NaN.
///
/// ```
/// use hybla::{Diagonal, Side, Triangle, ndarray::array};
///
/// let (l, mut b) = (array![[2.0, 0.0], [1.0, 4.0]], array![2.0, 9.0]);
/// hybla::trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, 1.0, &l, &mut b)?;
/// assert_eq!(b, array![1.0, 2.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn trsm<T: Scalar>(
    side: Side,
    triangle: Triangle,
    diagonal: Diagonal,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.trsm(side, triangle, diagonal, alpha, a, b)
}

impl Runtime {
    /// [`trmm`] on this runtime.
    pub fn trmm<T: Scalar>(
        &self,
        side: Side,
        triangle: Triangle,
        diagonal: Diagonal,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.triangular(
            false,
            side,
            Structure::Triangular(triangle, diagonal),
            alpha,
            [a.source()?, b.target()?],
        )
    }

    /// [`trsm`] on this runtime.
    pub fn trsm<T: Scalar>(
        &self,
        side: Side,
        triangle: Triangle,
        diagonal: Diagonal,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.triangular(
            true,
            side,
            Structure::Triangular(triangle, diagonal),
            alpha,
            [a.source()?, b.target()?],
        )
    }

    fn triangular<T: Scalar>(
        &self,
        inverted: bool,
        side: Side,
        structure: Structure,
        alpha: T,
        operands: [MatrixRef; 2],
    ) -> Result<Report> {
        let routine = if inverted { "trsm" } else { "trmm" };
        let operands = [operands[0].with(structure), operands[1]];
        let [a, b] = operands.map(|operand| side.as_left(operand));
        let [a_shape, [m, n]] = operands.map(|operand| operand.shape());
        require_shapes(
            a_shape == [b.rows(); 2],
            routine,
            "A must be square and fit its side of B",
            &[("A", &a_shape), ("B", &[m, n])],
        )?;

        self.reported::<T>(routine, &[("m", m), ("n", n)], |c| c.triangular(alpha, a, inverted, b))
    }
}
