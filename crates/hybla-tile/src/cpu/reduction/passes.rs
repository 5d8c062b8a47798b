//! Single reflectors, each applied in as few passes over a column-major block as it takes.
//!
//! All is inlined, so that a caller with constant sizes gets its loops unrolled.

use num_complex::ComplexFloat;
use num_traits::{One, Zero};

use crate::Scalar;
use crate::cpu::simd::{Lines, Vector};
use crate::unblocked::{dot, make_reflector};

/// Runs the body for each vector of a range of rows, with the lanes that it fills unless those are all.
macro_rules! for_vectors {
    ($rows:expr, |$row:ident, $lanes:ident| $body:block) => {
        let std::ops::Range { start: mut $row, end } = $rows;
        while $row + V::LANES <= end {
            let $lanes = || None;
            $body
            $row += V::LANES;
        }
        if $row < end {
            let $lanes = || Some(0..end - $row);
            $body
        }
    };
}

/// H = I − τvvᴴ, with v's leading 1 written out.
///
/// Like all vectors here, v and its conjugate have room up to a whole number of [`Vector`]s, and
/// are finite there.
#[derive(Clone, Copy)]
pub(super) struct Reflector<T> {
    pub(super) tau: T,
    pub(super) v: *mut T,
    conj_v: *mut T,
}

impl<T: Scalar> Reflector<T> {
    /// The identity, in room for v and its conjugate.
    #[inline(always)]
    pub(super) fn new([v, conj_v]: [*mut T; 2]) -> Self {
        Self { tau: T::zero(), v, conj_v: if T::ELEMENT.is_complex() { conj_v } else { v } }
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        Self { tau: self.tau.conj(), v: self.conj_v, conj_v: self.v }
    }

    /// The same, with its vectors taken from a later row on.
    #[inline(always)]
    pub(super) fn from(self, row: usize) -> Self {
        Self { v: self.v.wrapping_add(row), conj_v: self.conj_v.wrapping_add(row), ..self }
    }

    /// Becomes the H for which Hᴴx = βe₁, where x is what v holds now. Returns β, which is real.
    #[inline(always)]
    pub(super) unsafe fn generate(&mut self, len: usize) -> T {
        // SAFETY: the caller vouches for the vectors.
        unsafe {
            self.tau = make_reflector::<T, false>(std::slice::from_raw_parts_mut(self.v, len));
            let beta = self.v.replace(T::one());
            for row in 0..if T::ELEMENT.is_complex() { len } else { 0 } {
                *self.conj_v.add(row) = (*self.v.add(row)).conj();
            }
            beta
        }
    }

    /// The same for the first row of a block.
    #[inline(always)]
    pub(super) unsafe fn generate_from_row(&mut self, a: Lines<T>, len: usize) -> T {
        // SAFETY: the caller vouches for the row and the vectors.
        unsafe {
            for col in 0..len {
                *self.v.add(col) = *a.at(0, col);
            }
            self.generate(len)
        }
    }
}

/// w ← τAv, so that AH = A − wvᴴ.
#[inline(always)]
pub(super) unsafe fn project<V: Vector>(
    a: Lines<V::Entry>,
    [rows, cols]: [usize; 2],
    right: Reflector<V::Entry>,
    w: *mut V::Entry,
) {
    const AT_ONCE: usize = 4;
    // SAFETY: the caller vouches for the block and the vectors.
    unsafe {
        w.write_bytes(0, rows.next_multiple_of(V::LANES));
        let factor = |col: usize| right.tau * *right.v.add(col);
        for first in (0..cols / AT_ONCE).map(|group| group * AT_ONCE) {
            let mut factors = [V::zero(); AT_ONCE];
            for (col, splat) in factors.iter_mut().enumerate() {
                *splat = V::splat(factor(first + col));
            }
            for_vectors!(0..rows, |row, lanes| {
                let mut sum = V::load(w.add(row));
                for (col, &factor) in factors.iter().enumerate() {
                    sum = sum.plus_product(factor, V::load_some(a.at(row, first + col), lanes()));
                }
                sum.store(w.add(row));
            });
        }
        for col in cols - cols % AT_ONCE..cols {
            let factor = V::splat(factor(col));
            for_vectors!(0..rows, |row, lanes| {
                let entries = V::load_some(a.at(row, col), lanes());
                V::load(w.add(row)).plus_product(factor, entries).store(w.add(row));
            });
        }
    }
}

/// A ← Lᴴ(A − wvᴴ), for a left reflector L and the v of a right one. Either may be left out.
#[inline(always)]
pub(super) unsafe fn reflect<V: Vector>(
    a: Lines<V::Entry>,
    [rows, cols]: [usize; 2],
    left: Option<Reflector<V::Entry>>,
    right: Option<(*mut V::Entry, Reflector<V::Entry>)>,
) {
    // SAFETY: the caller vouches for the block and the vectors.
    unsafe {
        for col in 0..cols {
            let factor = V::splat(right.map_or(Zero::zero(), |(_, it)| *it.conj_v.add(col)));
            let mut weight = V::zero();
            if let Some(left) = left {
                for_vectors!(0..rows, |row, lanes| {
                    let mut x = V::load_some(a.at(row, col), lanes());
                    if let Some((w, _)) = right {
                        x = x.minus_product(factor, V::load(w.add(row)));
                    }
                    weight = weight.plus_product(x, V::load_some(left.conj_v.add(row), lanes()));
                });
                weight = V::splat(left.tau.conj() * weight.sum());
            }
            // Taking the first term off again costs less than storing the column twice.
            for_vectors!(0..rows, |row, lanes| {
                let mut x = V::load_some(a.at(row, col), lanes());
                if let Some((w, _)) = right {
                    x = x.minus_product(factor, V::load(w.add(row)));
                }
                if let Some(left) = left {
                    x = x.minus_product(weight, V::load(left.v.add(row)));
                }
                x.store_some(a.at(row, col), lanes());
            });
        }
    }
}

/// A ← LᴴAR, where L becomes the reflector that clears AR's first column. That column is not
/// written: its first entry is returned. `w` is a spare vector.
#[inline(always)]
pub(super) unsafe fn reflect_and_clear<V: Vector>(
    a: Lines<V::Entry>,
    [rows, cols]: [usize; 2],
    left: &mut Reflector<V::Entry>,
    right: Reflector<V::Entry>,
    w: *mut V::Entry,
) -> V::Entry {
    // SAFETY: the caller vouches for the block and the vectors.
    unsafe {
        project::<V>(a, [rows, cols], right, w);
        for_vectors!(0..rows, |row, lanes| {
            V::load_some(a.at(row, 0), lanes()).minus(V::load(w.add(row))).store(left.v.add(row));
        });
        let beta = left.generate(rows);
        reflect::<V>(a.from(0, 1), [rows, cols - 1], Some(*left), Some((w, right.from(1))));
        beta
    }
}

/// Turns τAv for a Hermitian A into the w for which HᴴAH = A − vwᴴ − wvᴴ.
#[inline(always)]
pub(super) unsafe fn share_between_sides<T: Scalar>(h: Reflector<T>, w: *mut T, len: usize) {
    // SAFETY: the caller vouches for the vectors, which are distinct.
    let [w, v] = [w, h.v].map(|start| unsafe { std::slice::from_raw_parts_mut(start, len) });
    let two = T::Real::one() + T::Real::one();
    let half = (h.tau.conj() * dot::<T, false>(v, true, w)).re() / two;
    for (entry, &own) in w.iter_mut().zip(&*v) {
        *entry -= own.times_real(half);
    }
}

/// A ← HᴴAH for a Hermitian A that stores both its triangles. `w` is a spare vector.
#[inline(always)]
pub(super) unsafe fn reflect_both_sides<V: Vector>(
    a: Lines<V::Entry>,
    order: usize,
    h: Reflector<V::Entry>,
    w: *mut V::Entry,
) {
    // SAFETY: the caller vouches for the block and the vectors.
    unsafe {
        project::<V>(a, [order; 2], h, w);
        share_between_sides(h, w, order);
        for col in 0..order {
            let (of_v, of_w) = (V::splat((*w.add(col)).conj()), V::splat(*h.conj_v.add(col)));
            for_vectors!(0..order, |row, lanes| {
                let x = V::load_some(a.at(row, col), lanes());
                let x = x.minus_product(of_v, V::load(h.v.add(row)));
                x.minus_product(of_w, V::load(w.add(row))).store_some(a.at(row, col), lanes());
            });
        }
    }
}

/// One pass over some columns of a Hermitian A's lower triangle, with vectors that are indexed like
/// its rows. It takes off vwᴴ + wvᴴ. Given a reflector, it then adds the terms of A times its v
/// to one vector, but for those of the other triangle, whose sums it writes to a second.
#[inline(always)]
pub(super) unsafe fn pass_over_triangle<V: Vector>(
    a: Lines<V::Entry>,
    cols: std::ops::Range<usize>,
    order: usize,
    [v, w]: [*mut V::Entry; 2],
    next: Option<Reflector<V::Entry>>,
    [sums, mirrored]: [*mut V::Entry; 2],
) {
    // SAFETY: the caller vouches for the triangle and the vectors.
    unsafe {
        for col in cols {
            let (of_v, of_w) = ((*w.add(col)).conj(), (*v.add(col)).conj());
            let diagonal = *a.at(col, col) - of_v * *v.add(col) - of_w * *w.add(col);
            let own = next.map_or(Zero::zero(), |h| *h.v.add(col));
            let (of_v, of_w, factor) = (V::splat(of_v), V::splat(of_w), V::splat(own));
            let mut sum = V::zero();
            macro_rules! visit {
                ($row:expr, $lanes:expr) => {
                    let x = V::load_some(a.at($row, col), $lanes)
                        .minus_product(of_v, V::load_some(v.add($row), $lanes))
                        .minus_product(of_w, V::load_some(w.add($row), $lanes));
                    x.store_some(a.at($row, col), $lanes);
                    if let Some(h) = next {
                        sum = sum.plus_product(x, V::load(h.conj_v.add($row)));
                        V::load(sums.add($row)).plus_product(factor, x).store(sums.add($row));
                    }
                };
            }
            // Starting on a whole vector keeps the others aligned.
            let top = col - col % V::LANES;
            visit!(top, Some(col - top..V::LANES.min(order - top)));
            for_vectors!(top + V::LANES..order, |row, lanes| {
                visit!(row, lanes());
            });
            // The diagonal entry went into both sums.
            if next.is_some() {
                *mirrored.add(col) = sum.sum().conj() - diagonal * own;
            }
        }
    }
}
