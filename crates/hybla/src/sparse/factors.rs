//! The factors of a sparse matrix, and solves with them.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use hybla_sparse::{Context, Method as InnerMethod, Op, Solver};

use super::{Analysis, Method, Outcome, Solution, SparseMatrix, Statistics, enter};
use crate::{Operand, Report, Result, Runtime, Scalar};

/// The factors of a sparse matrix. Any number of threads may solve with them at once.
///
/// If they are on a GPU that fails, the next solve factors the matrix again elsewhere.
pub struct Factors<T> {
    pub(super) inner: hybla_sparse::Factors<T>,
    analysis: Analysis,
    pub(super) matrix: SparseMatrix<T>,
    pub(super) runtime: Runtime,
    report: Report,
}

impl<T: Scalar> Factors<T> {
    pub(super) fn new(analysis: &Analysis, runtime: &Runtime, a: &SparseMatrix<T>) -> Result<Self> {
        let (sizes, progress) = ([("n", a.order()), ("entries", a.entries())], &analysis.progress);
        let (inner, mut report) = logged(runtime, "sparse_factor", &sizes, |solver, context| {
            context.progress = progress.clone();
            (solver.factorize)(context, &analysis.inner, &a.0)
        })?;
        report.reanalysis = inner.reanalysis;
        let analysis =
            Analysis { inner: Arc::clone(&inner.next_analysis), progress: progress.clone() };
        Ok(Self { inner, analysis, matrix: a.clone(), runtime: runtime.clone(), report })
    }

    /// Replaces them with the factors of another matrix of the same order, as [`Analysis::factor`]
    /// makes them. They are as accurate as those of a new analysis, and about as large.
    ///
    /// After an error they are as they were, so both sets are in memory meanwhile. To avoid that,
    /// drop them and call [`Analysis::factor`].
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let mut factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// factors.refactor(&SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[4.0, 16.0])?)?;
    /// assert_eq!(factors.solve(&array![4.0, 32.0])?.x, array![1.0, 2.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn refactor(&mut self, a: &SparseMatrix<T>) -> Result<()> {
        self.analysis.factor_on(&self.runtime, a).map(|factors| *self = factors)
    }

    /// The analysis that they were made with, or the one that replaced it.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let other = SparseMatrix::from_triplets(2, &[0, 1], &[1, 0], &[1.0, 4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&other)?;
    /// assert_eq!(factors.report().reanalysis(), Some("the pattern has changed"));
    /// assert_eq!(factors.analysis().factor(&other)?.report().reanalysis(), None);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// Solves AX = B, for a vector or a matrix.
    ///
    /// If A is singular, this is the solution with zeros at the unknowns that depend on others.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 0, 1], &[0, 1, 1], &[2.0, 1.0, 4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// let solution = factors.solve(&array![4.0, 8.0])?;
    /// assert_eq!((solution.x, solution.backward_error), (array![1.0, 2.0], 0.0));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`ShapeMismatch`](crate::Error::ShapeMismatch), [`NonFinite`](crate::Error::NonFinite), or
    /// [`Inaccurate`](crate::Error::Inaccurate) if refinement does not reach a small backward error.
    /// [`Incompatible`](crate::Error::Incompatible) if A is singular and there is no solution.
    /// [`DataLost`](crate::Error::DataLost) if their GPU has failed and factoring again fails too,
    /// which the next solve then tries once more.
    pub fn solve<B: Operand<Elem = T> + ?Sized>(&self, b: &B) -> Result<Solution<B::Owned>> {
        self.solve_op(Op::Plain, b)
    }

    /// Solves AᵀX = B.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 0, 1], &[0, 1, 1], &[2.0, 1.0, 4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.solve_transposed(&array![2.0, 9.0])?.x, array![1.0, 2.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn solve_transposed<B: Operand<Elem = T> + ?Sized>(
        &self,
        b: &B,
    ) -> Result<Solution<B::Owned>> {
        self.solve_op(Op::Transposed, b)
    }

    /// Solves AᴴX = B.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::num_complex::c64;
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(1, &[0], &[0], &[c64(0.0, 2.0)])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.solve_adjoint(&array![c64(2.0, 0.0)])?.x, array![c64(0.0, 1.0)]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn solve_adjoint<B: Operand<Elem = T> + ?Sized>(
        &self,
        b: &B,
    ) -> Result<Solution<B::Owned>> {
        self.solve_op(Op::Adjoint, b)
    }

    /// The method that was used, which is never `Auto`.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Method, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.method(), Method::Cholesky);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn method(&self) -> Method {
        match self.inner.method {
            InnerMethod::Cholesky => Method::Cholesky,
            InnerMethod::Ldlt => Method::Ldlt,
            InnerMethod::Lu => Method::Lu,
        }
    }

    /// The numbers of positive, negative and zero eigenvalues, after Cholesky or LDLᵀ of a real
    /// symmetric or a Hermitian matrix. The last is 0 unless singular matrices are allowed.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, -4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.inertia(), Some([1, 1, 0]));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn inertia(&self) -> Option<[usize; 3]> {
        (Solver::get().inertia)(&self.inner)
    }

    /// Their size, with the pivots that were delayed.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let analysis = Analysis::new(&a, &Options::default())?;
    /// assert_eq!(analysis.factor(&a)?.statistics(), analysis.forecast());
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn statistics(&self) -> &Statistics {
        &self.inner.statistics
    }

    /// The time of the factorization, and what ran where.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// assert!(factors.report().seconds() > 0.0);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn report(&self) -> &Report {
        &self.report
    }

    fn solve_op<B: Operand<Elem = T> + ?Sized>(&self, op: Op, b: &B) -> Result<Solution<B::Owned>> {
        let columns = self.matrix.columns_of("solve", b)?;
        let solved = self.run("sparse_solve", columns.ncols(), |solver, context| {
            (solver.solve)(&self.inner, context, op, columns.view())
        });
        solved.map(|solution| solution.map(|x| b.wrap(x)))
    }

    /// Runs a routine on so many right-hand sides.
    pub(super) fn run<R>(
        &self,
        routine: &'static str,
        nrhs: usize,
        work: impl FnOnce(&Solver<T>, &mut Context) -> Outcome<R>,
    ) -> Result<R> {
        let sizes = [("n", self.matrix.order()), ("nrhs", nrhs)];
        logged(&self.runtime, routine, &sizes, work).map(|(result, _)| result)
    }
}

fn logged<T: Scalar, R>(
    runtime: &Runtime,
    routine: &'static str,
    sizes: &[(&str, usize)],
    work: impl FnOnce(&Solver<T>, &mut Context) -> Outcome<R>,
) -> Result<(R, Report)> {
    let started = Instant::now();
    let outcome = enter(runtime.threads(), || {
        Context::run(&runtime.engine, |context| work(Solver::get(), context))
    });
    let outcome = outcome.map(|(result, usage)| (result, Report::new(started.elapsed(), usage)));
    runtime.log_call(routine, T::ELEMENT, sizes, outcome.as_ref().map(|(_, report)| report));
    outcome
}

impl<T: Scalar> fmt::Debug for Factors<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Factors").field(&self.method()).field(self.statistics()).finish()
    }
}
