//! Factors a matrix, and again in a safer way for as long as the factors fail their probe.

mod balancing;
mod rank;

use std::sync::Arc;

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;

use crate::analysis::{Choices, Diagonal, Method, Plan, Symmetry, interior_of};
use crate::factorization::{Defect, Dense, Pivoting, Progress, Recipe, Setbacks, Verdict};
use crate::matrix::Matrix;
use crate::solve::{Factors, Made, factor_and_probe};
use crate::support::memory;
use crate::{Error, Result};

/// Delayed pivots may always add so many entries to the fronts of an old analysis.
const FREE_EXCESS: usize = 1000;
const OUTWORN: &str = "the values have changed too much";

impl<T: Scalar> Factors<T> {
    /// Analyses the matrix again if the plan does not suit it.
    pub fn new(
        engine: &Engine,
        plan: &Arc<Plan>,
        whole: &Arc<Matrix<T>>,
        progress: Option<Progress>,
    ) -> Result<(Self, Usage)> {
        memory::forget();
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
        let usage = dense.into_usage();
        let fallback = setbacks.fallback(engine).or(usage.fallback);
        Ok((factors, Usage { fallback, ..usage }))
    }
}

/// What all attempts of one call share.
pub(crate) struct Attempts<'e> {
    pub(crate) engine: &'e Engine,
    pub(crate) dense: Dense<'e>,
    pub(crate) setbacks: Setbacks,
    pub(crate) progress: Option<Progress>,
}

/// An analysis, which is replaced when it no longer serves.
pub(crate) struct Current {
    pub(crate) plan: Arc<Plan>,
    /// Why it was last replaced.
    pub(crate) reanalysis: Option<&'static str>,
}

impl Current {
    pub(crate) fn new(plan: Arc<Plan>) -> Self {
        Self { plan, reanalysis: None }
    }

    fn replace<T: Scalar>(&mut self, a: &Arc<Matrix<T>>, cause: &'static str) -> Result {
        self.plan = Arc::new(Plan::new(a, self.plan.choices.clone())?);
        self.reanalysis = Some(cause);
        Ok(())
    }
}

impl<'e> Attempts<'e> {
    pub(crate) fn new(engine: &'e Engine, progress: Option<Progress>) -> Self {
        Self { engine, dense: Dense::new(Some(engine)), setbacks: Setbacks::default(), progress }
    }

    /// The best that any pivoting, and any method that the plan allows, makes of a matrix.
    pub(crate) fn factor<T: Scalar>(
        &mut self,
        current: &mut Current,
        a: &Arc<Matrix<T>>,
    ) -> Result<Verdict<Made<T>>> {
        let made = self.with_plan(current, a, Pivoting::Threshold)?;
        let choices = &current.plan.choices;
        let (Err(defect), Some(_), None) = (&made, &a.symmetric_part, choices.method) else {
            return Ok(made);
        };
        // An asymmetry that is small beside its neighbours can still decide the solution.
        let by_lu = Plan::new(a, Choices { method: Some(Method::Lu), ..choices.clone() })?;
        let other = self.with_plan(&mut Current::new(Arc::new(by_lu)), a, Pivoting::Threshold)?;
        Ok(if other.is_err() && matches!(defect, Defect::Singular(_)) { made } else { other })
    }

    /// Starts from this pivoting, and keeps to the matrix's symmetry.
    pub(crate) fn with_plan<T: Scalar>(
        &mut self,
        current: &mut Current,
        a: &Arc<Matrix<T>>,
        pivoting: Pivoting,
    ) -> Result<Verdict<Made<T>>> {
        if let Some(cause) = current.plan.misfit(a)? {
            current.replace(a, cause)?;
        }
        loop {
            if let Some(verdict) = self.unless_outworn(&current.plan, a, pivoting)? {
                return Ok(verdict);
            }
            current.replace(a, OUTWORN)?;
        }
    }

    /// `None` if a new analysis could do better with these values.
    fn unless_outworn<T: Scalar>(
        &mut self,
        plan: &Arc<Plan>,
        given: &Arc<Matrix<T>>,
        pivoting: Pivoting,
    ) -> Result<Option<Verdict<Made<T>>>> {
        let factored = plan.factored_part(given)?;
        let interior = interior_of(&factored, plan.kept())?;
        let (is_analysed, demanded) = (plan.analysed.0 == given.id, plan.choices.method);
        let diagonal = match is_analysed {
            true => plan.analysed.1,
            false => Diagonal::of(&interior, plan.symmetry, demanded)?,
        };
        if plan.is_guided && diagonal != Diagonal::Weak {
            return Ok(None);
        }
        // With a strong diagonal, a new analysis would come to the same tree.
        let may_be_outworn = !is_analysed && diagonal == Diagonal::Weak;
        let usual_excess = plan.usual_excess.get().copied().unwrap_or(0);
        let most_excess = match may_be_outworn {
            true => FREE_EXCESS + plan.forecast().factor_entries + 2 * usual_excess,
            false => usize::MAX,
        };
        let given_interior = match Arc::ptr_eq(given, &factored) {
            true => Arc::clone(&interior),
            false => interior_of(given, plan.kept())?,
        };
        let progress = self.progress.clone();
        let scales = || plan.scales_for(&interior, diagonal, is_analysed);
        let recipe_for = |method, mut scales| -> Result<Recipe<T>> {
            if method != Method::Cholesky {
                plan.damp_long_lines(&interior, &mut scales)?;
            }
            plan.scale_kept(&factored, &mut scales)?;
            Ok(Recipe {
                plan: Arc::clone(plan),
                given: Arc::clone(given),
                interior: Arc::clone(&given_interior),
                factored: Arc::clone(&factored),
                scales: Arc::new(scales),
                method,
                pivoting,
                most_excess,
                progress: progress.clone(),
            })
        };

        let method = demanded.unwrap_or(match (plan.symmetry, diagonal, pivoting) {
            (Symmetry::None, ..) => Method::Lu,
            (_, Diagonal::Positive, Pivoting::Threshold) => Method::Cholesky,
            _ => Method::Ldlt,
        });
        let mut recipe = match scales() {
            Err(Error::StructurallySingular { .. }) if may_be_outworn => return Ok(None),
            scales => recipe_for(method, scales?)?,
        };
        let mut may_balance = method == Method::Lu && pivoting == Pivoting::Threshold;
        loop {
            match factor_and_probe(&recipe, self.engine, &mut self.setbacks, &mut self.dense) {
                Ok(Ok((numeric, last))) => {
                    if is_analysed && recipe.pivoting == Pivoting::Threshold {
                        plan.usual_excess.get_or_init(|| numeric.excess);
                    }
                    return Ok(Some(Ok(Made { recipe, numeric, last })));
                }
                Ok(Err(_)) | Err(Error::OutOfMemory(_)) if may_be_outworn => return Ok(None),
                Ok(Err(Defect::Unstable(_))) if recipe.may_improve() => {
                    recipe.pivoting = Pivoting::Strict;
                }
                Ok(Err(defect)) => {
                    let balance = || plan.balanced_scales(self.engine, &interior, &scales()?);
                    match std::mem::take(&mut may_balance).then(balance).transpose()?.flatten() {
                        Some(balanced) => recipe = recipe_for(method, balanced)?,
                        None => return Ok(Some(Err(defect))),
                    }
                }
                Err(Error::NotPositiveDefinite { .. }) if demanded.is_none() => {
                    recipe = recipe_for(Method::Ldlt, scales()?)?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}
