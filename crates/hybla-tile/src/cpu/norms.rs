//! [`NormKernels`] on the CPU.

use super::reduce::{Reduction, reduce_columns};
use super::scratch::collected;
use super::{CpuKernels, Outcome, Team};
use crate::scalar::with_scalar;
use crate::{Block, Coefficient, Norm, NormKernels, Scalar, spans};

/// Blue's method: numbers above `HUGE` are divided by `SCALE` before they are squared, and those
/// below its reciprocal are multiplied by it. The twins of these are in `norms.cu`.
const HUGE: f64 = f64::from_bits((1023 + 480) << 52);
const SCALE: f64 = f64::from_bits((1023 + 600) << 52);

impl NormKernels for CpuKernels<'_> {
    fn column_norms(&mut self, norm: Norm, a: Block, out: Block) -> Outcome {
        assert_eq!((out.rows(), out.cols()), (a.cols(), 1));
        with_scalar!(a.element(), column_norms(self.team, norm, a, out));
        Ok(())
    }

    fn add_product_of_magnitudes(&mut self, a: Block, x: Block, y: Block) -> Outcome {
        assert_eq!((a.rows(), a.cols(), x.cols()), (y.rows(), x.rows(), y.cols()));
        with_scalar!(a.element(), add_product_of_magnitudes(self.team, a, x, y));
        Ok(())
    }
}

fn column_norms<T: Scalar>(team: &dyn Team, norm: Norm, a: Block, out: Block) {
    let out = out.entries_mut::<f64>();
    let write = |col, [total]: [f64; 1]| out.set(col, 0, total);
    match norm {
        Norm::Largest => reduce_columns::<T, _, _>(team, LargestModulus, a, write),
        Norm::Sum => reduce_columns::<T, _, _>(team, Moduli, a, write),
        Norm::Euclidean => reduce_columns::<T, _, _>(team, Squares, a, |col, sums| {
            write(col, [Squares::root(sums)]);
        }),
    }
}

fn add_product_of_magnitudes<T: Scalar>(team: &dyn Team, a: Block, x: Block, y: Block) {
    for cols in spans(x.cols(), 4) {
        let add = if cols.len() <= 2 { add_columns::<T, 2> } else { add_columns::<T, 4> };
        add(team, a, x.part(.., cols.clone()), y.part(.., cols));
    }
}

/// One pass over A, for up to `N` columns.
fn add_columns<T: Scalar, const N: usize>(team: &dyn Team, a: Block, x: Block, y: Block) {
    let (len, cols, x, y) = (x.rows(), x.cols(), x.entries::<T>(), y.entries_mut::<T>());
    // Spare columns repeat the last, so they raise no exception of their own.
    let weights =
        collected((0..N * len).map(|at| magnitude(x.get(at % len, (at / len).min(cols - 1)))));
    let weights = Weighted::<N>(std::array::from_fn(|col| &weights[col * len..][..len]));
    reduce_columns::<T, _, N>(team, weights, a.t(), |row, sums| {
        for (col, sum) in sums.into_iter().enumerate().take(cols) {
            y.set(row, col, T::from_coefficient(y.get(row, col).to_coefficient() + sum));
        }
    });
}

#[inline(always)]
fn magnitude<T: Scalar>(entry: T) -> f64 {
    let Coefficient { re, im } = entry.to_coefficient();
    if T::ELEMENT.is_complex() { re.abs() + im.abs() } else { re.abs() }
}

/// |entry / unit|², and the unit that keeps it in range.
#[inline(always)]
fn scaled_square<T: Scalar>(entry: T) -> (f64, f64) {
    let Coefficient { re, im } = entry.to_coefficient();
    let size = if T::ELEMENT.is_complex() && im.abs() > re.abs() { im.abs() } else { re.abs() };
    let (factor, unit) = match size {
        _ if T::ELEMENT.is_single_precision() => (1.0, 1.0),
        _ if size > HUGE => (1.0 / SCALE, SCALE),
        _ if size < 1.0 / HUGE => (SCALE, 1.0 / SCALE),
        _ => (1.0, 1.0),
    };
    let (re, im) = (re * factor, im * factor);
    (if T::ELEMENT.is_complex() { re * re + im * im } else { re * re }, unit)
}

#[derive(Clone, Copy)]
struct Moduli;

impl Reduction<1> for Moduli {
    #[inline(always)]
    fn terms<T: Scalar>(self, entry: T, _row: usize) -> [f64; 1] {
        if !T::ELEMENT.is_complex() {
            return [magnitude(entry)];
        }
        let (square, unit) = scaled_square(entry);
        let Coefficient { re, im } = entry.to_coefficient();
        let is_infinite = re.is_infinite() | im.is_infinite();
        [if is_infinite { f64::INFINITY } else { square.sqrt() * unit }]
    }
}

#[derive(Clone, Copy)]
struct LargestModulus;

impl Reduction<1> for LargestModulus {
    #[inline(always)]
    fn terms<T: Scalar>(self, entry: T, row: usize) -> [f64; 1] {
        Moduli.terms(entry, row)
    }

    /// Moduli are ordered as their bits are, and NaN comes last.
    #[inline(always)]
    fn join(total: f64, term: f64) -> f64 {
        f64::from_bits(total.to_bits().max(term.to_bits()))
    }
}

/// The sums of the small, the middling and the large squares, each in its own unit.
#[derive(Clone, Copy)]
struct Squares;

impl Squares {
    fn root([small, middling, large]: [f64; 3]) -> f64 {
        if small + large == 0.0 || (small + middling + large).is_nan() {
            return (small + middling + large).sqrt();
        }
        (small.sqrt() / SCALE).hypot(middling.sqrt()).hypot(large.sqrt() * SCALE)
    }
}

impl Reduction<3> for Squares {
    #[inline(always)]
    fn terms<T: Scalar>(self, entry: T, _row: usize) -> [f64; 3] {
        let (square, unit) = scaled_square(entry);
        let share = |own: f64| if unit == own { square } else { 0.0 };
        [share(1.0 / SCALE), share(1.0), share(SCALE)]
    }
}

/// Magnitudes times each of `N` vectors, which have an entry for every row.
#[derive(Clone, Copy)]
struct Weighted<'w, const N: usize>([&'w [f64]; N]);

impl<const N: usize> Reduction<N> for Weighted<'_, N> {
    #[inline(always)]
    fn terms<T: Scalar>(self, entry: T, row: usize) -> [f64; N] {
        // SAFETY: the row is one of the matrix's.
        std::array::from_fn(|col| magnitude(entry) * unsafe { self.0[col].get_unchecked(row) })
    }
}
