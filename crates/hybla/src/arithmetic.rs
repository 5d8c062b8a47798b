//! Sums, copies and diagonals. They run on the device if an operand is there.

use hybla_tile::{Block, Coefficient};
use ndarray::Array1;

use crate::allocate::{collected, zeros_like};
use crate::error::require_shapes;
use crate::{Operand, OperandMut, Report, Result, Runtime, Scalar};

/// B ← αA + βB. A side whose factor is zero is not read, so NaN there is harmless.
///
/// ```
/// use hybla::{Matrix, ndarray::array};
///
/// let mut b = Matrix::from(array![[1.0, 2.0]]);
/// hybla::axpby(2.0, &array![[10.0, 20.0]], -1.0, &mut b)?;
/// assert_eq!(b.view()?, array![[19.0, 38.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::ShapeMismatch`](crate::Error::ShapeMismatch), or a failure of the runtime.
pub fn axpby<T: Scalar>(
    alpha: T,
    a: &(impl Operand<Elem = T> + ?Sized),
    beta: T,
    b: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Report> {
    Runtime::global()?.axpby(alpha, a, beta, b)
}

impl Runtime {
    /// [`axpby`] on this runtime.
    pub fn axpby<T: Scalar>(
        &self,
        alpha: T,
        a: &(impl Operand<Elem = T> + ?Sized),
        beta: T,
        b: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        let (a, b) = (a.source()?, b.target()?);
        let [m, n] = common_shape("axpby", a.shape(), b.shape())?;
        self.reported::<T>("axpby", &[("m", m), ("n", n)], |computation| {
            computation.axpby(alpha.to_coefficient(), a, beta.to_coefficient(), b)
        })
    }

    /// αA + βB as a new matrix of A's kind. It is what the operators of
    /// [`Matrix`](crate::Matrix) do, except that a side whose factor is zero is not read.
    ///
    /// ```
    /// use hybla::{Matrix, Runtime, ndarray::array};
    ///
    /// let (runtime, a) = (Runtime::builder().build()?, Matrix::from(array![[1.0, 2.0], [4.0, 3.0]]));
    /// let symmetric = runtime.linear_combination(0.5, &a, 0.5, &hybla::transpose(&a))?;
    /// assert_eq!(symmetric.view()?, array![[1.0, 3.0], [3.0, 3.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn linear_combination<T: Scalar, A: Operand<Elem = T> + ?Sized>(
        &self,
        alpha: T,
        a: &A,
        beta: T,
        b: &(impl Operand<Elem = T> + ?Sized),
    ) -> Result<A::Owned> {
        let terms = [(alpha.to_coefficient(), a.source()?), (beta.to_coefficient(), b.source()?)];
        let [m, n] = common_shape("a sum", terms[0].1.shape(), terms[1].1.shape())?;
        let mut c = zeros_like(a, [m, n])?;
        self.unreported::<T, _>("combination", &[("m", m), ("n", n)], |computation| {
            Ok(computation.linear_combination(terms, c.target()?)?)
        })?;
        Ok(c)
    }

    /// [`Matrix::try_clone`](crate::Matrix::try_clone) on this runtime, for any operand.
    pub fn copy<A: Operand + ?Sized>(&self, a: &A) -> Result<A::Owned> {
        let (source, [m, n]) = (a.source()?, a.source()?.shape());
        let mut copy = zeros_like(a, [m, n])?;
        self.unreported::<A::Elem, _>("copy", &[("m", m), ("n", n)], |computation| {
            Ok(computation.axpby(Coefficient::ONE, source, Coefficient::ZERO, copy.target()?)?)
        })?;
        Ok(copy)
    }

    /// [`Matrix::diagonal`](crate::Matrix::diagonal) on this runtime, for any operand.
    pub fn diagonal<T: Scalar>(&self, a: &(impl Operand<Elem = T> + ?Sized)) -> Result<Array1<T>> {
        let (a, [m, n]) = (a.source()?, a.source()?.shape());
        let mut diagonal = Array1::from(collected(std::iter::repeat_n(T::zero(), m.min(n)))?);
        self.unreported::<T, _>("diagonal", &[("m", m), ("n", n)], |computation| {
            Ok(computation.copy_diagonal(a, Block::of_mut(&mut diagonal).into())?)
        })?;
        Ok(diagonal)
    }

    /// [`Matrix::trace`](crate::Matrix::trace) on this runtime, for any operand.
    pub fn trace<T: Scalar>(&self, a: &(impl Operand<Elem = T> + ?Sized)) -> Result<T> {
        Ok(T::from_coefficient(self.diagonal(a)?.iter().map(|x| x.to_coefficient()).sum()))
    }
}

fn common_shape(routine: &'static str, a: [usize; 2], b: [usize; 2]) -> Result<[usize; 2]> {
    require_shapes(a == b, routine, "A and B must have one shape", &[("A", &a), ("B", &b)])?;
    Ok(a)
}
