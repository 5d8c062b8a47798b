//! What the kernels' tests share: every kind of vector, teams, and matrices.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array2, ArrayRef2, ShapeBuilder};

use super::Team;
use crate::{Coefficient, Scalar};

/// Calls `case::<V>()` for this processor's vectors, the portable ones, and arrays of AVX-512's shape.
macro_rules! for_every_vector {
    ($case:ident) => {{
        use num_complex::{Complex32, Complex64};
        use $crate::cpu::simd::Portable;
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{__m256, __m256d, __m512, __m512d};
            use $crate::cpu::simd::{pairs::Pairs, x86};
            if x86::has_avx2() {
                $case::<__m256>();
                $case::<__m256d>();
                $case::<Pairs<__m256>>();
                $case::<Pairs<__m256d>>();
            }
            if x86::has_avx512() {
                $case::<__m512>();
                $case::<__m512d>();
            }
        }
        $case::<Portable<f64, 8, 8, true>>();
        $case::<Portable<f32, 4>>();
        $case::<Portable<f64, 2>>();
        $case::<Portable<Complex32, 2>>();
        $case::<Portable<Complex64, 1>>();
    }};
}
pub(super) use for_every_vector;

/// A team of which only some threads turn up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Threads {
    pub(super) size: usize,
    pub(super) present: usize,
}

pub(super) const ALONE: Threads = Threads { size: 1, present: 1 };
pub(super) const FULL: Threads = Threads { size: 5, present: 5 };
pub(super) const DESERTED: Threads = Threads { size: 5, present: 1 };

impl Team for Threads {
    fn size(&self) -> usize {
        self.size
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        let next = AtomicUsize::new(0);
        let work = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&index| index < count)
                .for_each(piece)
        };
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..self.present.min(count)).map(|_| scope.spawn(work)).collect();
            work();
            for helper in helpers {
                helper.join().unwrap_or_else(|payload| resume_unwind(payload));
            }
        });
    }
}

/// Parts from −`bound` to `bound` in steps of `step`, scattered by a hash.
fn scattered<T: Scalar>(
    shape: (usize, usize),
    by_columns: bool,
    bound: f64,
    step: f64,
) -> Array2<T> {
    let part = |seed: usize| {
        let mixed =
            (0..3).fold(seed as u64, |x, _| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        (mixed >> 20) as f64 % (2.0 * bound / step + 1.0) * step - bound
    };
    Array2::from_shape_fn(shape.set_f(by_columns), |(i, j)| {
        let seed = 2 * (1 + i * shape.1 + j);
        T::from_coefficient(Coefficient::new(part(seed), part(seed + 1)))
    })
}

/// Small enough that their products are exact in any order.
pub(super) fn integers<T: Scalar>(shape: (usize, usize), by_columns: bool) -> Array2<T> {
    scattered(shape, by_columns, 3.0, 1.0)
}

pub(super) fn fractions<T: Scalar>(shape: (usize, usize), by_columns: bool) -> Array2<T> {
    scattered(shape, by_columns, 1.0, 0.5f64.powi(20))
}

pub(super) fn number<T: Scalar>(value: f64) -> T {
    T::from_coefficient(value.into())
}

pub(super) fn widened<T: Scalar>(matrix: &ArrayRef2<T>) -> Array2<Coefficient> {
    Array2::from_shape_fn(matrix.dim(), |at| matrix[at].to_coefficient())
}

/// ‖Ax − LUx‖∞ / (n ε ‖A‖∞) for a fixed x with parts of at most 1. NaN stays NaN.
pub(super) fn residual<T: Scalar>([a, l, u]: [&Array2<Coefficient>; 3]) -> f64 {
    let x = fractions::<Coefficient>((a.ncols(), 1), true).remove_axis(ndarray::Axis(1));
    let error: f64 = (a.dot(&x) - l.dot(&u.dot(&x))).iter().map(|z| z.norm()).fold(0.0, larger);
    let norm = a.rows().into_iter().map(|row| row.iter().map(|z| z.norm()).sum()).fold(0.0, larger);
    let epsilon = if T::ELEMENT.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON };
    error / (a.ncols() as f64 * epsilon * norm)
}

fn larger(x: f64, y: f64) -> f64 {
    if x.is_nan() || x > y { x } else { y }
}
