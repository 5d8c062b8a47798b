//! A finished factorization.

mod backward_error;
mod determinant;
mod probe;
mod recovery;
mod refine;
mod schur;
mod singular;
mod substitution;

use std::sync::{Arc, OnceLock};

use hybla_tile::Scalar;
use ndarray::Array2;

use self::backward_error::RowSums;
pub(crate) use self::probe::factor_and_probe;
use self::recovery::Renewable;
pub use self::refine::Refined;
use crate::Result;
use crate::analysis::{Method, Plan, Scales, Statistics, Symmetry};
use crate::factorization::{Contribution, Dependent, Numeric, Pivoting, Recipe};
use crate::matrix::Matrix;

/// The factors of a matrix, which they keep for refining solutions and for a loss of their device.
pub struct Factors<T> {
    /// The one that the fronts follow.
    pub(crate) plan: Arc<Plan>,
    pub(crate) whole: Arc<Matrix<T>>,
    /// What solves are refined against: all of it, its [interior](crate::analysis::interior_of) if unknowns are
    /// kept, or its [regular part](crate::driver) if it is singular.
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

/// Factors that have passed their probe.
pub(crate) struct Made<T> {
    pub(crate) recipe: Recipe<T>,
    pub(crate) numeric: Numeric<T>,
    /// What they contribute to the kept unknowns.
    pub(crate) last: Option<Contribution<T>>,
}

impl<T: Scalar> Factors<T> {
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
