//! Unblocked LDLᵀ.

use super::columns::{at, keep_loop_simple};
use crate::indefinite::{
    Divisor, Mirror, PairInverse, Pivot, lower_view, records_in, runs_backwards, size,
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
    let (mirror, takes_last_tie, order) = (Mirror::of(a), runs_backwards(a), a.rows());
    let a = lower_view(*a);
    // SAFETY: every entry named is in the lower triangle.
    unsafe {
        let entry = |row, col| at::<T>(&a, row, col);
        let diagonal = |index| mirror.on_diagonal(*entry(index, index));
        let mut first = 0;
        while first < order {
            let (mut row, mut largest) = (first, 0.0);
            for each in first + 1..order {
                let size = size(*entry(each, first));
                if size > largest || takes_last_tie && size == largest {
                    (row, largest) = (each, size);
                }
            }
            let pivot = Pivot::choose(first, [size(diagonal(first)), largest], row, || {
                let others = (first..order).filter(|&each| each != row);
                let sizes = others.map(|each| size(*entry(each.max(row), each.min(row))));
                [size(diagonal(row)), sizes.fold(0.0, |most, x| if x > most { x } else { most })]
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
                let inverse = PairInverse::new(pair, mirror);
                eliminate(&a, [first, last], mirror, |row| inverse.after(row));
            } else if last + 1 < order {
                let divisor = Divisor::new(*entry(first, first));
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
        for later in cols[N - 1] + 1..a.rows() {
            let multipliers = multipliers_of(cols.map(|col| *entry(later, col)));
            let weights = multipliers.map(|multiplier| mirror.image(multiplier));
            for row in later..a.rows() {
                let terms = (0..N).map(|each| *entry(row, cols[each]) * weights[each]);
                *entry(row, later) = terms.fold(*entry(row, later), |sum, term| sum - term);
                keep_loop_simple();
            }
            (0..N).for_each(|each| *entry(later, cols[each]) = multipliers[each]);
        }
    }
}
