//! Between the records of pivots and LAPACK's `ipiv`.
//!
//! That holds the row, counted from 1, that each column was exchanged with. Both columns of a pair
//! hold the negative of the one exchange that it has.

use hybla_tile::Triangle;
use hybla_tile::indefinite::Pivot;

/// The index in the matrix of a place in the order of elimination, or the reverse.
#[inline(always)]
pub(super) fn turned(triangle: Triangle, order: usize, index: usize) -> usize {
    if triangle == Triangle::Lower { index } else { order - 1 - index }
}

/// Calls `store` with each index of `ipiv` and its value.
#[inline(always)]
pub fn to_ipiv(records: &[u64], triangle: Triangle, mut store: impl FnMut(usize, isize)) {
    let turned = |place| turned(triangle, records.len(), place);
    for pivot in Pivot::all(records) {
        let row = turned(pivot.other) as isize + 1;
        let value = if pivot.is_pair() { -row } else { row };
        [pivot.first, pivot.last].into_iter().for_each(|place| store(turned(place), value));
    }
}

/// Fills in the records. It is `None` if no factorization could have given this `ipiv`.
#[inline(always)]
pub fn from_ipiv(
    ipiv: impl Fn(usize) -> i64,
    triangle: Triangle,
    records: &mut [u64],
) -> Option<()> {
    let (order, mut first) = (records.len(), 0);
    let turned = |index| (index < order).then(|| turned(triangle, order, index));
    while first < order {
        let value = ipiv(turned(first)?);
        let last = first + usize::from(value < 0);
        let other = turned(usize::try_from(value.unsigned_abs()).ok()?.checked_sub(1)?)?;
        if other < last || ipiv(turned(last)?) != value {
            return None;
        }
        Pivot { first, last, other }.record(records);
        first = last + 1;
    }
    Some(())
}
