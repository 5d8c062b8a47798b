//! Unblocked LDLᵀ.

use super::columns::{at, keep_loop_simple};
use crate::indefinite::{
    Divisor, Mirror, PairInverse, Pivot, Search, is_passed_over, lower_view, records_in,
    runs_backwards, size,
};
use crate::scalar::with_scalar;
use crate::{Block, Scalar};

/// Factors a symmetric or Hermitian block, and fills in the record of each column.
pub fn ldl(a: &Block, pivots: &Block) {
    assert!(a.is_writable() && pivots.is_writable());
    assert!(a.rows() == a.cols() && pivots.rows() == a.rows());
    // SAFETY: the caller keeps the blocks' invariants.
    with_scalar!(a.element(), factor(a, unsafe { &mut *records_in(pivots) }));
}

fn factor<T: Scalar>(a: &Block, records: &mut [u64]) {
    let (mirror, runs_backwards, order) = (Mirror::of(a), runs_backwards(a), a.rows());
    let a = lower_view(*a);
    // SAFETY: every entry named is in the lower triangle.
    unsafe {
        let entry = |row, col| at::<T>(&a, row, col);
        let diagonal = |index| mirror.on_diagonal(*entry(index, index));
        let mut first = 0;
        while first < order {
            let column = Search { runs_backwards, size_at: |row| size(*entry(row, first)) };
            let (row, largest) = column.largest(first + 1..order).unwrap_or((first, 0.0));
            let sizes = [size(diagonal(first)), largest];
            let pivot = Pivot::choose(first, sizes, row, || {
                let size_at = |each: usize| size(*entry(each.max(row), each.min(row)));
                let rival = Search { runs_backwards, size_at };
                [size(diagonal(row)), rival.largest_beside([first..row, row + 1..order])]
            });
            pivot.record(records);

            let Pivot { last, other, .. } = pivot;
            if other != last {
                (first..last).for_each(|col| entry(last, col).swap(entry(other, col)));
                entry(last, last).swap(entry(other, other));
                *entry(other, last) = mirror.image(*entry(other, last));
                for between in last + 1..other {
                    let (left, right) = (entry(between, last), entry(other, between));
                    (*left, *right) = (mirror.image(*right), mirror.image(*left));
                }
                (other + 1..order).for_each(|row| entry(row, last).swap(entry(row, other)));
            }
            (*entry(first, first), *entry(last, last)) = (diagonal(first), diagonal(last));

            if pivot.is_pair() {
                let pair = [*entry(first, first), *entry(last, first), *entry(last, last)];
                let inverse = PairInverse::for_multipliers(pair, mirror);
                eliminate(&a, [first, last], mirror, |row| inverse.after(row));
            } else if last + 1 < order && !is_passed_over(sizes) {
                let divisor = Divisor::for_multipliers(*entry(first, first), mirror);
                eliminate(&a, [first], mirror, |[x]| [divisor.divide(x)]);
            }
            first = last + 1;
        }
    }
}

/// Updates the columns after a pivot's, and turns the pivot's own into multipliers.
///
/// # Safety
///
/// The block must hold `T`, be writable, and have these columns.
#[inline(always)]
unsafe fn eliminate<T: Scalar, const N: usize>(
    a: &Block,
    cols: [usize; N],
    mirror: Mirror,
    multipliers_of: impl Fn([T; N]) -> [T; N],
) {
    // SAFETY: every entry named is in the lower triangle.
    unsafe {
        let entry = |row, col| at::<T>(a, row, col);
        let is_infinite = (*entry(cols[0], cols[0])).is_infinite();
        for later in cols[N - 1] + 1..a.rows() {
            let multipliers = multipliers_of(cols.map(|col| *entry(later, col)));
            let weights = multipliers.map(|multiplier| mirror.image(multiplier));
            // As in LAPACK, a single pivot makes no NaN of a zero under it, or of its own infinity.
            let is_skipped = N == 1 && (is_infinite || (*entry(later, cols[0])).is_zero());
            for row in later..if is_skipped { later } else { a.rows() } {
                let terms = (0..N).map(|each| *entry(row, cols[each]) * weights[each]);
                *entry(row, later) = terms.fold(*entry(row, later), |sum, term| sum - term);
                keep_loop_simple();
            }
            (0..N).for_each(|each| *entry(later, cols[each]) = multipliers[each]);
        }
    }
}
