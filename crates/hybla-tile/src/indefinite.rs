//! What every form of the dense LDLᵀ shares: Bunch and Kaufman's rule, and the record of its choices.
//!
//! The factors lie as LAPACK stores them. An exchange moves the rows and columns that are still to
//! be factored, and leaves the finished columns alone. An upper triangle is factored from its last
//! column, so rows and columns are counted here in its [`lower_view`].

use std::ops::Range;

use crate::scalar::normal_reciprocal;
use crate::{Block, Element, Scalar, Structure, Triangle};

/// (1 + √17) / 8, with which two single pivots allow the same growth as one pair.
const THRESHOLD: f64 = 0.640_388_203_202_207_6;

/// The record of a column that is not yet factored.
pub const PENDING: u64 = 0;
/// A record's low bits tell the column's part in its pivot. The others are the distance down to
/// the row that it was exchanged with. `cuda/ldl.cu` writes the same.
const KIND_BITS: u32 = 2;
const SINGLE: u64 = 1;
pub(crate) const FIRST_OF_PAIR: u64 = 2;
const SECOND_OF_PAIR: u64 = 3;

/// One diagonal block of D, of one column or of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pivot {
    /// Its first column.
    pub first: usize,
    /// The same, or the next.
    pub last: usize,
    /// What `last` was exchanged with. It is no earlier.
    pub other: usize,
}

impl Pivot {
    /// The pivots that a whole factorization's records stand for, in their order.
    #[inline(always)]
    pub fn all(records: &[u64]) -> impl DoubleEndedIterator<Item = Self> + Clone {
        records.iter().enumerate().filter_map(|(last, &record)| {
            let kind = record % (1 << KIND_BITS);
            let first = last - usize::from(kind == SECOND_OF_PAIR);
            (kind != FIRST_OF_PAIR).then_some(Self { first, last, other: last + distance(record) })
        })
    }

    /// Whether it has two columns.
    #[inline(always)]
    pub fn is_pair(self) -> bool {
        self.first != self.last
    }

    /// Writes the records of its columns.
    #[inline(always)]
    pub fn record(self, records: &mut [u64]) {
        let kind = if self.is_pair() { SECOND_OF_PAIR } else { SINGLE };
        records[self.first] = FIRST_OF_PAIR;
        records[self.last] = ((self.other - self.last) as u64) << KIND_BITS | kind;
    }

    /// Chooses the pivot at column `first`, given the sizes of its diagonal entry and of the
    /// largest below, which is in `row`. `inspect` gives the same two for the whole of column `row`.
    #[inline(always)]
    pub(crate) fn choose(
        first: usize,
        [diagonal, largest]: [f64; 2],
        row: usize,
        inspect: impl FnOnce() -> [f64; 2],
    ) -> Self {
        let in_place = Self { first, last: first, other: first };
        if diagonal.is_nan() || diagonal >= THRESHOLD * largest {
            return in_place;
        }
        let [rival, beside_rival] = inspect();
        // The bound may underflow, which must not let a zero pass. As in LAPACK, an infinity does.
        let may_stay = diagonal > 0.0 || beside_rival.is_infinite();
        if may_stay && diagonal >= THRESHOLD * largest * (largest / beside_rival) {
            in_place
        } else if rival >= THRESHOLD * beside_rival {
            Self { first, last: first, other: row }
        } else {
            Self { first, last: first + 1, other: row }
        }
    }
}

/// Whether a column with the sizes that [`Pivot::choose`] takes is left as it is, and eliminates nothing.
#[inline(always)]
pub(crate) fn is_passed_over([diagonal, largest]: [f64; 2]) -> bool {
    diagonal.is_nan() || diagonal == 0.0 && largest == 0.0
}

/// One column of a lower view, as LAPACK searches it: in the order of memory, taking only what is
/// larger. So a NaN counts only if the search starts with it.
pub(crate) struct Search<F> {
    pub(crate) runs_backwards: bool,
    pub(crate) size_at: F,
}

impl<F: Fn(usize) -> f64> Search<F> {
    /// The row and size of the largest entry, unless there is none.
    #[inline(always)]
    pub(crate) fn largest(&self, rows: Range<usize>) -> Option<(usize, f64)> {
        let sizes = rows.map(|row| (row, (self.size_at)(row)));
        let larger = |best: (_, f64), next: (_, f64)| if next.1 > best.1 { next } else { best };
        if self.runs_backwards { sizes.rev().reduce(larger) } else { sizes.reduce(larger) }
    }

    /// The largest size on either side of the diagonal. If one side gives NaN, the one below decides.
    #[inline(always)]
    pub(crate) fn largest_beside(&self, [above, below]: [Range<usize>; 2]) -> f64 {
        let above = self.largest(above).map_or(0.0, |(_, size)| size);
        self.largest(below).map_or(above, |(_, below)| if above > below { above } else { below })
    }

    /// The row that the search starts with, if it holds NaN.
    #[inline(always)]
    pub(crate) fn leading_nan(&self, mut rows: Range<usize>) -> Option<usize> {
        let start = if self.runs_backwards { rows.next_back() } else { rows.next() };
        start.filter(|&row| (self.size_at)(row).is_nan())
    }
}

#[inline(always)]
pub(crate) fn distance(record: u64) -> usize {
    (record >> KIND_BITS) as usize
}

/// The records in a contiguous column of indices.
#[inline(always)]
pub(crate) fn records_in(pivots: &Block) -> *mut [u64] {
    assert!(pivots.row_stride() == 1 || pivots.rows() <= 1);
    std::ptr::slice_from_raw_parts_mut(pivots.entries::<u64>().at(0, 0), pivots.rows())
}

/// Whether a symmetric or Hermitian block is factored from its last column.
#[inline(always)]
pub fn runs_backwards(a: &Block) -> bool {
    a.structure().triangle() == Some(Triangle::Upper)
}

/// A general view of such a block, in which the stored triangle is the lower one.
#[inline(always)]
pub fn lower_view(a: Block) -> Block {
    if runs_backwards(&a) { a.upside_down().t().upside_down().t() } else { a }
        .with(Structure::General)
}

/// Panics unless the blocks suit [`ldl_panel`](crate::FactorizationKernels::ldl_panel).
pub fn check_panel(a: &Block, pivots: &Block, workspace: &Block) {
    assert!(a.structure().is_mirrored() && a.is_whole_matrix());
    assert!(pivots.element() == Element::Index && (1..=a.rows()).contains(&pivots.rows()));
    assert!(workspace.element() == a.element() && workspace.row_stride() == 1);
    assert_eq!([workspace.rows(), workspace.cols()], [a.rows(), 2 * pivots.rows() + 2]);
    assert!([a, pivots, workspace].iter().all(|block| block.is_writable()));
}

/// What pivots are compared by: |re| + |im|.
#[inline(always)]
pub(crate) fn size<T: Scalar>(entry: T) -> f64 {
    T::from_real(entry.l1_norm()).to_coefficient().re
}

/// How the entries of one triangle give those of the other.
#[derive(Clone, Copy)]
pub struct Mirror {
    conjugates: bool,
}

impl Mirror {
    /// That of a symmetric or Hermitian block.
    #[inline(always)]
    pub fn of(a: &Block) -> Self {
        Self { conjugates: matches!(a.structure(), Structure::Hermitian(_)) }
    }

    /// Whether it is that of a Hermitian block.
    #[inline(always)]
    pub fn conjugates(self) -> bool {
        self.conjugates
    }

    /// The entry across the diagonal.
    #[inline(always)]
    pub fn image<T: Scalar>(self, entry: T) -> T {
        if self.conjugates { entry.conj() } else { entry }
    }

    /// What counts of an entry on the diagonal.
    #[inline(always)]
    pub fn on_diagonal<T: Scalar>(self, entry: T) -> T {
        if self.conjugates { T::from_real(entry.re()) } else { entry }
    }
}

/// Divides many entries by one.
#[derive(Clone, Copy)]
pub(crate) struct Divisor<T> {
    value: T,
    reciprocal: Option<T>,
}

impl<T: Scalar> Divisor<T> {
    #[inline(always)]
    pub(crate) fn new(value: T) -> Self {
        Self { value, reciprocal: normal_reciprocal(value) }
    }

    /// For a single pivot. That of a Hermitian matrix is real, so the reciprocal of zero is infinite.
    #[inline(always)]
    pub(crate) fn for_multipliers(value: T, mirror: Mirror) -> Self {
        match mirror.conjugates && value.is_zero() {
            true => Self { value, reciprocal: Some(T::from_coefficient(f64::INFINITY.into())) },
            false => Self::new(value),
        }
    }

    #[inline(always)]
    pub(crate) fn divide(self, entry: T) -> T {
        match self.reciprocal {
            Some(reciprocal) => entry * reciprocal,
            None => entry.divided_by(self.value),
        }
    }
}

/// The inverse of a pair. All is relative to the entry off its diagonal, so that nothing is squared.
#[derive(Clone, Copy)]
pub(crate) struct PairInverse<T> {
    above: Divisor<T>,
    below: Divisor<T>,
    /// The first diagonal entry over `above`, and the last over `below`.
    ratios: [T; 2],
    /// The product of `above` and `below`, over the determinant.
    scale: T,
}

impl<T: Scalar> PairInverse<T> {
    #[inline(always)]
    pub(crate) fn new([first, below, last]: [T; 3], mirror: Mirror) -> Self {
        let below = Divisor::new(below);
        let above = Divisor {
            value: mirror.image(below.value),
            reciprocal: below.reciprocal.map(|reciprocal| mirror.image(reciprocal)),
        };
        let ratios = [above.divide(first), below.divide(last)];
        let scale = T::one().divided_by(mirror.on_diagonal(ratios[0] * ratios[1]) - T::one());
        Self { above, below, ratios, scale }
    }

    /// For a factorization. LAPACK's `hetrf` divides the entry off the diagonal by its modulus, so
    /// an infinite one makes the multipliers NaN.
    #[inline(always)]
    pub(crate) fn for_multipliers(pair: [T; 3], mirror: Mirror) -> Self {
        let mut inverse = Self::new(pair, mirror);
        if T::ELEMENT.is_complex() && mirror.conjugates && !pair[1].is_finite() {
            inverse.scale = T::from_coefficient(f64::NAN.into());
        }
        inverse
    }

    /// The product of a row and the inverse.
    #[inline(always)]
    pub(crate) fn after(&self, [x, y]: [T; 2]) -> [T; 2] {
        [
            self.above.divide(self.ratios[1] * x - y) * self.scale,
            self.below.divide(self.ratios[0] * y - x) * self.scale,
        ]
    }
}
