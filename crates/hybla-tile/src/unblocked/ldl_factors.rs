//! Work with LDLᵀ's factors in LAPACK's form, where an exchange comes between any two pivots' columns.

use super::columns::{
    at, column, column_mut, conjugated_if, subtract_multiple, sum_in_lanes, value,
};
use super::vectorized;
use crate::indefinite::{
    FIRST_OF_PAIR, Mirror, PairInverse, Pivot, distance, lower_view, records_in, runs_backwards,
};
use crate::interruption::checkpoint_in;
use crate::scalar::with_scalar;
use crate::{Block, Scalar, spans};

/// So many of B's columns share one pass over the factors.
const SIDES_TOGETHER: usize = 16;
/// From this length on, a sum is worth cutting into more independent parts.
const LONG_COLUMN: usize = 64;

/// What [`apply_ldl`] multiplies by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LdlOperator {
    /// The matrix that was factored.
    Matrix,
    /// Its inverse.
    Inverse,
    /// The inverse of D alone.
    InverseOfD,
}

/// B ← FB. The factors are a symmetric or Hermitian block, which may be conjugated.
pub fn apply_ldl(operator: LdlOperator, factors: &Block, pivots: &Block, b: &Block) {
    let order = b.rows();
    assert!([factors.rows(), factors.cols(), pivots.rows()] == [order; 3]);
    assert!(factors.element() == b.element() && b.is_writable());
    // SAFETY: nothing writes the pivots while they are applied.
    let records = unsafe { &*records_in(pivots) };
    assert!(Pivot::all(records).all(|pivot| pivot.first <= pivot.last && pivot.other < order));
    let b = if runs_backwards(factors) { b.upside_down() } else { *b };
    let (mirror, a) = (Mirror::of(factors), lower_view(*factors));
    for cols in spans(b.cols(), SIDES_TOGETHER) {
        let sweep = Sweep { a, mirror, b: b.part(.., cols) };
        with_scalar!(b.element(), apply(operator, &sweep, records));
    }
}

fn apply<T: Scalar>(operator: LdlOperator, sweep: &Sweep, records: &[u64]) {
    vectorized(
        #[inline(always)]
        // SAFETY: `apply_ldl` has checked the blocks and the pivots.
        || unsafe {
            for pivot in Pivot::all(records) {
                checkpoint_in(&sweep.a);
                if operator != LdlOperator::InverseOfD {
                    sweep.exchange::<T>(pivot);
                }
                match operator {
                    LdlOperator::Matrix => sweep.gather(pivot, T::one()),
                    LdlOperator::Inverse => sweep.spread(pivot, T::one()),
                    LdlOperator::InverseOfD => {}
                }
                sweep.apply_d::<T>(pivot, operator != LdlOperator::Matrix);
            }
            for pivot in Pivot::all(records).rev() {
                checkpoint_in(&sweep.a);
                match operator {
                    LdlOperator::Matrix => sweep.spread(pivot, -T::one()),
                    LdlOperator::Inverse => sweep.gather(pivot, -T::one()),
                    LdlOperator::InverseOfD => break,
                }
                sweep.exchange::<T>(pivot);
            }
        },
    );
}

/// Lower views of the factors and of B. For each method, both must hold `T` and have the pivot's rows.
struct Sweep<'a> {
    a: Block<'a>,
    mirror: Mirror,
    b: Block<'a>,
}

impl Sweep<'_> {
    #[inline(always)]
    unsafe fn exchange<T>(&self, Pivot { last, other, .. }: Pivot) {
        for side in 0..self.b.cols() {
            // SAFETY: the caller's promise.
            unsafe { at::<T>(&self.b, last, side).swap(at(&self.b, other, side)) };
        }
    }

    #[inline(always)]
    unsafe fn apply_d<T: Scalar>(&self, pivot: Pivot, inverted: bool) {
        let (Self { a, mirror, b }, Pivot { first, last, .. }) = (self, pivot);
        // SAFETY: the caller's promise.
        unsafe {
            let [top, bottom] = [first, last].map(|row| mirror.on_diagonal(value(a, row, row)));
            let sides = (0..b.cols()).map(|side| (at::<T>(b, first, side), at::<T>(b, last, side)));
            if !pivot.is_pair() {
                return sides.for_each(|(x, _)| {
                    *x = if inverted { (*x).divided_by(top) } else { *x * top }
                });
            }
            let below = value::<T>(a, last, first);
            let above = mirror.image(below);
            if inverted {
                // A column is solved for as a row is with the transpose.
                let inverse = PairInverse::new([top, above, bottom], *mirror);
                sides.for_each(|(x, y)| [*x, *y] = inverse.after([*x, *y]));
            } else {
                sides.for_each(|(x, y)| {
                    [*x, *y] = [top * *x + above * *y, below * *x + bottom * *y]
                });
            }
        }
    }

    /// Subtracts the pivot's multipliers, times its rows and this sign, from the rows below.
    #[inline(always)]
    unsafe fn spread<T: Scalar>(&self, pivot: Pivot, sign: T) {
        let Self { a, b, .. } = self;
        // SAFETY: the caller's promise.
        unsafe {
            for col in pivot.first..pivot.last + 1 {
                for side in 0..b.cols() {
                    let weight = (*at::<T>(b, col, side)).times_real(sign.re());
                    match self.slices::<T>(pivot, col, side) {
                        Some((l, x)) if a.is_conjugated() => subtract_multiple(x, weight, l, true),
                        Some((l, x)) => subtract_multiple(x, weight, l, false),
                        None => (pivot.last + 1..b.rows()).for_each(|row| {
                            *at::<T>(b, row, side) -= value::<T>(a, row, col) * weight
                        }),
                    }
                }
            }
        }
    }

    /// Adds the mirror image of the multipliers, times the rows below and this sign, to the pivot's.
    #[inline(always)]
    unsafe fn gather<T: Scalar>(&self, pivot: Pivot, sign: T) {
        let Self { a, mirror, b } = self;
        let conjugates = T::ELEMENT.is_complex() && a.is_conjugated() != mirror.conjugates();
        // SAFETY: the caller's promise.
        unsafe {
            for col in pivot.first..pivot.last + 1 {
                for side in 0..b.cols() {
                    let sum = match self.slices::<T>(pivot, col, side) {
                        Some((l, x)) if l.len() < LONG_COLUMN => {
                            sum_in_lanes::<T, 4>(l, conjugates, x)
                        }
                        Some((l, x)) => sum_in_lanes::<T, 16>(l, conjugates, x),
                        None => (pivot.last + 1..b.rows()).fold(T::zero(), |sum, row| {
                            let multiplier = conjugated_if(conjugates, *at::<T>(a, row, col));
                            sum + multiplier * *at::<T>(b, row, side)
                        }),
                    };
                    *at::<T>(b, col, side) += sum.times_real(sign.re());
                }
            }
        }
    }

    /// What lies below the pivot in a column of each, if both are long and contiguous the same way.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "blocks do not own their entries")]
    unsafe fn slices<T>(&self, pivot: Pivot, col: usize, side: usize) -> Option<(&[T], &mut [T])> {
        let Self { a, b, .. } = self;
        let len = b.rows() - pivot.last - 1;
        let lowest = match (a.row_stride(), b.row_stride()) {
            _ if len < 8 => return None,
            (1, 1) => pivot.last + 1,
            (-1, -1) => b.rows() - 1,
            _ => return None,
        };
        // SAFETY: so many entries follow the one with the lowest address.
        Some(unsafe {
            (column(a, lowest..lowest + len, col), column_mut(b, lowest..lowest + len, side))
        })
    }
}

/// Makes an ordinary triangular factor of a copy of some columns, which start on the diagonal of a
/// lower view: takes D's entries out, and applies the later exchanges. There is a record for each row.
pub fn apply_later_exchanges(l: &Block, pivots: &Block) {
    fn exchange<T: Scalar>(l: &Block, records: &[u64]) {
        let entries = l.entries_mut::<T>();
        for col in 0..l.cols() {
            checkpoint_in(l);
            let is_paired = records[col] == FIRST_OF_PAIR;
            if is_paired {
                entries.set(col + 1, col, T::zero());
            }
            for (row, &record) in records.iter().enumerate().skip(col + 1 + usize::from(is_paired))
            {
                // SAFETY: both rows were checked.
                unsafe { entries.at(row, col).swap(entries.at(row + distance(record), col)) };
            }
        }
    }
    // SAFETY: nothing writes the pivots while they are applied.
    let records = unsafe { &*records_in(pivots) };
    assert!(records.iter().enumerate().all(|(row, &record)| row + distance(record) < l.rows()));
    with_scalar!(l.element(), exchange(l, records));
}
