//! Unblocked Householder QR of a few columns. faer's skips small columns, unlike LAPACK's.

use super::pack::copy;
use super::scratch::Scratch;
use super::simd::Vector;
use crate::interruption::checkpoint;
use crate::unblocked::{dot, make_reflector};
use crate::{Block, Scalar};

pub(super) const LEAF_WIDTH: usize = 8;

pub(super) fn qr_leaf<V: Vector>(a: Block, t: Block) {
    let (rows, cols) = (a.rows(), a.cols());
    let scratch = Scratch::new::<V::Entry>(rows * cols);
    let contiguous = scratch.block(a.element(), [rows, cols], rows);
    copy::<V>(&a, &contiguous);
    // SAFETY: the scratch has this size, and nothing else uses it meanwhile.
    let columns = unsafe { std::slice::from_raw_parts_mut(scratch.start(), rows * cols) };
    V::enabled(
        #[inline(always)]
        || factor::<V::Entry>(columns, rows, t),
    );
    copy::<V>(&contiguous, &a);
}

#[inline(always)]
fn factor<T: Scalar>(columns: &mut [T], rows: usize, t: Block) {
    let (cols, t) = (t.cols(), t.entries_mut::<T>());
    for step in 0..cols {
        checkpoint();
        let (earlier, rest) = columns.split_at_mut(step * rows);
        let (column, later) = rest.split_at_mut(rows);
        let tau = make_reflector::<T, true>(&mut column[step..]);
        let tail = &column[step + 1..];

        for other in later.chunks_exact_mut(rows).filter(|_| !tau.is_zero()) {
            let correction =
                tau.conj() * (other[step] + dot::<T, true>(tail, true, &other[step + 1..]));
            other[step] -= correction;
            other[step + 1..].iter_mut().zip(tail).for_each(|(x, &v)| *x -= v * correction);
        }
        let mut overlaps = Vec::with_capacity(step);
        for other in earlier.chunks_exact(rows) {
            overlaps.push((other[step] + dot::<T, true>(tail, true, &other[step + 1..])).conj());
        }
        for row in 0..step {
            let sum = (row..step).fold(T::zero(), |sum, k| sum + t.get(row, k) * overlaps[k]);
            t.set(row, step, -tau * sum);
        }
        t.set(step, step, tau);
        (step + 1..cols).for_each(|row| t.set(row, step, T::zero()));
    }
}
