//! The Frobenius norm in one plain pass, for entries that need no scaling.

use super::columns::{at, column};
use super::vectorized;
use crate::indefinite::Mirror;
use crate::scalar::with_scalar;
use crate::{Block, Diagonal, Scalar, Structure};

/// A larger number counts as this one, so that no sum overflows.
const HUGE: f64 = f64::from_bits((1023 + 480) << 52);

/// Of a general, symmetric or Hermitian block with contiguous columns. It is `None` if an entry is
/// huge or NaN, or if all are so small that underflow may have mattered.
pub fn frobenius_norm(a: &Block) -> Option<f64> {
    assert!(a.row_stride() == 1 && !matches!(a.structure(), Structure::Triangular(..)));
    assert!(a.is_whole_matrix() && (a.rows() == a.cols() || !a.structure().is_mirrored()));
    let sum = with_scalar!(a.element(), sum_of_squares(a));
    (1.0 / (HUGE * HUGE)..HUGE * HUGE).contains(&sum).then(|| sum.sqrt())
}

fn sum_of_squares<T: Scalar>(a: &Block) -> f64 {
    // A compiler that knew the limit would square first and choose afterwards, which overflows.
    let (limit, mut total) = (std::hint::black_box(HUGE), 0.0);
    vectorized(
        #[inline(always)]
        || {
            let (triangle, mirror) = (a.structure().triangle(), Mirror::of(a));
            let strict =
                triangle.map_or(*a, |half| a.with(Structure::Triangular(half, Diagonal::Unit)));
            let (mut wide, mut narrow, mut last, mut diagonal) = ([0.0; 16], [0.0; 4], [0.0], 0.0);
            for col in 0..a.cols() {
                // SAFETY: the block stores these entries, next to each other.
                let entries = unsafe { column::<T>(a, strict.stored_rows(col), col) };
                let rest = add_runs(&mut narrow, add_runs(&mut wide, entries, limit), limit);
                add_runs(&mut last, rest, limit);
                if triangle.is_some() {
                    // SAFETY: the block is square.
                    diagonal += square(mirror.on_diagonal(unsafe { *at::<T>(a, col, col) }), limit);
                }
            }
            let quarter =
                |i: usize| (wide[i] + wide[i + 4]) + (wide[i + 8] + wide[i + 12]) + narrow[i];
            let sum = (quarter(0) + quarter(1)) + (quarter(2) + quarter(3)) + last[0];
            total = if triangle.is_some() { 2.0 * sum + diagonal } else { sum };
        },
    );
    total
}

/// Adds whole runs of `N` squares to as many sums, and returns the entries that are left.
#[inline(always)]
fn add_runs<'e, T: Scalar, const N: usize>(
    sums: &mut [f64; N],
    entries: &'e [T],
    limit: f64,
) -> &'e [T] {
    let (runs, rest) = entries.as_chunks::<N>();
    for run in runs {
        (0..N).for_each(|lane| sums[lane] += square(run[lane], limit));
    }
    rest
}

#[inline(always)]
fn square<T: Scalar>(entry: T, limit: f64) -> f64 {
    let of_part = |part: f64| (if part.abs() > limit { limit } else { part.abs() }).powi(2);
    let entry = entry.to_coefficient();
    if T::ELEMENT.is_complex() { of_part(entry.re) + of_part(entry.im) } else { of_part(entry.re) }
}
