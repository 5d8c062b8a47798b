//! Cholesky of a triangle that fits the first cache, a few columns at a time.
//!
//! It works on a padded copy, where whole vectors may reach above the diagonal and below the end.

use num_complex::ComplexFloat;
use num_traits::{Float, One, Zero};

use crate::cpu::scratch::{Scratch, padded_pitch};
use crate::cpu::simd::{Lines, Vector};
use crate::unblocked::is_positive;
use crate::{Block, Scalar};

/// The columns that go together, which is also the side of [`Vector::transpose_square`].
const GROUP: usize = 4;

/// Returns how many columns come before the first bad pivot, where it stops.
pub(super) fn factor<V: Vector>(a: Block) -> usize {
    let (order, padded) = (a.rows(), a.rows().next_multiple_of(GROUP));
    let (pitch, vectors) = (padded_pitch::<V::Entry>(padded), padded.div_ceil(V::LANES));
    let scratch = Scratch::new::<V::Entry>(pitch * padded);
    let l = Lines { start: scratch.start::<V::Entry>(), pitch: pitch as isize };
    V::enabled(
        #[inline(always)]
        // SAFETY: all vectors are inside the copy.
        || unsafe {
            for first in (0..padded / GROUP).map(|group| group * GROUP) {
                // Leftovers in the padding could raise exceptions, or be subnormal and slow.
                for col in first..first + GROUP {
                    for part in first / V::LANES..(first + GROUP).div_ceil(V::LANES) {
                        V::zero().store(l.at(part * V::LANES, col));
                    }
                    for part in order / V::LANES..vectors {
                        V::zero().store(l.at(part * V::LANES, col));
                    }
                }
                copy_group::<V, true>(&a, l, first);
            }
            (order..padded).for_each(|col| l.at(col, col).write(One::one()));
            let mut finished = order;
            for first in (0..padded / GROUP).map(|group| group * GROUP) {
                let mut part = first / V::LANES;
                while part < vectors && first > 0 {
                    part += match vectors - part {
                        1 => subtract_earlier::<V, 1>(l, part * V::LANES, first),
                        _ => subtract_earlier::<V, 2>(l, part * V::LANES, first),
                    };
                }
                let square = factor_square(l.from(first, first));
                for part in (first + GROUP) / V::LANES..vectors {
                    square.solve::<V>(l.from(part * V::LANES, first));
                }
                square.store(l.from(first, first));
                if square.finished < GROUP {
                    finished = order.min(first + square.finished);
                    break;
                }
            }
            for first in (0..padded / GROUP).map(|group| group * GROUP) {
                copy_group::<V, false>(&a, l, first);
            }
            finished
        },
    )
}

/// The factor of a group's diagonal square, by columns. It is found in scalars, since each pivot
/// waits for the one before and a trip through a vector would lengthen that chain.
struct Square<T: Scalar> {
    l: [[T; GROUP]; GROUP],
    reciprocals: [T::Real; GROUP],
    /// The columns before the first bad pivot. The others are zero but for that pivot.
    finished: usize,
}

#[inline(always)]
unsafe fn factor_square<T: Scalar>(a: Lines<T>) -> Square<T> {
    let (mut l, mut reciprocals) = ([[T::zero(); GROUP]; GROUP], [T::Real::zero(); GROUP]);
    for col in 0..GROUP {
        for row in col..GROUP {
            // SAFETY: the caller vouches for the square.
            let mut entry = unsafe { a.at(row, col).read() };
            for earlier in &l[..col] {
                entry -= earlier[row] * earlier[col].conj();
            }
            l[col][row] = if row == col {
                if !is_positive(entry) {
                    l[col][col] = T::from_real(entry.re());
                    return Square { l, reciprocals, finished: col };
                }
                let root = Float::sqrt(entry.re());
                reciprocals[col] = Float::recip(root);
                T::from_real(root)
            } else {
                entry.times_real(reciprocals[col])
            };
        }
    }
    Square { l, reciprocals, finished: GROUP }
}

impl<T: Scalar> Square<T> {
    /// Solves for one vector of each of the group's columns.
    #[inline(always)]
    unsafe fn solve<V: Vector<Entry = T>>(&self, rows: Lines<T>) {
        let mut x = [V::zero(); GROUP];
        for col in 0..GROUP {
            // SAFETY: the caller vouches for the vectors.
            unsafe {
                let mut found = V::load(rows.at(0, col));
                for (&x, l) in x[..col].iter().zip(&self.l) {
                    found = found.minus_product(x, V::splat(l[col].conj()));
                }
                x[col] = found.times(V::splat(T::from_real(self.reciprocals[col])));
                x[col].store(rows.at(0, col));
            }
        }
    }

    #[inline(always)]
    unsafe fn store(&self, to: Lines<T>) {
        for (col, column) in self.l.into_iter().enumerate() {
            // SAFETY: the caller vouches for the square.
            unsafe { to.at(0, col).cast::<[T; GROUP]>().write(column) };
        }
    }
}

/// Applies all earlier columns to `N` vectors of each column of a group, and returns `N`.
#[inline(always)]
unsafe fn subtract_earlier<V: Vector, const N: usize>(
    l: Lines<V::Entry>,
    top: usize,
    first: usize,
) -> usize {
    let at = |part: usize, col: usize| l.at(top + part * V::LANES, col);
    // SAFETY: the caller keeps the rows inside the copy.
    unsafe {
        let mut sums = [[V::zero(); N]; GROUP];
        for earlier in 0..first {
            for (col, sums) in sums.iter_mut().enumerate() {
                let weight = V::splat(l.at(first + col, earlier).read().conj());
                for (part, sum) in sums.iter_mut().enumerate() {
                    *sum = sum.plus_product(V::load(at(part, earlier)), weight);
                }
            }
        }
        for (col, sums) in sums.into_iter().enumerate() {
            for (part, sum) in sums.into_iter().enumerate() {
                V::load(at(part, first + col)).minus(sum).store(at(part, first + col));
            }
        }
    }
    N
}

/// Copies the lower triangle's entries in a group of columns, into the copy or out of it.
#[inline(always)]
unsafe fn copy_group<V: Vector, const INWARDS: bool>(a: &Block, l: Lines<V::Entry>, first: usize) {
    let (order, entries) = (a.rows(), a.entries_mut::<V::Entry>());
    let ends = |row: usize, col: usize| match INWARDS {
        true => (entries.at(row, col), l.at(row, col)),
        false => (l.at(row, col), entries.at(row, col)),
    };
    let below = order.min(first + GROUP);
    let is_contiguous = a.row_stride() == 1 || a.col_stride() == 1;
    let squares = if is_contiguous { (order - below) / GROUP } else { 0 };
    // SAFETY: all entries are inside the copy, and inside the lower triangle of `a`.
    unsafe {
        for top in (0..squares).map(|square| below + square * GROUP) {
            if a.row_stride() == 1 {
                for (from, to) in [0, 1, 2, 3].map(|col| ends(top, first + col)) {
                    from.copy_to_nonoverlapping(to, GROUP);
                }
            } else {
                let rows = Lines { start: entries.at(top, first), pitch: a.row_stride() };
                match INWARDS {
                    true => V::transpose_square(rows, l.from(top, first)),
                    false => V::transpose_square(l.from(top, first), rows),
                }
            }
        }
        for row in 0..GROUP {
            for col in 0..if first + row < order { row + 1 } else { 0 } {
                let (from, to) = ends(first + row, first + col);
                to.write(from.read());
            }
        }
        for row in below + squares * GROUP..order {
            for (from, to) in [0, 1, 2, 3].map(|col| ends(row, first + col)) {
                to.write(from.read());
            }
        }
    }
}
