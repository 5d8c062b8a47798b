//! Solving a system in one call.

use hybla_dense::allocate::short_zeros;
use hybla_dense::{Computation, MatrixRef};

use super::lu::pivots_of;
use crate::allocate::zeros_like;
use crate::call::afresh_if_lost;
use crate::error::require_shapes;
use crate::{Error, Operand, OperandMut, Report, Result, Runtime, Scalar};

/// Solves AX = B for a square A, by LU with partial pivoting. B is a vector or a matrix.
///
/// A large system in double precision is factored in single precision and refined, where that is
/// faster. The result is as accurate, and [`RuntimeBuilder::mixed_precision`](crate::RuntimeBuilder::mixed_precision)
/// turns it off.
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

/// As [`solve`], and tells what ran where.
///
/// ```
/// use hybla::{MixedPrecision, Runtime, ndarray::array};
///
/// let runtime = Runtime::builder().mixed_precision(true).build()?;
/// let (x, report) = runtime.solve_with_report(&array![[3.0f64]], &array![1.0])?;
/// assert!((x[0] - 1.0 / 3.0).abs() < 1e-15);
/// assert!(matches!(report.mixed_precision(), Some(MixedPrecision::Refined { .. })));
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn solve_with_report<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<(B::Owned, Report)> {
    Runtime::global()?.solve_with_report(a, b)
}

impl Runtime {
    /// [`solve`] on this runtime.
    pub fn solve<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        self.solve_with_report(a, b).map(|(x, _)| x)
    }

    /// [`solve_with_report`] on this runtime.
    pub fn solve_with_report<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<(B::Owned, Report)> {
        let (a, given) = (a.source()?, b.source()?);
        let [n, sides] = given.shape();
        require_shapes(
            a.shape() == [n, n],
            "solve",
            "A must be n×n, and B have n rows",
            &[("A", &a.shape()), ("B", &[n, sides])],
        )?;
        self.call::<T, _>("solve", &[("n", n), ("nrhs", sides)], |computation| {
            afresh_if_lost(|| {
                let (mut x, mut distances) = (zeros_like(b, [n, sides])?, short_zeros(n)?);
                match computation.solve_system::<T>([a, given, x.target()?], &mut distances)? {
                    Some(index) => Err(Error::Singular { index, pivots: pivots_of(&distances)? }),
                    None => Ok(x),
                }
            })
        })
    }
}

/// Least squares for an m×n matrix, given a way to do it in place in max(m, n) rows. It also returns
/// what that does.
pub(crate) fn fit<B: Operand + ?Sized, R>(
    computation: &mut Computation,
    [m, n]: [usize; 2],
    b: &B,
    in_place: impl Fn(&mut Computation, MatrixRef) -> Result<R>,
) -> Result<(B::Owned, R)> {
    let (given, sides) = (b.source()?, b.source()?.cols());
    afresh_if_lost(|| {
        let mut work = zeros_like(b, [m.max(n), sides])?;
        computation.copy(given, work.target()?.part(..m, ..))?;
        let result = in_place(computation, work.target()?)?;
        if m <= n {
            return Ok((work, result));
        }
        let mut x = zeros_like(b, [n, sides])?;
        computation.copy(work.source()?.part(..n, ..), x.target()?)?;
        Ok((x, result))
    })
}
