//! A finished factorization.

use std::sync::{Arc, OnceLock};

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;
use ndarray::Array2;

use crate::dense::Dense;
use crate::device::{self, Resident};
use crate::diagonal::may_be_definite;
use crate::front::Problem;
use crate::plan::{Scales, Symmetry};
use crate::progress::Tracker;
use crate::shelf::Shelves;
use crate::solve::Sweep;
use crate::{Error, Matrix, Method, Plan, Progress, Result, Statistics, schur};

/// The factors of a matrix, which they keep for refining solutions.
pub struct Factors<T> {
    pub(crate) plan: Arc<Plan>,
    pub(crate) whole: Arc<Matrix<T>>,
    /// Its [interior](schur::interior), which is all of it unless some unknowns are kept.
    pub(crate) matrix: Arc<Matrix<T>>,
    /// The ∞-norms of that and of its transpose, once they have been needed.
    pub(crate) norms: [OnceLock<f64>; 2],
    pub(crate) scales: Scales,
    pub(crate) shelves: Shelves<T>,
    pub(crate) sweep: Sweep,
    /// The fronts that are not on the shelves.
    pub(crate) resident: Option<Resident>,
    /// The Schur complement on the kept unknowns.
    pub complement: Array2<T>,
    /// The method that made them.
    pub method: Method,
    /// Their size.
    pub statistics: Statistics,
}

impl<T: Scalar> Factors<T> {
    /// Unless the plan demands a method, Cholesky is tried wherever it could succeed.
    pub fn new(
        engine: &Engine,
        plan: &Arc<Plan>,
        whole: &Arc<Matrix<T>>,
        progress: Option<Progress>,
    ) -> Result<(Self, Usage)> {
        plan.require_fit(whole)?;
        let matrix = schur::interior(whole, plan.kept())?;
        let may_be_definite = plan.symmetry == Symmetry::Hermitian && may_be_definite(&matrix)?;
        let (mut scales, mut dense) =
            (plan.scales_for(&matrix, may_be_definite)?, Dense::new(Some(engine)));
        plan.scale_kept(whole, &mut scales)?;
        let values = Arc::new(plan.assembly.gather(whole, &scales));
        let mut attempt = |method| {
            let problem = Problem { plan: Arc::clone(plan), method, values: Arc::clone(&values) };
            let tracker = Arc::new(Tracker::new(&plan.tree, method, progress.clone()));
            device::factor(&problem, engine, &mut dense, &tracker).map(|held| (method, held))
        };
        let (method, (mut walked, resident)) = match (plan.demanded, plan.symmetry) {
            (Some(method), _) => attempt(method),
            (None, Symmetry::None) => attempt(Method::Lu),
            (None, Symmetry::Hermitian) if may_be_definite => match attempt(Method::Cholesky) {
                Err(Error::NotPositiveDefinite { .. }) => attempt(Method::Ldlt),
                outcome => outcome,
            },
            (None, _) => attempt(Method::Ldlt),
        }?;
        drop(values);
        let complement = plan.complement(walked.contributions.pop(), &scales)?;
        let shelves = Shelves::new(plan, method, walked.shelves)?;
        let sweep = Sweep::new(&plan.tree, &shelves);
        let statistics = Statistics::of(&plan.tree, method != Method::Lu, T::ELEMENT, |front| {
            let on_device = || resident.as_ref()?.outline(front);
            let outline = shelves.get(front).map(|front| front.outline()).or_else(on_device);
            outline.expect("every front was factored")
        });
        let (plan, whole, norms) = (Arc::clone(plan), Arc::clone(whole), Default::default());
        let factors = Self {
            plan,
            whole,
            matrix,
            norms,
            scales,
            shelves,
            sweep,
            resident,
            complement,
            method,
            statistics,
        };
        factors.require_regular(&mut Dense::on_cpu(engine)).map(|()| (factors, dense.usage))
    }

    /// The positive, negative and zero eigenvalues, if it was factored as a Hermitian matrix.
    pub fn inertia(&self) -> Option<[usize; 3]> {
        let negatives =
            self.shelves.negatives() + self.resident.as_ref().map_or(0, |top| top.negatives);
        (self.plan.symmetry == Symmetry::Hermitian)
            .then(|| [self.plan.tree.kept().start - negatives, negatives, 0])
    }
}
