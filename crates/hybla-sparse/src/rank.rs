//! Finds the rows and columns of a singular matrix that depend on the others.
//!
//! Its *regular part* has the identity in their place, and is factored as any other matrix is. Each
//! factorization that is still singular names more of them.

use std::sync::Arc;

use hybla_tile::Scalar;

use crate::analysis::marked;
use crate::attempts::{Attempts, Current};
use crate::bulk::largest;
use crate::front::{Dependent, Pivoting};
use crate::numeric::Defect;
use crate::scalar::{epsilon, magnitude, scaled, scattered};
use crate::storage::entries;
use crate::symmetry::Symmetry;
use crate::{Choices, Error, Factors, Form, Matrix, Method, Plan, Result, headroom};

/// Pivots below these powers of ε are taken for zero in the first and the second search.
const NULL_PIVOTS: [f64; 2] = [0.5, 0.75];
/// A factorization finds one hidden null vector in each component, and a search has so many.
const MOST_ROUNDS: usize = 64;
/// A null vector that is this much larger elsewhere than at its dependent unknown would make the
/// solutions needlessly large.
const MOST_SPREAD: f64 = 1e3;

impl Attempts<'_> {
    /// Factors the regular part of a matrix, in which `found` have been seen to depend on others.
    pub(crate) fn reveal_rank<T: Scalar>(
        &mut self,
        plan: &Arc<Plan>,
        a: &Arc<Matrix<T>>,
        found: Vec<Dependent>,
    ) -> Result<Factors<T>> {
        // Most singular matrices have one null vector in each component, and that has been found.
        let mut current = Current::new(Arc::clone(plan));
        if !found.is_empty()
            && let Some(factors) = self.checked(&mut current, a, found, MOST_SPREAD)?
        {
            return Ok(factors);
        }

        // Two singular blocks that are coupled may have only one null vector between them.
        let method = plan.choices.method.map(|m| if m == Method::Lu { m } else { Method::Ldlt });
        let choices = Choices { method, ignores_blocks: true, ..plan.choices.clone() };
        let shaken = shaken(a, plan.symmetry)?;
        let mut search = Current::new(Arc::new(Plan::new(&shaken, choices)?));
        // Leaving out all small pivots at once is quick, but may leave out too many.
        let coarse = NULL_PIVOTS.map(|power| Pivoting::RankRevealing(epsilon::<T>().powf(power)));
        for pivoting in coarse.into_iter().chain([Pivoting::Threshold]) {
            if let Some(dependent) = self.search(&mut search, &shaken, pivoting)?
                && let Some(factors) = self.checked(&mut current, a, dependent, f64::MAX)?
            {
                return Ok(factors);
            }
        }
        Err(Error::UnclearRank)
    }

    /// The rows and columns without which a matrix is regular. The first round has this pivoting.
    fn search<T: Scalar>(
        &mut self,
        current: &mut Current,
        a: &Arc<Matrix<T>>,
        mut pivoting: Pivoting,
    ) -> Result<Option<Vec<Dependent>>> {
        let mut dependent = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let regular = regular_part(a, current.plan.symmetry, &dependent)?;
            match self.with_plan(current, &regular, pivoting)? {
                Ok(_) => return Ok(Some(dependent)),
                Err(Defect::Singular(more)) => dependent.extend(more),
                Err(Defect::Unstable(_)) => break,
            }
            pivoting = Pivoting::Threshold;
        }
        Ok(None)
    }

    /// The factors of the regular part, if it is regular, and if what it leaves out is a
    /// combination of the rest with coefficients of at most this size.
    fn checked<T: Scalar>(
        &mut self,
        current: &mut Current,
        a: &Arc<Matrix<T>>,
        dependent: Vec<Dependent>,
        most_spread: f64,
    ) -> Result<Option<Factors<T>>> {
        let regular = regular_part(a, current.plan.symmetry, &dependent)?;
        let Ok(made) = self.with_plan(current, &regular, Pivoting::Threshold)? else {
            return Ok(None);
        };
        let factors = Factors::of(made, a, dependent)?;
        let forms = if factors.method == Method::Lu { 2 } else { 1 };
        for form in [Form::Plain, Form::Transposed].into_iter().take(forms) {
            let x = match factors.solve_singular(self.engine, form, factors.mixture(form)?.view()) {
                Err(Error::Incompatible { .. } | Error::Inaccurate(_)) => return Ok(None),
                outcome => outcome?.0.x,
            };
            let (x, scales) = (entries(&x), factors.scales.of(form)[1]);
            if largest(x.len(), |col| magnitude(x[col]) / scales[col]) > most_spread {
                return Ok(None);
            }
        }
        Ok(Some(factors))
    }
}

/// A with its last bits changed. In exact arithmetic a zero pivot comes last, even where the null
/// vector is tiny, and leaving that out would not make A regular. With rounding errors it is the
/// probe that finds the null vector, and leaves out its largest entry.
fn shaken<T: Scalar>(a: &Arc<Matrix<T>>, symmetry: Symmetry) -> Result<Arc<Matrix<T>>> {
    let entries = symmetry.part_of(a).entries().map(|(row, col, value)| {
        let change = scattered(row.max(col) * a.order() + row.min(col)) * epsilon::<T>();
        let changed = scaled(value, [1.0 + change, 1.0]);
        (row, col, if changed.is_finite() { changed } else { value })
    });
    Matrix::exact(a.order(), entries).map(Arc::new)
}

/// It keeps A's pattern where it can, so that A's analysis may serve, and A's symmetry.
fn regular_part<T: Scalar>(
    a: &Arc<Matrix<T>>,
    symmetry: Symmetry,
    dependent: &[Dependent],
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
