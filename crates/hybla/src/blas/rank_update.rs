//! Symmetric and Hermitian updates, which read and write one triangle of C.

use hybla_dense::MatrixRef;
use hybla_tile::Structure;

use crate::error::require_shapes;

use crate::{Operand, OperandMut, Report, Result, Runtime, Scalar, Triangle};

/// C ← αAAᵀ + βC, on one triangle of C. Pass `&a.t()` for AᵀA.
///
/// ```
/// use hybla::{Triangle, ndarray::array};
///
/// let mut c = array![[0.0, -1.0], [0.0, 0.0]];
/// hybla::syrk(Triangle::Lower, 1.0, &array![[1.0], [2.0]], 0.0, &mut c)?;
/// assert_eq!(c, array![[1.0, -1.0], [2.0, 4.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn syrk<T: Scalar>(
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.syrk(triangle, alpha, a, beta, c)
}

/// C ← αAAᴴ + βC with real α and β, on one triangle of C, whose diagonal comes out real.
///
/// ```
/// use hybla::{Triangle, ndarray::{Array2, array}, num_complex::c64};
///
/// let (a, mut c) = (array![[c64(3.0, 4.0)], [c64(0.0, 1.0)]], Array2::zeros((2, 2)));
/// hybla::herk(Triangle::Lower, 1.0, &a, 0.0, &mut c)?;
/// assert_eq!(c.column(0), array![c64(25.0, 0.0), c64(4.0, 3.0)]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn herk<T: Scalar>(
    triangle: Triangle,
    alpha: T::Real,
    a: &(impl Operand<Elem = T> + ?Sized),
    beta: T::Real,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.herk(triangle, alpha, a, beta, c)
}

/// C ← αABᵀ + αBAᵀ + βC, on one triangle of C.
///
/// ```
/// use hybla::{Triangle, ndarray::{Array2, array}};
///
/// let (a, b, mut c) = (array![[1.0], [2.0]], array![[3.0], [4.0]], Array2::zeros((2, 2)));
/// hybla::syr2k(Triangle::Upper, 1.0, &a, &b, 0.0, &mut c)?;
/// assert_eq!(c, array![[6.0, 10.0], [0.0, 16.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn syr2k<T: Scalar>(
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.syr2k(triangle, alpha, a, b, beta, c)
}

/// C ← αABᴴ + ᾱBAᴴ + βC with real β, on one triangle of C, whose diagonal comes out real.
///
/// ```
/// use hybla::{Triangle, ndarray::array, num_complex::c64};
///
/// let (a, b, mut c) = (array![[c64(1.0, 2.0)]], array![[c64(3.0, 4.0)]], array![[c64(1.0, 0.0)]]);
/// hybla::her2k(Triangle::Lower, c64(1.0, 0.0), &a, &b, 1.0, &mut c)?;
/// assert_eq!(c, array![[c64(23.0, 0.0)]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn her2k<T: Scalar>(
    triangle: Triangle,
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl Operand<Elem = T> + ?Sized),
    beta: T::Real,
    c: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.her2k(triangle, alpha, a, b, beta, c)
}

impl Runtime {
    /// [`syrk`] on this runtime.
    pub fn syrk<T: Scalar>(
        &self,
        triangle: Triangle,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        beta: T,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.rank_update(
            "syrk",
            Structure::Symmetric(triangle),
            [alpha, beta],
            &[c.target()?, a.source()?],
        )
    }

    /// [`herk`] on this runtime.
    pub fn herk<T: Scalar>(
        &self,
        triangle: Triangle,
        alpha: T::Real,
        a: &(impl Operand<Elem = T> + ?Sized),
        beta: T::Real,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.rank_update(
            "herk",
            Structure::Hermitian(triangle),
            [alpha, beta].map(T::from_real),
            &[c.target()?, a.source()?],
        )
    }

    /// [`syr2k`] on this runtime.
    pub fn syr2k<T: Scalar>(
        &self,
        triangle: Triangle,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &(impl Operand<Elem = T> + ?Sized),
        beta: T,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.rank_update(
            "syr2k",
            Structure::Symmetric(triangle),
            [alpha, beta],
            &[c.target()?, a.source()?, b.source()?],
        )
    }

    /// [`her2k`] on this runtime.
    pub fn her2k<T: Scalar>(
        &self,
        triangle: Triangle,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &(impl Operand<Elem = T> + ?Sized),
        beta: T::Real,
        c: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        let operands = [c.target()?, a.source()?, b.source()?];
        self.rank_update(
            "her2k",
            Structure::Hermitian(triangle),
            [alpha, T::from_real(beta)],
            &operands,
        )
    }

    /// `operands` are C, A and perhaps B.
    fn rank_update<T: Scalar>(
        &self,
        routine: &'static str,
        structure: Structure,
        [alpha, beta]: [T; 2],
        operands: &[MatrixRef],
    ) -> Result<Report> {
        let (c, a, b) = (operands[0], operands[1], operands.get(2));
        let ([n, k], count) = (a.shape(), operands.len());
        let shapes = [("C", &c.shape()[..]), ("A", &[n, k]), ("B", &b.unwrap_or(&a).shape())];
        let requirement = if b.is_some() {
            "C must be n×n, and A and B n×k"
        } else {
            "C must be n×n and A n×k"
        };
        require_shapes(
            c.shape() == [n, n] && shapes[2].1 == [n, k],
            routine,
            requirement,
            &shapes[..count],
        )?;

        self.reported::<T>(routine, &[("n", n), ("k", k)], |computation| {
            computation.rank_update(alpha, a, b.copied(), beta, c.with(structure))
        })
    }
}
