//! QR with column pivoting, and the rank that it reveals.

use hybla_dense::drivers::epsilon;
use hybla_dense::{Computation, MatrixRef, Subject};
use hybla_tile::{Block, Order};
use ndarray::{Array2, ArrayView2};

use super::Qr;
use super::factored::{Factored, Input};
use crate::allocate::collected;
use crate::{Error, Operand, Report, Result, Runtime, Scalar};

/// Factors a copy of an m×n matrix as AP = QR, with the columns in the order that LAPACK's `geqp3`
/// chooses: each is the farthest from the span of those before it. So the moduli on R's diagonal
/// do not increase, rounding aside.
///
/// ```
/// use hybla::ndarray::array;
///
/// let qr = hybla::qr_pivoted(&array![[1.0, 2.0, 0.0], [2.0, 4.0, 0.0], [0.0, 0.0, 3.0]])?;
/// assert_eq!(qr.permutation(), [1, 2, 0]);
/// assert_eq!(qr.rank(None)?, 2);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or a failure of the runtime.
pub fn qr_pivoted<T: Scalar>(
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<PivotedQr<'static, T>> {
    Runtime::global()?.qr_pivoted(a)
}

impl Runtime {
    /// [`qr_pivoted`] on this runtime.
    pub fn qr_pivoted<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
    ) -> Result<PivotedQr<'static, T>> {
        let a = a.source()?;
        let mut permutation = collected(0..a.cols())?;
        let factor = |computation: &mut Computation, copy: Subject| {
            // Nothing of a new matrix is on a device, so the host's entries may be written.
            let copy = copy.matrix.block;
            computation.copy(a, MatrixRef::from(copy))?;
            let mut tau = collected(std::iter::repeat_n(T::zero(), a.rows().min(a.cols())))?;
            computation.pivoted_qr(copy, &[], &mut permutation, &mut tau)?;
            let mut t = computation.zeros::<T>([1, tau.len()], Order::ColumnMajor)?;
            let row = Block::of_columns(&tau, [1, tau.len()]);
            computation.copy(row.into(), t.get_mut().block.into()).map(|()| t)
        };
        let (factored, t) = Factored::new(self, "qr_pivoted", Input::ColumnsOf(a), factor)?;
        Ok(PivotedQr { qr: Qr::of(factored, t), permutation })
    }
}

/// The factors AP = QR of an m×n matrix.
#[derive(Clone, Debug)]
pub struct PivotedQr<'a, T: Scalar> {
    qr: Qr<'a, T>,
    permutation: Vec<usize>,
}

impl<T: Scalar> PivotedQr<'_, T> {
    /// Column `j` of QR is column `permutation()[j]` of A.
    pub fn permutation(&self) -> &[usize] {
        &self.permutation
    }

    /// How many of R's leading diagonal entries exceed `tolerance` times the first in modulus.
    /// `None` stands for max(m, n) ε.
    ///
    /// For a few contrived matrices, such as Kahan's, it is above the rank that the singular values give.
    ///
    /// # Errors
    ///
    /// [`Error::NonFinite`] if A holds NaN or infinity, or a column's norm overflows.
    pub fn rank(&self, tolerance: impl Into<Option<f64>>) -> Result<usize> {
        let factors = self.factors();
        let rounding = factors.nrows().max(factors.ncols()) as f64 * epsilon(T::ELEMENT);
        let sizes = factors.into_diag().into_iter().map(|pivot| pivot.to_coefficient().norm());
        if let Some(row) = sizes.clone().position(|size| !size.is_finite()) {
            return Err(Error::NonFinite { operand: "R", row, col: row });
        }
        let level = tolerance.into().unwrap_or(rounding) * sizes.clone().next().unwrap_or(0.0);
        Ok(sizes.take_while(|&size| size > level).count())
    }

    /// R and the reflectors, as in [`Qr::factors`].
    pub fn factors(&self) -> ArrayView2<'_, T> {
        self.qr.factors()
    }

    /// The τ of each reflector.
    pub fn tau(&self) -> Result<Vec<T>> {
        self.qr.tau()
    }

    /// A copy of R, which is min(m, n)×n.
    pub fn r(&self) -> Result<Array2<T>> {
        self.qr.r()
    }

    /// The thin Q. Its first [`rank`](Self::rank) columns span A's range.
    pub fn q(&self) -> Result<Array2<T>> {
        self.qr.q()
    }

    /// The whole m×m Q.
    pub fn full_q(&self) -> Result<Array2<T>> {
        self.qr.full_q()
    }

    /// The report of the factorization.
    pub fn report(&self) -> &Report {
        self.qr.report()
    }
}
