//! AP = QR with greedy pivots: each step takes the column with the longest remainder.
//!
//! Finding those [step by step](stepwise) reads the whole remainder for every column. So a large
//! matrix goes in *rounds*, which are nearly all level 3. A round [predicts](gram) as many pivots as
//! it can, factors those columns by plain QR, and then checks in R that each was the longest.
//! It undoes its work from the first that was not. Most matrices take one or two rounds.

mod gram;
mod loops;
mod on_host;
mod round;
mod stepwise;

use hybla_tile::{Block, Norm, Scalar};

use crate::allocate::short_zeros;
use crate::drivers::largest_of;
use crate::elementwise::Pass;
use crate::tuning::COLUMNS_PER_STEP_OF_A_ROUND;
use crate::{Computation, Factors, Form, MatrixRef, Result};

impl Computation<'_> {
    /// Overwrites A, which is on the host and has contiguous columns, with the QR of AP in
    /// LAPACK's form. Column `j` of AP is column `permutation[j]` of A.
    ///
    /// The exchanges in `fixed`, as distances, bring columns to the front that then stay there.
    pub fn pivoted_qr<T: Scalar>(
        &mut self,
        a: Block,
        fixed: &[u64],
        permutation: &mut [usize],
        tau: &mut [T],
    ) -> Result {
        assert!(a.is_column_major() || a.is_empty());
        assert_eq!((permutation.len(), tau.len()), (a.cols(), a.rows().min(a.cols())));
        permutation.iter_mut().enumerate().for_each(|(col, origin)| *origin = col);
        let mut done = fixed.len().min(tau.len());
        self.exchange_columns(a, fixed, permutation)?;
        self.factor_leading(a, &mut tau[..done])?;

        // After a round that did not repay its cost, steps take as long. If the next does not
        // either they take twice as long, so that few rounds are wasted.
        let (mut steps_owed, mut poor_rounds) = (0, 0);
        while done < tau.len() {
            let (columns, rest) = (a.part(.., done..), a.part(done.., done..));
            let (permutation, tau) = (&mut permutation[done..], &mut tau[done..]);
            let mut norms = self.column_norms(Norm::Euclidean, rest.into())?;
            let longest = largest_of(&norms);
            if longest == 0.0 {
                tau.fill(T::zero());
                break;
            }
            if steps_owed == 0
                && let Some(distances) = self.predict_pivots::<T>(rest, longest)?
            {
                self.exchange_columns(columns, &distances, permutation)?;
                let kept = self.factor_and_check(rest, &mut tau[..distances.len()])?;
                let cost = rest.cols().div_ceil(COLUMNS_PER_STEP_OF_A_ROUND);
                (steps_owed, poor_rounds) =
                    if kept < cost { (cost << poor_rounds, poor_rounds + 1) } else { (0, 0) };
                done += kept;
            } else {
                let steps = if steps_owed == 0 { tau.len() } else { steps_owed.min(tau.len()) };
                let mut distances = short_zeros(steps)?;
                self.factor_stepwise(rest, &mut norms, &mut distances, &mut tau[..steps])?;
                self.exchange_columns(columns.part(..done, ..), &distances, permutation)?;
                (done, steps_owed) = (done + steps, 0);
            }
        }
        Ok(())
    }

    fn exchange_columns(&mut self, a: Block, distances: &[u64], origins: &mut [usize]) -> Result {
        for (col, &distance) in distances.iter().enumerate() {
            origins.swap(col, col + distance as usize);
        }
        if a.is_empty() || distances.is_empty() {
            return Ok(());
        }
        let operands = [a.t(), Block::of_columns(distances, [distances.len(), 1])];
        self.run_blocked(&Pass::new("swap", operands.map(Into::into), true, |kernels, [a, by]| {
            kernels.swap_rows(a, by)
        }))
    }

    /// Plain QR of as many columns as there are τ, whose reflectors are applied to the others.
    fn factor_leading<T: Scalar>(&mut self, a: Block, tau: &mut [T]) -> Result {
        if tau.is_empty() {
            return Ok(());
        }
        let (leading, others) = a.split_cols(tau.len());
        let v = MatrixRef::from(leading);
        self.with_qr::<T, _>(v.into(), |this, t| {
            tau.iter_mut().zip(t.tau()).for_each(|(tau, value)| *tau = value);
            match others.is_empty() {
                true => Ok(()),
                false => {
                    let q = Factors::Q { v: v.read_only(), t };
                    this.multiply::<T>(&q, Form::Adjoint, others.into())
                }
            }
        })
    }
}

/// The place of the first largest, from `start` on. As in LAPACK, NaN counts only at the start.
fn first_largest(values: &[f64], start: usize) -> usize {
    let (mut place, mut largest) = (start, values[start]);
    for (index, &value) in values.iter().enumerate().skip(start) {
        if value > largest {
            (place, largest) = (index, value);
        }
    }
    place
}

fn squared<T: Scalar>(entry: T) -> f64 {
    let entry = entry.to_coefficient();
    if T::ELEMENT.is_complex() { entry.norm_sqr() } else { entry.re * entry.re }
}
