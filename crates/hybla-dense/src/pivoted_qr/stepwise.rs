//! Pivoted QR one column at a time, by the method of Quintana-Ortí, Sun and Bischof.
//!
//! Within a panel the remainder is A − VFᴴ, of which a step computes only its own column and row.
//! The row tells how much shorter each column has become. The rest is one product for each panel.

use hybla_tile::{Block, Coefficient, Kernels, Norm, Scalar};

use super::on_host::{OnHost, as_column, entries};
use super::{first_largest, loops, squared};
use crate::allocate::short_zeros;
use crate::drivers::epsilon;
use crate::tuning::{MOST_PIVOTED_IN_LOOPS, PIVOTED_PANEL_WIDTH, TALLEST_PIVOTED_IN_LOOPS};
use crate::{Computation, Outcome, Result};

/// Stands for a length that has lost too many digits, until it is measured again.
const STALE: f64 = -1.0;

impl Computation<'_> {
    /// Takes as many steps as there are τ, given the lengths of A's columns.
    pub(super) fn factor_stepwise<T: Scalar>(
        &mut self,
        a: Block,
        lengths: &mut [f64],
        distances: &mut [u64],
        tau: &mut [T],
    ) -> Result {
        let (m, n, steps) = (a.rows(), a.cols(), tau.len());
        let width = if suits_loops(&a) { 1 } else { PIVOTED_PANEL_WIDTH.min(steps) };
        let (mut f, mut measured) = (short_zeros::<T>(n * width)?, short_zeros(n)?);
        measured.copy_from_slice(lengths);
        let (f, tau) = (Block::of_columns_mut(&mut f, [n, width]), as_column(tau));
        let blocks =
            [a, f, tau, as_column(lengths), as_column(&mut measured), as_column(distances)];
        let multiply_adds =
            (0..steps).map(|step| 2.0 * (m - step) as f64 * (n - step) as f64).sum();
        OnHost { name: "qr_steps", blocks, multiply_adds, steps, body: factor::<T> }.run(self)
    }
}

pub(super) fn suits_loops(a: &Block) -> bool {
    a.bytes() <= MOST_PIVOTED_IN_LOOPS
        && a.rows() <= TALLEST_PIVOTED_IN_LOOPS
        && a.row_stride() == 1
}

fn factor<T: Scalar>(
    kernels: &mut dyn Kernels,
    [a, f, tau, current, measured, distances]: [Block; 6],
) -> Outcome {
    let mut lengths = Lengths { current: entries(current), measured: entries(measured) };
    let (distances, mut first) = (entries::<u64>(distances), 0);
    for step in 0..distances.len() {
        let (other, done) = (lengths.bring_longest_to(step), step - first);
        distances[step] = (other - step) as u64;
        if other != step {
            let [near, far] = [step, other].map(|col| entries::<T>(a.part(.., col..=col)));
            near.swap_with_slice(far);
            (0..done).for_each(|col| entries::<T>(f.part(.., col..=col)).swap(step, other));
        }

        let (tau, next) = (tau.part(step..=step, ..), step + 1);
        let is_looped = done == 0 && suits_loops(&a.part(step.., step..));
        if is_looped {
            loops::reflect(a.part(step.., step..), entries::<T>(tau));
        } else {
            reflect_lazily::<T>(kernels, a.part(step.., first..), f.part(first.., ..=done), tau)?;
        }
        let is_last = next == distances.len();
        let has_stale = !is_last && lengths.shorten::<T>(next, a.part(step..next, next..));
        if is_looped {
            first = next;
        } else if is_last || has_stale || next - first == f.cols() {
            let (v, rest) = a.part(next.., first..).split_cols(next - first);
            kernels.subtract_product(v, f.part(next.., ..v.cols()).h(), rest)?;
            first = next;
        }
        if has_stale {
            lengths.measure_stale(kernels, next, a.part(next.., next..))?;
        }
    }
    Ok(())
}

/// One step on A's rows from the diagonal down, and its columns from the panel's first on. F has a
/// row for each of those columns, and its last column is the new one.
fn reflect_lazily<T: Scalar>(kernels: &mut dyn Kernels, a: Block, f: Block, tau: Block) -> Outcome {
    let (done, next) = (f.cols() - 1, f.cols());
    let ((earlier, new), v) = (f.split_cols(done), a.part(.., done..next));
    kernels.subtract_product(a.part(.., ..done), earlier.part(done..next, ..).h(), v)?;
    kernels.qr_leaf(v, tau)?;
    let diagonal = std::mem::replace(&mut entries::<T>(v)[0], T::one());

    // The panel's own rows of F are spent, and take the overlaps of v with the reflectors before it.
    let tau = entries::<T>(tau)[0].to_coefficient();
    kernels.gemm(tau, a.h(), v, Coefficient::ZERO, new)?;
    kernels.subtract_product(
        earlier.part(next.., ..),
        new.part(..done, ..),
        new.part(next.., ..),
    )?;
    let (weights, row) = a.part(..1, ..).split_cols(next);
    kernels.subtract_product(weights, f.part(next.., ..).h(), row)?;
    entries::<T>(v)[0] = diagonal;
    Ok(())
}

/// Those of the columns' remainders.
struct Lengths<'l> {
    current: &'l mut [f64],
    /// As they were when they were last computed from the entries.
    measured: &'l mut [f64],
}

impl Lengths<'_> {
    /// Tells where it was.
    fn bring_longest_to(&mut self, place: usize) -> usize {
        let other = first_largest(self.current, place);
        self.current.swap(place, other);
        self.measured.swap(place, other);
        other
    }

    /// Takes a finished row out of the columns from `first` on, and tells whether any is now stale.
    /// By the rule of Drmač and Bujanović it is, once half the digits of its square have cancelled.
    fn shorten<T: Scalar>(&mut self, first: usize, row: Block) -> bool {
        let (least, mut has_stale) = (epsilon(T::ELEMENT).sqrt().sqrt(), false);
        let lengths = self.current[first..].iter_mut().zip(&self.measured[first..]);
        for ((length, &measured), entry) in lengths.zip(row.view::<T>().row(0)) {
            if *length != 0.0 {
                let share = entry.to_coefficient() / *length;
                let share =
                    if T::ELEMENT.is_complex() { squared(share) } else { squared(share.re) };
                *length *= (1.0 - share).max(0.0).sqrt();
                if *length <= least * measured {
                    (*length, has_stale) = (STALE, true);
                }
            }
        }
        has_stale
    }

    /// `rest` holds the remainders of the columns from `first` on.
    fn measure_stale(&mut self, kernels: &mut dyn Kernels, first: usize, rest: Block) -> Outcome {
        let mut start = 0;
        for run in self.current[first..].chunk_by_mut(|&x, &y| (x == STALE) == (y == STALE)) {
            let cols = start..start + run.len();
            start = cols.end;
            if run[0] == STALE {
                kernels.column_norms(
                    Norm::Euclidean,
                    rest.part(.., cols.clone()),
                    as_column(run),
                )?;
                self.measured[first..][cols].copy_from_slice(run);
            }
        }
        Ok(())
    }
}
