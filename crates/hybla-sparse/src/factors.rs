//! A finished factorization.

use std::sync::Arc;

use hybla_runtime::{Engine, Usage};
use hybla_tile::Scalar;

use crate::dense::Dense;
use crate::front::Problem;
use crate::plan::{Scales, Symmetry, may_be_definite};
use crate::progress::Tracker;
use crate::shelf::Shelves;
use crate::solve::Sweep;
use crate::{Error, Matrix, Method, Plan, Progress, Result, Statistics, schedule};

/// The factors of a matrix, which they keep for refining solutions.
pub struct Factors<T> {
    pub(crate) plan: Arc<Plan>,
    pub(crate) matrix: Arc<Matrix<T>>,
    pub(crate) scales: Scales,
    pub(crate) shelves: Shelves<T>,
    pub(crate) sweep: Sweep,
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
        matrix: &Arc<Matrix<T>>,
        progress: Option<Progress>,
    ) -> Result<(Self, Usage)> {
        plan.require_fit(matrix)?;
        let (scales, mut dense) = (plan.scales_for(matrix), Dense::new(Some(engine)));
        let values = Arc::new(plan.assembly.gather(matrix, &scales));
        let mut attempt = |method| {
            let problem = Problem { plan: Arc::clone(plan), method, values: Arc::clone(&values) };
            let tracker = Arc::new(Tracker::new(&plan.tree, method, progress.clone()));
            let all = 0..plan.tree.fronts();
            schedule::factor(&problem, &[all], engine, &mut dense, &tracker)
                .map(|walked| (method, walked.shelves))
        };
        let (method, shelves) = match (plan.demanded, plan.symmetry) {
            (Some(method), _) => attempt(method),
            (None, Symmetry::None) => attempt(Method::Lu),
            (None, Symmetry::Hermitian) if may_be_definite(matrix) => {
                match attempt(Method::Cholesky) {
                    Err(Error::NotPositiveDefinite { .. }) => attempt(Method::Ldlt),
                    outcome => outcome,
                }
            }
            (None, _) => attempt(Method::Ldlt),
        }?;
        drop(values);
        let shelves = Shelves::new(plan, method, shelves)?;
        let sweep = Sweep::new(&plan.tree, &shelves);
        let statistics = Statistics::of(&plan.tree, method != Method::Lu, T::ELEMENT, |front| {
            shelves.get(front).expect("every front was factored").outline()
        });
        let (plan, matrix) = (Arc::clone(plan), Arc::clone(matrix));
        let factors = Self { plan, matrix, scales, shelves, sweep, method, statistics };
        factors.require_regular(&mut Dense::on_cpu(engine)).map(|()| (factors, dense.usage))
    }

    /// The positive, negative and zero eigenvalues, if it was factored as a Hermitian matrix.
    pub fn inertia(&self) -> Option<[usize; 3]> {
        let negatives = self.shelves.negatives();
        (self.plan.symmetry == Symmetry::Hermitian)
            .then(|| [self.matrix.order() - negatives, negatives, 0])
    }
}
