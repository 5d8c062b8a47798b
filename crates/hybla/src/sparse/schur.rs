//! Eliminating all but some unknowns.

use ndarray::Array2;

use super::matrix::column_major;
use super::{Analysis, Factors, Method, Options, Solution, SparseMatrix, Statistics};
use crate::error::require_shapes;
use crate::{Operand, Report, Result, Runtime, Scalar};

/// An [`Analysis`] for the Schur complement S = A₂₂ − A₂₁A₁₁⁻¹A₁₂, where 2 stands for some *kept*
/// unknowns and 1 for the others. Only A₁₁ must be nonsingular.
///
/// ```
/// use hybla::ndarray::array;
/// use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
///
/// let a = SparseMatrix::from_triplets(2, &[0, 0, 1, 1], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
/// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
/// assert_eq!(factors.complement(), array![[2.0]]);
///
/// let b = array![7.0, 10.0];
/// let kept = hybla::lu_factor(factors.complement())?.solve(&factors.reduce(&b)?)?;
/// assert_eq!(factors.expand(&b, &kept)?.x, array![1.0, 2.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SchurAnalysis(Analysis);

/// The factors of A₁₁, and the Schur complement. Any number of threads may use them at once.
pub struct SchurFactors<T>(Factors<T>);

impl SchurAnalysis {
    /// The order of `kept` is that of the complement's rows and columns.
    ///
    /// All of A decides whether it is treated as symmetric, and A₁₁ alone whether as definite. An
    /// ordering of your own lists every unknown, and the kept ones are skipped.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(3, &[0, 1, 2], &[0, 1, 2], &[1.0, 2.0, 3.0])?;
    /// let analysis = SchurAnalysis::new(&a, &[2, 1], &Options::default())?;
    /// assert_eq!(analysis.factor(&a)?.complement(), array![[3.0, 0.0], [0.0, 2.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Analysis::new`], for A₁₁. [`InvalidSparse`](crate::Error::InvalidSparse) also if an
    /// index is out of range or comes twice.
    pub fn new<T: Scalar>(a: &SparseMatrix<T>, kept: &[usize], options: &Options) -> Result<Self> {
        Analysis::keeping(a, kept, options).map(Self)
    }

    /// What a factorization will take if no pivot is delayed.
    ///
    /// ```
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let analysis = SchurAnalysis::new(&a, &[0], &Options::default())?;
    /// assert_eq!(analysis.forecast().largest_front, 2);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn forecast(&self) -> &Statistics {
        self.0.forecast()
    }

    /// Factors A₁₁ and forms the complement, on the global runtime.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[1.0, 2.0, 2.0, 4.0])?;
    /// // A is singular, but A₁₁ is not.
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.complement(), array![[0.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Analysis::factor`], for A₁₁, or [`NonFinite`](crate::Error::NonFinite) if the
    /// complement overflows.
    pub fn factor<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SchurFactors<T>> {
        self.0.factor(a).map(SchurFactors)
    }

    /// As [`factor`](Self::factor), on a runtime of your own.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let runtime = hybla::Runtime::builder().threads(2).build()?;
    /// let analysis = SchurAnalysis::new(&a, &[0], &Options::default())?;
    /// assert_eq!(analysis.factor_on(&runtime, &a)?.complement(), array![[2.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn factor_on<T: Scalar>(
        &self,
        runtime: &Runtime,
        a: &SparseMatrix<T>,
    ) -> Result<SchurFactors<T>> {
        self.0.factor_on(runtime, a).map(SchurFactors)
    }
}

impl<T: Scalar> SchurFactors<T> {
    /// S, with both triangles. It is exactly symmetric or Hermitian unless the method is LU.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.complement(), array![[2.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn complement(&self) -> &Array2<T> {
        &self.0.inner.complement
    }

    /// As [`Factors::refactor`].
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let mut factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// let later = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[5.0, 2.0, 2.0, 4.0])?;
    /// factors.refactor(&later)?;
    /// assert_eq!(factors.complement(), array![[4.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn refactor(&mut self, a: &SparseMatrix<T>) -> Result<()> {
        self.0.refactor(a)
    }

    /// B₂ − A₂₁A₁₁⁻¹B₁: the right-hand side with which S gives the kept unknowns of AX = B.
    ///
    /// B has a row for each unknown, and the result one for each kept unknown.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.reduce(&array![7.0, 10.0])?, array![7.0 - 2.0 * 10.0 / 4.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Factors::solve`], for the solve with A₁₁.
    pub fn reduce<B: Operand<Elem = T> + ?Sized>(&self, b: &B) -> Result<B::Owned> {
        let columns = self.0.matrix.columns_of("reduce", b)?;
        let reduced = self.0.run("sparse_reduce", columns.ncols(), |solver, context| {
            (solver.reduce)(&self.0.inner, context, columns.view())
        });
        reduced.map(|reduced| b.wrap(reduced))
    }

    /// All unknowns of AX = B, given the kept ones X₂. The backward error is that of solving
    /// A₁₁X₁ = B₁ − A₁₂X₂, so with X₂ = 0 this is a solve with A₁₁.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.expand(&array![7.0, 10.0], &array![1.0])?.x, array![1.0, 2.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Factors::solve`].
    pub fn expand<B, X>(&self, b: &B, kept: &X) -> Result<Solution<B::Owned>>
    where
        B: Operand<Elem = T> + ?Sized,
        X: Operand<Elem = T> + ?Sized,
    {
        let (columns, known) = (self.0.matrix.columns_of("expand", b)?, column_major(kept)?);
        require_shapes(
            known.dim() == (self.complement().nrows(), columns.ncols()),
            "expand",
            "X must have as many rows as S, and as many columns as B",
            &[("S", self.complement().shape()), ("B", &b.lengths()?), ("X", &kept.lengths()?)],
        )?;
        let solved = self.0.run("sparse_expand", columns.ncols(), |solver, context| {
            (solver.expand)(&self.0.inner, context, columns.view(), known.view())
        });
        solved.map(|solution| solution.map(|x| b.wrap(x)))
    }

    /// The method that was used, which is never `Auto`.
    ///
    /// ```
    /// # use hybla::sparse::{Method, Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[-3.0, 2.0, 2.0, 4.0])?;
    /// // A is indefinite, but A₁₁ is definite.
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.method(), Method::Cholesky);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn method(&self) -> Method {
        self.0.method()
    }

    /// As [`Factors::inertia`], for A₁₁. Adding that of S gives A's.
    ///
    /// ```
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.inertia(), Some([1, 0, 0]));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn inertia(&self) -> Option<[usize; 3]> {
        self.0.inertia()
    }

    /// Their size, with the pivots that were delayed.
    ///
    /// ```
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.statistics().delayed_pivots, 0);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn statistics(&self) -> &Statistics {
        self.0.statistics()
    }

    /// The time of the factorization, and what ran where.
    ///
    /// ```
    /// # use hybla::sparse::{Options, SchurAnalysis, SparseMatrix};
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 4], &[0, 1, 0, 1], &[3.0, 2.0, 2.0, 4.0])?;
    /// let factors = SchurAnalysis::new(&a, &[0], &Options::default())?.factor(&a)?;
    /// assert!(factors.report().seconds() > 0.0);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn report(&self) -> &Report {
        self.0.report()
    }
}

impl<T: Scalar> std::fmt::Debug for SchurFactors<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("SchurFactors").field(&self.method()).field(self.statistics()).finish()
    }
}
