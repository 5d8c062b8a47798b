//! The phases of a sparse solve.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use hybla_runtime::{Engine, Usage};
use hybla_sparse::{
    Form, Method as InnerMethod, Ordering as InnerOrdering, Plan, Progress, Refined,
};

use super::{
    Method, Options, Ordering, Outcome, SparseMatrix, Statistics, enter, enter_without_runtime,
};
use crate::allocate::collected;
use crate::{Operand, Report, Result, Runtime, Scalar};

/// The ordering and the assembly tree of one pattern. Clones share them.
#[derive(Clone)]
pub struct Analysis {
    plan: Arc<Plan>,
    progress: Option<Progress>,
}

/// The factors of a sparse matrix. Any number of threads may solve with them at once.
///
/// If they are on a GPU that fails, the next solve factors the matrix again elsewhere.
pub struct Factors<T> {
    pub(super) inner: hybla_sparse::Factors<T>,
    analysis: Analysis,
    pub(super) matrix: SparseMatrix<T>,
    runtime: Runtime,
    report: Report,
}

/// A solution that has passed its check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<X> {
    /// It is of the right-hand side's kind: a vector for a vector.
    pub x: X,
    /// The largest ‖b − Ax‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) among its columns. It is at most 256 ε.
    pub backward_error: f64,
    /// The most steps of iterative refinement that a column took.
    pub refinements: usize,
}

impl Analysis {
    /// Orders the unknowns. The same input gives the same result.
    ///
    /// The values decide whether the matrix is treated as symmetric. If its diagonal is weak they
    /// also decide a matching and a scaling, so analyse again once they have changed a great deal.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 0], &[1.0, 2.0])?;
    /// let outcome = Analysis::new(&a, &Options::default());
    /// assert!(matches!(outcome, Err(hybla::Error::StructurallySingular { index: 1, .. })));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`StructurallySingular`](crate::Error::StructurallySingular), or
    /// [`InvalidSparse`](crate::Error::InvalidSparse) if the options do not suit the matrix.
    pub fn new<T: Scalar>(a: &SparseMatrix<T>, options: &Options) -> Result<Self> {
        Self::keeping(a, &[], options)
    }

    pub(super) fn keeping<T: Scalar>(
        a: &SparseMatrix<T>,
        kept: &[usize],
        options: &Options,
    ) -> Result<Self> {
        let given: Vec<u32>;
        let ordering = match &options.ordering {
            Ordering::Auto => InnerOrdering::Auto,
            Ordering::NestedDissection => InnerOrdering::NestedDissection,
            Ordering::MinimumFill => InnerOrdering::MinimumFill,
            Ordering::Given(order) => {
                let narrowed = order.iter().map(|&index| index.try_into().unwrap_or(u32::MAX));
                given = collected(narrowed)?;
                InnerOrdering::Given(&given)
            }
        };
        let method = match options.method {
            Method::Auto => None,
            Method::Cholesky => Some(InnerMethod::Cholesky),
            Method::Ldlt => Some(InnerMethod::Ldlt),
            Method::Lu => Some(InnerMethod::Lu),
        };
        let plan = enter_without_runtime(|| Plan::new(&a.0, kept, method, ordering))?;
        Ok(Self { plan: Arc::new(plan), progress: options.progress.clone() })
    }

    /// What a factorization will take in the analysed matrix's precision, if no pivot is delayed.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// assert_eq!(Analysis::new(&a, &Options::default())?.forecast().factor_entries, 2);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn forecast(&self) -> &Statistics {
        self.plan.forecast()
    }

    /// Factors a matrix with the analysed pattern and symmetry, on the global runtime.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let analysis = Analysis::new(&a, &Options::default())?;
    /// let later = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[4.0, 16.0])?;
    /// assert_eq!(analysis.factor(&later)?.solve(&array![4.0, 32.0])?.x, array![1.0, 2.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`NumericallySingular`](crate::Error::NumericallySingular),
    /// [`NotPositiveDefinite`](crate::Error::NotPositiveDefinite) if Cholesky was demanded,
    /// [`InvalidSparse`](crate::Error::InvalidSparse), or a failure of memory or of the runtime.
    pub fn factor<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<Factors<T>> {
        self.factor_on(Runtime::global()?, a)
    }

    /// As [`factor`](Self::factor), on a runtime of your own.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, 4.0])?;
    /// let runtime = hybla::Runtime::builder().threads(2).build()?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor_on(&runtime, &a)?;
    /// assert_eq!(factors.solve(&array![1.0, 8.0])?.x, array![1.0, 2.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn factor_on<T: Scalar>(
        &self,
        runtime: &Runtime,
        a: &SparseMatrix<T>,
    ) -> Result<Factors<T>> {
        let sizes = [("n", a.order()), ("entries", a.entries())];
        let (inner, report) = logged::<T, _>(runtime, "sparse_factor", &sizes, |engine| {
            hybla_sparse::Factors::new(engine, &self.plan, &a.0, self.progress.clone())
        })?;
        Ok(Factors {
            inner,
            analysis: self.clone(),
            matrix: a.clone(),
            runtime: runtime.clone(),
            report,
        })
    }
}

impl<T: Scalar> Factors<T> {
    /// Replaces them with the factors of new values in the same pattern.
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

    /// Solves AX = B, for a vector or a matrix.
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
    /// [`DataLost`](crate::Error::DataLost) if their GPU has failed and factoring again fails too,
    /// which the next solve then tries once more.
    pub fn solve<B: Operand<Elem = T> + ?Sized>(&self, b: &B) -> Result<Solution<B::Owned>> {
        self.solve_form(Form::Plain, b)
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
        self.solve_form(Form::Transposed, b)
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
        self.solve_form(Form::Adjoint, b)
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
    /// symmetric or a Hermitian matrix. The last is 0, since a singular matrix is an error.
    ///
    /// ```
    /// # use hybla::sparse::{Analysis, Options, SparseMatrix};
    /// let a = SparseMatrix::from_triplets(2, &[0, 1], &[0, 1], &[1.0, -4.0])?;
    /// let factors = Analysis::new(&a, &Options::default())?.factor(&a)?;
    /// assert_eq!(factors.inertia(), Some([1, 1, 0]));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn inertia(&self) -> Option<[usize; 3]> {
        self.inner.inertia()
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

    fn solve_form<B: Operand<Elem = T> + ?Sized>(
        &self,
        form: Form,
        b: &B,
    ) -> Result<Solution<B::Owned>> {
        let sides = self.matrix.sides("solve", b)?;
        let solved = self.run("sparse_solve", sides.ncols(), |engine| {
            self.inner.solve(engine, form, sides.view())
        });
        solved.map(|refined| Solution::like(b, refined))
    }

    /// Runs a routine on so many right-hand sides.
    pub(super) fn run<R>(
        &self,
        routine: &'static str,
        sides: usize,
        work: impl FnOnce(&Engine) -> Outcome<(R, Usage)>,
    ) -> Result<R> {
        let sizes = [("n", self.matrix.order()), ("nrhs", sides)];
        logged::<T, R>(&self.runtime, routine, &sizes, work).map(|(result, _)| result)
    }
}

impl<X> Solution<X> {
    pub(super) fn like<B: Operand<Owned = X> + ?Sized>(b: &B, refined: Refined<B::Elem>) -> Self {
        let Refined { x, backward_error, refinements } = refined;
        Self { x: b.wrap(x), backward_error, refinements }
    }
}

fn logged<T: Scalar, R>(
    runtime: &Runtime,
    routine: &'static str,
    sizes: &[(&str, usize)],
    work: impl FnOnce(&Engine) -> Outcome<(R, Usage)>,
) -> Result<(R, Report)> {
    let started = Instant::now();
    let outcome = enter(runtime.threads(), || work(&runtime.engine));
    let outcome = outcome.map(|(result, usage)| (result, Report::new(started.elapsed(), usage)));
    runtime.log_call(routine, T::ELEMENT, sizes, outcome.as_ref().map(|(_, report)| report));
    outcome
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Analysis").field(self.forecast()).finish()
    }
}

impl<T: Scalar> fmt::Debug for Factors<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Factors").field(&self.method()).field(self.statistics()).finish()
    }
}
