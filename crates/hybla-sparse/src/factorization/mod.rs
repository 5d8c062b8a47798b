//! The numeric phase, and the factored fronts that it leaves on the host and on a device.

mod couplings;
mod dense;
mod device;
mod failures;
mod front;
mod host;
mod progress;
mod storage;

use std::sync::Arc;

use hybla_runtime::Engine;
use hybla_tile::Scalar;

pub(crate) use self::couplings::Couplings;
pub(crate) use self::dense::{Dense, on_this_core};
use self::device::Resident;
pub(crate) use self::failures::{Setbacks, is_of_a_device};
pub(crate) use self::front::{Contribution, Dependent, Pivoting, Pivots};
use self::front::{Findings, Problem};
pub use self::progress::Progress;
use self::progress::Tracker;
pub(crate) use self::storage::{Factored, Shelves};
use crate::analysis::{Method, Plan, Scales, Statistics, Sweep};
use crate::matrix::Matrix;
use crate::{Error, Result};

/// All that the phase starts from. It changes none of it, and so can start again.
#[derive(Clone)]
pub(crate) struct Recipe<T> {
    pub(crate) plan: Arc<Plan>,
    pub(crate) given: Arc<Matrix<T>>,
    /// Its [interior](crate::analysis::interior_of), which is all of it unless some unknowns are kept.
    pub(crate) interior: Arc<Matrix<T>>,
    /// Its [part](Plan::factored_part) that goes into the fronts.
    pub(crate) factored: Arc<Matrix<T>>,
    pub(crate) scales: Arc<Scales>,
    pub(crate) method: Method,
    pub(crate) pivoting: Pivoting,
    /// The entries that delayed pivots may add to the fronts.
    pub(crate) most_excess: usize,
    pub(crate) progress: Option<Progress>,
}

/// The factors of the scaled matrix.
pub(crate) struct Numeric<T> {
    pub(crate) plan: Arc<Plan>,
    pub(crate) scales: Arc<Scales>,
    pub(crate) method: Method,
    pub(crate) shelves: Shelves<T>,
    pub(crate) sweep: Sweep,
    /// The fronts that are not on the shelves.
    pub(crate) resident: Option<Resident>,
    pub(crate) couplings: Option<Couplings>,
    /// What delayed pivots added to the fronts.
    pub(crate) excess: usize,
}

/// Why a factorization is of no use.
pub(crate) enum Defect {
    /// These rows and columns of A depend on the others.
    Singular(Vec<Dependent>),
    /// Its elements have grown so much that a solve has this backward error.
    Unstable(f64),
}

impl Defect {
    pub(crate) fn into_error(self) -> Error {
        match self {
            Self::Singular(lines) => {
                Error::Singular { index: lines.first().map_or(0, |&[_, col]| col as usize) }
            }
            Self::Unstable(backward_error) => Error::Inaccurate(backward_error),
        }
    }
}

/// Factors, and what they contribute to the kept unknowns.
pub(crate) type Eliminated<T> = (Numeric<T>, Option<Contribution<T>>);
pub(crate) type Verdict<R> = std::result::Result<R, Defect>;

impl<T: Scalar> Numeric<T> {
    pub(crate) fn new(
        recipe: &Recipe<T>,
        engine: &Engine,
        setbacks: &Setbacks,
        dense: &mut Dense,
    ) -> Result<Verdict<Eliminated<T>>> {
        let &Recipe { ref plan, ref scales, method, pivoting, .. } = recipe;
        let findings = Arc::new(Findings::new(recipe.most_excess));
        let problem = Problem {
            plan: Arc::clone(plan),
            method,
            pivoting,
            values: Arc::new(plan.assembly.gather(&recipe.factored, scales)?),
            findings: Arc::clone(&findings),
        };
        let tracker = Arc::new(Tracker::new(&plan.tree, method, recipe.progress.clone()));
        let (mut walked, resident) = device::factor(&problem, engine, setbacks, dense, &tracker)?;
        drop(problem);
        let leftovers = findings.take_leftovers();
        if !leftovers.is_empty() {
            return Ok(Err(Defect::Singular(leftovers)));
        }
        let shelves = Shelves::new(plan, method, walked.shelves)?;
        let couplings = |(blocks, _): &_| Couplings::new((plan, blocks), &recipe.given, scales);
        let numeric = Self {
            plan: Arc::clone(plan),
            scales: Arc::clone(scales),
            method,
            sweep: Sweep::new(&plan.tree, plan.main_fronts(), |front| shelves.holds(front)),
            shelves,
            resident,
            couplings: plan.blocks.as_ref().map(couplings).transpose()?,
            excess: findings.excess(),
        };
        Ok(Ok((numeric, walked.contributions.pop())))
    }

    pub(crate) fn statistics(&self) -> Statistics {
        let outline = |front| {
            let on_device = || self.resident.as_ref()?.outline(front);
            let outline = self.shelves.get(front).map(|front| front.outline()).or_else(on_device);
            outline.expect("every front was factored")
        };
        let mut statistics =
            Statistics::of(&self.plan.tree, self.method != Method::Lu, T::ELEMENT, outline);
        statistics.factor_entries += self.plan.blocks.as_ref().map_or(0, |(all, _)| all.couplings);
        statistics
    }

    /// The negative eigenvalues of a Hermitian D.
    pub(crate) fn negatives(&self) -> usize {
        self.shelves.negatives() + self.resident.as_ref().map_or(0, |top| top.negatives)
    }
}
