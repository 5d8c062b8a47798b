//! Iterative refinement: each step computes the residual in double precision, and corrects X with
//! factors in single precision.
//!
//! X is accepted only when each equation holds to the rounding errors of its own terms. That does
//! not show that A is regular, since B may happen to lie in its range. So one more column, the
//! *probe*, solves Ax = 0 from a start with no pattern, and has to vanish.

use hybla_tile::{Block, Coefficient, Order, Scalar};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Zip, s};

use crate::allocate::{collected, zeros};
use crate::tuning::MOST_REFINEMENTS;
use crate::{Computation, Factors, Form, MatrixRef, Result};

/// A componentwise backward error that needs no further step.
const CONVERGED: f64 = 2.0 * f64::EPSILON;
/// What may be left of the probe. A null vector would keep about all of its start.
const VANISHED: f64 = 1e-7;

impl Computation<'_> {
    /// Gives the number of corrections, or `None` as soon as their rate shows that they would be too
    /// many. The solution is then left alone. `units` are the sizes of A's columns.
    pub(super) fn refine<T: Scalar, N: Scalar>(
        &mut self,
        [a, b, solution]: [MatrixRef; 3],
        factors: &Factors,
        units: &[f64],
    ) -> Result<Option<usize>> {
        // The last column of each array is the probe's.
        let ([n, sides], own) = (b.shape(), s![.., ..b.cols()]);
        let new = || zeros::<T>([n, sides + 1], Order::ColumnMajor);
        let (mut right, mut x, mut residual, mut terms) = (new()?, new()?, new()?, new()?);
        self.copy(b, writable(&mut right).part(.., ..sides))?;
        self.correct::<T, N>(factors, right.slice(own), x.slice_mut(own))?;
        for (row, entry) in x.column_mut(sides).into_iter().enumerate() {
            *entry = T::from_coefficient(Coefficient::cis(((row + 1) as f64).powi(2)) / units[row]);
        }

        // Long sums may keep the error above `CONVERGED`. This much implies LAPACK's normwise test.
        let floor =
            (n as f64).sqrt() * f64::EPSILON / if T::ELEMENT.is_complex() { 7.0 } else { 4.0 };
        let [mut last_error, mut last_probe] = [f64::INFINITY; 2];
        for steps in 0..=MOST_REFINEMENTS {
            let x_so_far = MatrixRef::from(Block::of(&x));
            residual.assign(&right);
            self.product(-T::one(), a, x_so_far, T::one(), writable(&mut residual))?;
            let probe = worst(x.column(sides).iter().zip(units).map(|(&x, unit)| size(x) * unit));
            let is_done = |error: f64| {
                probe <= VANISHED
                    && error <= floor
                    && (error <= CONVERGED || error > last_error / 2.0)
            };
            // The terms take a pass over A. Those of an earlier X will do, except to accept this one.
            let mut error = backward_error(residual.slice(own), terms.slice(own));
            if steps == 0 || is_done(error) {
                terms.zip_mut_with(&right, |term, &b| *term = T::from_real(b.l1_norm()));
                let sums = writable(&mut terms).part(.., ..sides);
                self.add_product_of_magnitudes(a, x_so_far.part(.., ..sides), sums)?;
                error = backward_error(residual.slice(own), terms.slice(own));
            }
            if is_done(error) {
                return self.copy(x_so_far.part(.., ..sides), solution).map(|()| Some(steps));
            }
            let left = MOST_REFINEMENTS - steps;
            if !reaches(floor, [last_error, error], left)
                || !reaches(VANISHED, [last_probe, probe], left)
            {
                break;
            }
            [last_error, last_probe] = [error, probe];
            self.correct::<T, N>(factors, residual.view(), x.view_mut())?;
        }
        Ok(None)
    }

    /// X ← X + A⁻¹R by the narrow factors. Each column is scaled to about 1, to keep it in range.
    fn correct<T: Scalar, N: Scalar>(
        &mut self,
        factors: &Factors,
        residual: ArrayView2<T>,
        mut x: ArrayViewMut2<T>,
    ) -> Result {
        let largest = |col| worst(residual.column(col).into_iter().map(|&entry| size(entry)));
        // Any scale but a power of two could give the probe's correction the digits of its start.
        let scale = |col| largest(col).max(f64::MIN_POSITIVE).log2().floor().exp2();
        let scales = collected((0..x.ncols()).map(scale))?;
        let scales = ndarray::aview1(&scales);
        let mut narrow = zeros::<N>([x.nrows(), x.ncols()], Order::ColumnMajor)?;
        Zip::from(&mut narrow).and(residual).and_broadcast(scales).for_each(|narrow, r, &scale| {
            *narrow = N::from_coefficient(r.to_coefficient() / scale);
        });
        self.solve::<N>(factors, Form::Plain, writable(&mut narrow))?;
        Zip::from(&mut x).and(&narrow).and_broadcast(scales).for_each(|x, narrow, &scale| {
            *x += T::from_coefficient(narrow.to_coefficient() * scale);
        });
        Ok(())
    }
}

/// Whether an error that goes on falling as in the last step is at the goal after so many more.
fn reaches(goal: f64, [before, now]: [f64; 2], steps: usize) -> bool {
    now <= goal || now * (now / before).powi(steps as i32) <= goal
}

/// The largest |B − AX| / (|A||X| + |B|), or infinity if either is not finite.
fn backward_error<T: Scalar>(residual: ArrayView2<T>, terms: ArrayView2<T>) -> f64 {
    let ratio = |(&residual, &terms): (&T, &T)| match size(terms) {
        f64::INFINITY => f64::INFINITY,
        _ if residual.is_zero() => 0.0,
        terms => size(residual) / terms,
    };
    worst(residual.t().iter().zip(terms.t()).map(ratio))
}

/// The largest, where NaN counts as infinity.
fn worst(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |most, value| if value.is_nan() { f64::INFINITY } else { value.max(most) })
}

fn size<T: Scalar>(entry: T) -> f64 {
    entry.to_coefficient().l1_norm()
}

fn writable<T: Scalar>(array: &mut Array2<T>) -> MatrixRef<'_> {
    Block::of_mut(array).into()
}
