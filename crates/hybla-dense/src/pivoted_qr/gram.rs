//! Predicts QR's pivots by Cholesky with diagonal pivoting.
//!
//! The factor of AᴴA is R, and the diagonal of each Schur complement holds the squared lengths of
//! the columns' remainders. So both choose alike, until those squares have shrunk to about √ε of
//! what they were. Half their digits have then cancelled, which is where LAPACK too measures again.

use hybla_tile::{Alone, Block, Coefficient, CpuKernels, Kernels, Order, ProductKernels};
use hybla_tile::{Scalar, Structure, Triangle, spans};

use super::on_host::{OnHost, as_column, entries};
use super::stepwise::suits_loops;
use super::{first_largest, squared};
use crate::allocate::{Short, short_zeros, zeros};
use crate::drivers::{epsilon, smallest_safe};
use crate::tuning::{FEWEST_PREDICTED_PIVOTS, WIDEST_PREDICTED_SHAPE};
use crate::{Computation, Outcome, Result, cholesky};

const LOWER: Structure = Structure::Hermitian(Triangle::Lower);
/// Stopping this far short of √ε leaves room for the errors of long sums.
const MARGIN: f64 = 16.0;

impl Computation<'_> {
    /// The first few exchanges, as distances. `None` if A is too small or too wide, if the square
    /// of its `longest` column is out of range, or if there is no memory for AᴴA.
    pub(super) fn predict_pivots<T: Scalar>(
        &mut self,
        a: Block,
        longest: f64,
    ) -> Result<Option<Short<u64>>> {
        let (n, steps, shortest) =
            (a.cols(), a.rows().min(a.cols()), smallest_safe(T::ELEMENT).sqrt());
        if self.allows_direct_forms() && (steps < FEWEST_PREDICTED_PIVOTS || suits_loops(&a))
            || n > WIDEST_PREDICTED_SHAPE * a.rows()
            || longest.is_nan()
            || !(2.0 * shortest..shortest.recip()).contains(&longest)
        {
            return Ok(None);
        }
        // With an odd number of cache lines in a column, a row's entries do not evict each other.
        let line = 64 / size_of::<T>();
        let Ok(mut gram) = zeros::<T>([n.next_multiple_of(line) | line, n], Order::ColumnMajor)
        else {
            return Ok(None);
        };
        let gram = Block::of_mut(&mut gram).part(..n, ..);
        self.rank_update(T::one(), a.h().into(), None, T::zero(), gram.with(LOWER).into())?;

        let (mut squares, mut distances) = (short_zeros::<f64>(2 * n)?, short_zeros(steps)?);
        let mut count = [0];
        let blocks =
            [gram, as_column(&mut squares), as_column(&mut distances), as_column(&mut count)];
        let multiply_adds = cholesky::multiply_adds(n) - cholesky::multiply_adds(n - steps);
        OnHost { name: "pivots", blocks, multiply_adds, steps, body: choose::<T> }.run(self)?;
        distances.truncate(count[0] as usize);
        Ok(Some(distances))
    }
}

/// Only the pivots are wanted, so the factor's earlier panels are left as they are.
fn choose<T: Scalar>(
    kernels: &mut dyn Kernels,
    [gram, squares, distances, count]: [Block; 4],
) -> Outcome {
    let (n, distances, count) = (gram.rows(), entries::<u64>(distances), entries::<u64>(count));
    let (initial, remaining) = entries::<f64>(squares).split_at_mut(n);
    let view = gram.view::<T>();
    initial.iter_mut().zip(view.diag()).for_each(|(square, x)| *square = x.to_coefficient().re);
    remaining.copy_from_slice(initial);
    let (shrinkage, mut floor) = (MARGIN * epsilon(T::ELEMENT).sqrt(), f64::INFINITY);

    for panel in spans(distances.len(), n.isqrt().next_multiple_of(16).min(96)) {
        for step in panel.clone() {
            let other = first_largest(remaining, step);
            let pivot = remaining[other];
            if pivot < floor {
                // A column that has been chosen can no longer mislead, however long it was.
                floor = shrinkage * initial[first_largest(initial, step)];
                floor = floor.max(smallest_safe(T::ELEMENT));
                if pivot < floor {
                    return Ok(());
                }
            }
            (distances[step], count[0]) = ((other - step) as u64, step as u64 + 1);
            initial.swap(step, other);
            remaining.swap(step, other);
            exchange::<T>(gram, panel.start, step, other);

            // This is over before a worker could wake.
            let (row, below) = gram.part(step.., panel.start..step).split_rows(1);
            let column = gram.part(step + 1.., step..=step);
            CpuKernels::new(&Alone).gemm(-Coefficient::ONE, below, row.h(), 1.0.into(), column)?;
            let weight = T::from_coefficient(pivot.sqrt().recip().into()).re();
            let mut has_broken_down = false;
            for (entry, square) in entries::<T>(column).iter_mut().zip(&mut remaining[step + 1..]) {
                *entry = entry.times_real(weight);
                *square -= squared(*entry);
                has_broken_down |= *square < -pivot;
            }
            if has_broken_down {
                return Ok(());
            }
        }
        if panel.end < distances.len() {
            let (factor, rest) = (gram.part(panel.end.., panel.clone()), panel.end..);
            kernels.subtract_product(
                factor,
                factor.h(),
                gram.part(rest.clone(), rest).with(LOWER),
            )?;
        }
    }
    Ok(())
}

/// Exchanges two rows and the same two columns below the diagonal, from column `first` on.
fn exchange<T: Scalar>(gram: Block, first: usize, near: usize, far: usize) {
    if near == far {
        return;
    }
    let mut lower = gram.view_mut::<T>();
    (first..near).for_each(|col| lower.swap([near, col], [far, col]));
    for between in near + 1..far {
        let across = lower[[between, near]].conj();
        lower[[between, near]] = std::mem::replace(&mut lower[[far, between]], across).conj();
    }
    lower[[far, near]] = lower[[far, near]].conj();
    let [near, far] = [near, far].map(|col| entries::<T>(gram.part(far + 1.., col..=col)));
    near.swap_with_slice(far);
}
