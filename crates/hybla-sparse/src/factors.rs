//! A finished factorization.

use std::sync::{Arc, OnceLock};

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;
use ndarray::Array2;

use crate::attempts::{Attempts, Current, Made};
use crate::backward_error::RowSums;
use crate::front::{Dependent, Pivoting};
use crate::numeric::Defect;
use crate::renewal::Renewable;
use crate::scaling::Scales;
use crate::symmetry::Symmetry;
use crate::{Error, Matrix, Method, Plan, Progress, Result, Statistics, headroom};

/// The factors of a matrix, which they keep for refining solutions and for a loss of their device.
pub struct Factors<T> {
    /// The one that the fronts follow.
    pub(crate) plan: Arc<Plan>,
    pub(crate) whole: Arc<Matrix<T>>,
    /// What solves are refined against: all of it, its [interior](crate::schur::interior) if unknowns are
    /// kept, or its [regular part](crate::rank) if it is singular.
    pub(crate) matrix: Arc<Matrix<T>>,
    /// The rows and columns that a singular matrix's regular part leaves out.
    pub(crate) dependent: Vec<Dependent>,
    pub(crate) scales: Arc<Scales>,
    /// Those of `matrix` and of its transpose, once they have been needed.
    pub(crate) row_sums: [OnceLock<RowSums>; 2],
    pub(crate) numeric: Renewable<T>,
    /// The Schur complement on the kept unknowns.
    pub complement: Array2<T>,
    /// The method that made them.
    pub method: Method,
    /// Their size.
    pub statistics: Statistics,
    /// The analysis to try first with the next values.
    pub next_plan: Arc<Plan>,
    /// Why that is not the one that they were given, if it is not.
    pub reanalysis: Option<&'static str>,
}

impl<T: Scalar> Factors<T> {
    /// Analyses the matrix again if the plan does not suit it.
    pub fn new(
        engine: &Engine,
        plan: &Arc<Plan>,
        whole: &Arc<Matrix<T>>,
        progress: Option<Progress>,
    ) -> Result<(Self, Usage)> {
        headroom::forget();
        let (mut attempts, mut current) =
            (Attempts::new(engine, progress), Current::new(Arc::clone(plan)));
        let mut factors = match attempts.factor(&mut current, whole) {
            Ok(Ok(made)) => Self::of(made, whole, Vec::new())?,
            Ok(Err(Defect::Singular(found))) if plan.choices.allows_singular => {
                attempts.reveal_rank(&current.plan, whole, found)?
            }
            Err(Error::NotPositiveDefinite { .. }) if plan.choices.allows_singular => {
                attempts.reveal_rank(&current.plan, whole, Vec::new())?
            }
            Ok(Err(defect)) => return Err(defect.into_error()),
            Err(error) => return Err(error),
        };
        (factors.next_plan, factors.reanalysis) = (current.plan, current.reanalysis);
        let Attempts { setbacks, dense, .. } = attempts;
        let fallback = setbacks.fallback(engine).or(dense.usage.fallback);
        Ok((factors, Usage { fallback, ..dense.usage }))
    }

    pub(crate) fn of(
        Made { recipe, numeric, last }: Made<T>,
        whole: &Arc<Matrix<T>>,
        dependent: Vec<Dependent>,
    ) -> Result<Self> {
        let plan = Arc::clone(&recipe.plan);
        let is_strictly_pivoted = recipe.pivoting == Pivoting::Strict;
        Ok(Self {
            whole: Arc::clone(whole),
            matrix: Arc::clone(&recipe.interior),
            dependent,
            scales: Arc::clone(&recipe.scales),
            row_sums: Default::default(),
            complement: plan.complement(last, &recipe.scales)?,
            method: numeric.method,
            statistics: Statistics { is_strictly_pivoted, ..numeric.statistics() },
            numeric: Renewable::new(numeric, recipe),
            next_plan: Arc::clone(&plan),
            reanalysis: None,
            plan,
        })
    }

    /// The eliminated unknowns, less those that depend on others.
    pub fn rank(&self) -> usize {
        self.plan.tree.kept().start - self.dependent.len()
    }

    /// The positive, negative and zero eigenvalues, if it was factored as a Hermitian matrix.
    pub fn inertia(&self) -> Option<[usize; 3]> {
        let negatives = self.numeric.current().negatives();
        (self.plan.symmetry == Symmetry::Hermitian)
            .then(|| [self.rank() - negatives, negatives, self.dependent.len()])
    }
}
