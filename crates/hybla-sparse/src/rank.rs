//! Finds the rows and columns of a singular matrix that depend on the others.
//!
//! Its *regular part* has the identity in their place, and is factored as any other matrix is. Each
//! factorization that is still singular names more of them.

use std::sync::Arc;

use hybla_runtime::Engine;
use hybla_tile::Scalar;

use crate::analysis::marked;
use crate::attempts::{Attempts, Current};
use crate::front::Pivoting;
use crate::numeric::{Defect, Verdict};
use crate::scalar::epsilon;
use crate::symmetry::Symmetry;
use crate::{Choices, Error, Factors, Form, Matrix, Method, Plan, Result, headroom};

/// Pivots below these powers of ε are taken for zero in the first and the second search.
const NULL_PIVOTS: [f64; 2] = [0.5, 0.75];
/// A factorization finds one hidden null vector in each component, and a search has so many.
const MOST_ROUNDS: usize = 64;

impl Attempts<'_> {
    /// Factors the regular part of a matrix, in which `found` have been seen to depend on others.
    pub(crate) fn reveal_rank<T: Scalar>(
        &mut self,
        plan: &Arc<Plan>,
        a: &Arc<Matrix<T>>,
        found: Vec<[u32; 2]>,
    ) -> Result<Factors<T>> {
        // Most singular matrices have one null vector in each component, and that has been found.
        let mut current = Current::new(Arc::clone(plan));
        if !found.is_empty()
            && let Ok(factors) = self.leave_out(&mut current, a, found, (Pivoting::Threshold, 1))?
            && factors.has_exact_rank(self.engine)?
        {
            return Ok(factors);
        }

        // Two singular blocks that are coupled may have only one null vector between them.
        let method = plan.choices.method.map(|m| if m == Method::Lu { m } else { Method::Ldlt });
        let choices = Choices { method, ignores_blocks: true, ..plan.choices.clone() };
        let mut search = Current::new(Arc::new(Plan::new(a, choices)?));
        let mut factors = self.search(&mut search, a)?;
        if plan.choices.method == Some(Method::Cholesky) {
            let dependent = std::mem::take(&mut factors.dependent);
            drop(factors);
            let definite = self.leave_out(&mut current, a, dependent, (Pivoting::Threshold, 1))?;
            factors = definite.map_err(Defect::into_error)?;
        }
        Ok(factors)
    }

    /// Leaving out all small pivots at once is quick, but must be checked. The last search leaves
    /// out only what the probe has shown to be dependent.
    fn search<T: Scalar>(
        &mut self,
        current: &mut Current,
        a: &Arc<Matrix<T>>,
    ) -> Result<Factors<T>> {
        for power in NULL_PIVOTS {
            let pivoting = Pivoting::RankRevealing(epsilon::<T>().powf(power));
            if let Ok(factors) = self.leave_out(current, a, Vec::new(), (pivoting, MOST_ROUNDS))?
                && factors.has_exact_rank(self.engine)?
            {
                return Ok(factors);
            }
        }
        let rounds = (Pivoting::Threshold, MOST_ROUNDS);
        self.leave_out(current, a, Vec::new(), rounds)?.map_err(Defect::into_error)
    }

    /// Adds to `dependent` for so many rounds, of which the first has this pivoting.
    fn leave_out<T: Scalar>(
        &mut self,
        current: &mut Current,
        a: &Arc<Matrix<T>>,
        mut dependent: Vec<[u32; 2]>,
        (mut pivoting, mut rounds): (Pivoting, usize),
    ) -> Result<Verdict<Factors<T>>> {
        loop {
            let regular = regular_part(a, current.plan.symmetry, &dependent)?;
            rounds -= 1;
            match self.with_plan(current, &regular, pivoting)? {
                Ok(made) => return Factors::of(made, a, dependent).map(Ok),
                Err(Defect::Singular(more)) if rounds > 0 => dependent.extend(more),
                Err(defect) => return Ok(Err(defect)),
            }
            pivoting = Pivoting::Threshold;
        }
    }
}

impl<T: Scalar> Factors<T> {
    /// Whether the columns that were left out are combinations of the others.
    fn has_exact_rank(&self, engine: &Engine) -> Result<bool> {
        match self.solve_singular(engine, Form::Plain, self.mixture(Form::Plain)?.view()) {
            Err(Error::Incompatible { .. } | Error::Inaccurate(_)) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}

/// It keeps A's pattern where it can, so that A's analysis may serve, and A's symmetry.
fn regular_part<T: Scalar>(
    a: &Arc<Matrix<T>>,
    symmetry: Symmetry,
    dependent: &[[u32; 2]],
) -> Result<Arc<Matrix<T>>> {
    if dependent.is_empty() {
        return Ok(Arc::clone(a));
    }
    headroom::require(8 * a.order());
    let [rows, cols] = [0, 1]
        .map(|side| marked(a.order(), &Vec::from_iter(dependent.iter().map(|lines| lines[side]))));
    let cleared = |a: &Matrix<T>| {
        let rest = a.entries().map(|(row, col, value)| {
            (row, col, if rows[row] || cols[col] { T::zero() } else { value })
        });
        let ones = dependent.iter().map(|&[row, col]| (row as usize, col as usize, T::one()));
        Matrix::exact(a.order(), rest.chain(ones))
    };
    let part = a.symmetric_part.as_deref().filter(|_| symmetry != Symmetry::None);
    let symmetric_part = part.map(cleared).transpose()?.map(Arc::new);
    Ok(Arc::new(Matrix { symmetric_part, ..cleared(a)? }))
}
