//! Solves and null vectors of a singular matrix, from the factors of its [regular part](crate::driver).
//!
//! A solve leaves the dependent unknowns at zero. Its b is compatible if the dependent equations
//! then hold too, as nearly as rounding allows.

use hybla_runtime::{Engine, Usage};
use hybla_tile::{Coefficient, Scalar};
use ndarray::{Array2, ArrayView2};

use super::Factors;
use super::backward_error::Row;
use super::refine::{ACCEPTABLE, Refined};
use crate::factorization::Dense;
use crate::matrix::Form;
use crate::support::{
    collect, defaults, entries, entries_mut, epsilon, fill_columns, magnitude, mirror, scattered,
    sign, vector, zeros,
};
use crate::{Error, Result};

/// What each row may be off by, in ε of its terms: if all have one sign, and if their signs are
/// random.
const BIAS: f64 = 2.0;
const NOISE: f64 = 32.0;
/// b may be off by this power of ε. One that was computed as Ax has the rounding errors of terms
/// that cancelled, which are far above its own last digit.
const INEXACT_SIDE: f64 = 2.0 / 3.0;
/// The trials with errors of random signs. One alone could happen to cancel.
const TRIALS: usize = 3;

impl<T: Scalar> Factors<T> {
    /// A basis of the null space, each of whose vectors is nonzero at one dependent unknown alone.
    pub fn null_vectors(&self, engine: &Engine) -> Result<(Array2<T>, Usage)> {
        let cols = || self.dependent_equations(Form::Transposed).enumerate();
        let mut b = zeros([self.whole.order(), self.dependent.len()])?;
        for (index, col) in cols() {
            self.whole.column(col).for_each(|(row, value)| b[[row, index]] = -value);
        }
        let (Refined { mut x, .. }, usage) = self.solve_rest(engine, Form::Plain, b)?;
        cols().for_each(|(index, col)| x[[col, index]] = T::one());
        Ok((x, usage))
    }

    pub(crate) fn dependent_equations(&self, form: Form) -> impl Iterator<Item = usize> + Clone {
        self.dependent.iter().map(move |lines| lines[usize::from(form != Form::Plain)] as usize)
    }

    pub(crate) fn solve_singular(
        &self,
        engine: &Engine,
        form: Form,
        b: ArrayView2<T>,
    ) -> Result<(Refined<T>, Usage)> {
        let mut copy = zeros(b.dim().into())?;
        fill_columns(&mut copy, |row, col| b[[row, col]]);
        let (refined, usage) = self.solve_rest(engine, form, copy)?;
        let (mut dense, mut signs, len) = (Dense::on_cpu(engine), None, b.nrows().max(1));
        dense.count(usage);
        let columns = entries(&refined.x).chunks(len).zip(entries(&b).chunks(len));
        for (col, (x, b)) in columns.enumerate() {
            let mut misses = self.dependent_residuals(form, x, |row| b[row].to_coefficient())?;
            misses.iter_mut().for_each(|(_, allowed)| *allowed *= ACCEPTABLE);
            let is_met = |&(miss, allowed): &(f64, f64)| miss <= epsilon::<T>() * allowed;
            if !misses.iter().all(is_met) {
                let signs = match &mut signs {
                    Some(signs) => signs,
                    none => none.insert(self.null_signs(engine, form, &mut dense)?),
                };
                let noise = self.gathered_rounding(engine, form, [x, b, signs], &mut dense)?;
                misses.iter_mut().zip(noise).for_each(|((_, allowed), noise)| *allowed += noise);
            }
            let mut rows = self.dependent_equations(form).zip(&misses);
            if let Some((row, _)) = rows.find(|(_, miss)| !is_met(miss)) {
                return Err(Error::Incompatible { row, col });
            }
        }
        Ok((refined, dense.into_usage()))
    }

    /// The size of each dependent equation's residual, and that of its terms.
    fn dependent_residuals(
        &self,
        form: Form,
        x: &[T],
        b_at: impl Fn(usize) -> Coefficient + Sync,
    ) -> Result<Vec<(f64, f64)>> {
        let mut rows = vector::<Coefficient>(x.len())?;
        self.plan.bands.fold_residuals(
            (&self.whole, form),
            |col| x[col].to_coefficient(),
            b_at,
            &mut rows,
            |_, residual, terms| Coefficient::new(magnitude(residual), terms + f64::MIN_POSITIVE),
        );
        Ok(self.dependent_equations(form).map(|row| (rows[row].re, rows[row].im)).collect())
    }

    /// A dependent equation is a combination of the others, and so gathers all their rounding
    /// errors. This finds how much in ε, by solving for such errors.
    fn gathered_rounding(
        &self,
        engine: &Engine,
        form: Form,
        [x, b, signs]: [&[T]; 3],
        dense: &mut Dense,
    ) -> Result<Vec<f64>> {
        let (len, mut rows) = (x.len(), defaults::<Row>(x.len())?);
        self.measure(form, [x, b], &mut rows)?;
        let (side_error, mut errors) =
            (epsilon::<T>().powf(INEXACT_SIDE - 1.0), zeros([len, 1 + TRIALS])?);
        fill_columns(&mut errors, |row, trial| {
            let terms = rows[row].terms;
            T::from_coefficient(match trial {
                0 => signs[row].to_coefficient() * (side_error * magnitude(b[row]) + BIAS * terms),
                _ => (NOISE * scattered(trial * len + row) * terms).into(),
            })
        });
        let mut noise = vec![0.0; self.dependent.len()];
        // An overflow must not make every b compatible.
        let Some(solved) = self.trial_solve(engine, form, errors, dense)? else { return Ok(noise) };
        for x in entries(&solved).chunks(len) {
            let gathered = self.dependent_residuals(form, x, |_| Coefficient::ZERO)?;
            let finite = noise.iter_mut().zip(gathered).filter(|(_, (more, _))| more.is_finite());
            finite.for_each(|(noise, (more, _))| *noise = more.max(*noise));
        }
        Ok(noise)
    }

    /// `None` if the solution is out of range.
    fn trial_solve(
        &self,
        engine: &Engine,
        form: Form,
        b: Array2<T>,
        dense: &mut Dense,
    ) -> Result<Option<Array2<T>>> {
        match self.solve_rest(engine, form, b) {
            Err(Error::Inaccurate(_)) => Ok(None),
            outcome => outcome.map(|(refined, usage)| {
                dense.count(usage);
                Some(refined.x)
            }),
        }
    }

    /// The signs of a vector to which every compatible b is orthogonal.
    fn null_signs(&self, engine: &Engine, form: Form, dense: &mut Dense) -> Result<Vec<T>> {
        let other = if form == Form::Plain { Form::Adjoint } else { Form::Plain };
        let y = self.trial_solve(engine, other, self.mixtures(other, 1)?, dense)?;
        let sign_at = |row| y.as_ref().map_or(T::one(), |y| sign(y[[row, 0]]));
        collect(self.whole.order(), |row| mirror(sign_at(row), form == Form::Transposed))
    }

    /// For each of so many groups of the dependent columns of one form of A, their sum with each
    /// scaled to a size near 1.
    pub(crate) fn mixtures(&self, form: Form, groups: usize) -> Result<Array2<T>> {
        let (len, equations) = (self.whole.order(), self.scales.of(form)[0]);
        let across = if form == Form::Plain { Form::Transposed } else { Form::Plain };
        let mut sizes = vector::<f64>(len)?;
        let add =
            |most: &mut f64, row: usize, value| *most = most.max(magnitude(value) * equations[row]);
        self.plan.bands.fold_rows((&self.whole, across), &mut sizes, |_| 0.0, add, |most| most);
        let mut mixtures = zeros([len, groups])?;
        for (group, mixture) in entries_mut(&mut mixtures).chunks_mut(len.max(1)).enumerate() {
            let (mut weights, cols) = (vector::<f64>(len)?, self.dependent_equations(across));
            for col in cols.skip(group).step_by(groups).filter(|&col| sizes[col].is_normal()) {
                weights[col] = scattered(col).abs() / sizes[col];
            }
            self.plan.bands.fold_residuals(
                (&self.whole, form),
                |col| weights[col].into(),
                |_| Coefficient::ZERO,
                mixture,
                |_, sum, _| T::from_coefficient(sum),
            );
        }
        Ok(mixtures)
    }
}
