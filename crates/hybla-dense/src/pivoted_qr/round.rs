//! Factors the columns that were predicted, and keeps those that prove to be the greedy choice.
//!
//! A prediction fails where a column is a combination of earlier ones with huge coefficients, as
//! in Kahan's matrix, since they multiply the errors of AᴴA.

use hybla_tile::{Block, Norm, Order, Scalar};

use super::on_host::entries;
use super::squared;
use crate::allocate::{collected, zeros};
use crate::drivers::epsilon;
use crate::{Computation, Factors, Form, Result};

impl Computation<'_> {
    /// Tries as many columns as there are τ, and tells how many of them stay factored.
    pub(super) fn factor_and_check<T: Scalar>(&mut self, a: Block, tau: &mut [T]) -> Result<usize> {
        let tried = tau.len();
        self.factor_leading(a, tau)?;
        let remainders = self.column_norms(Norm::Euclidean, a.part(tried.., tried..).into())?;
        let kept = greedy_rows::<T>(a.part(..tried, ..), &remainders)?;
        if kept < tried {
            self.unfactor(a.part(kept.., kept..), &tau[kept..])?;
        }
        Ok(kept)
    }

    /// Multiplies a factorization's first reflectors into the rest of it again.
    fn unfactor<T: Scalar>(&mut self, a: Block, tau: &[T]) -> Result {
        let leading = a.part(.., ..tau.len());
        let mut factors = zeros::<T>([a.rows(), tau.len()], Order::ColumnMajor)?;
        self.copy(leading.into(), Block::of_mut(&mut factors).into())?;
        let v = Block::of(&factors);
        self.copy(v.with(Factors::UPPER).into(), leading.into())?;
        let q = Factors::Q { v: v.into(), t: Block::of_columns(tau, [1, tau.len()]).into() };
        self.multiply::<T>(&q, Form::Plain, a.into())
    }
}

/// The number of R's rows before the first from which some column is longer than the diagonal entry.
/// `remainders` are the lengths below those rows, of the columns that have not been factored.
fn greedy_rows<T: Scalar>(r: Block, remainders: &[f64]) -> Result<usize> {
    // LAPACK's own squared lengths are no more accurate.
    let (rows, slack) = (r.rows(), 1.0 + epsilon(T::ELEMENT).sqrt());
    let pivots = collected(r.view::<T>().diag().iter().map(|&pivot| squared(pivot)))?;
    let mut greedy = rows;
    let beneath = pivots.iter().copied().chain(remainders.iter().map(|length| length * length));
    for (col, mut square) in beneath.enumerate() {
        let above = entries::<T>(r.part(..col.min(rows), col..=col));
        for (row, (&entry, pivot)) in above.iter().zip(&pivots).enumerate().rev() {
            square += squared(entry);
            if square > slack * pivot {
                greedy = greedy.min(row);
            }
        }
    }
    Ok(greedy)
}
