//! Reductions in one stage, for a matrix that fits in one core's caches.

use super::passes::{
    Reflector, pass_over_triangle, reflect, reflect_and_clear, share_between_sides,
};
use crate::cpu::scratch::{Scratch, padded_pitch};
use crate::cpu::simd::{Lines, Vector};
use crate::interruption::checkpoint_in;
use crate::{Block, Scalar};

/// Zeroed vectors for a matrix of this order, which last as long as the scratch.
fn vectors<T: Scalar, const N: usize>(order: usize) -> (Scratch, [*mut T; N]) {
    let pitch = padded_pitch::<T>(order);
    let scratch = Scratch::new::<T>(N * pitch);
    let start = scratch.start::<T>();
    // SAFETY: the scratch has this size.
    unsafe { start.write_bytes(0, N * pitch) };
    (scratch, std::array::from_fn(|index| start.wrapping_add(index * pitch)))
}

fn real<T: Scalar>(entry: T) -> f64 {
    entry.to_coefficient().re
}

/// Each step's update waits for the next one's product, so that both take one pass.
pub(super) fn tridiagonalize<V: Vector>(matrix: Block, tau: Block, condensed: Block) {
    let (order, tau, condensed) =
        (matrix.rows(), tau.entries_mut::<V::Entry>(), condensed.entries_mut::<f64>());
    let a = Lines { start: matrix.entries_mut::<V::Entry>().at(0, 0), pitch: matrix.col_stride() };
    let (_scratch, [mut v, mut w, mut next_v, mut next_w, conj_v, mirrored]) =
        vectors::<V::Entry, _>(order);
    V::enabled(
        #[inline(always)]
        // SAFETY: all rows and columns are below the order, and the vectors are long enough.
        || unsafe {
            for step in 0..order {
                checkpoint_in(&matrix);
                let sums = [next_w, mirrored];
                pass_over_triangle::<V>(a, step..step + 1, order, [v, w], None, sums);
                condensed.set(step, 0, real(*a.at(step, step)));
                let (first, len) = (step + 1, order - step - 1);
                if len == 0 {
                    break;
                }
                let whole = Reflector::new([next_v, conj_v]);
                let mut h = whole.from(first);
                h.v.copy_from_nonoverlapping(a.at(first, step), len);
                condensed.set(step, 1, real(h.generate(len)));
                a.at(first, step).copy_from_nonoverlapping(h.v, len);
                tau.set(0, step, h.tau);

                next_w.add(first).write_bytes(0, len);
                pass_over_triangle::<V>(a, first..order, order, [v, w], Some(whole), sums);
                for row in first..order {
                    *next_w.add(row) = h.tau * (*next_w.add(row) + *mirrored.add(row));
                }
                share_between_sides(h, next_w.add(first), len);
                (v, w, next_v, next_w) = (next_v, next_w, v, w);
            }
        },
    );
}

pub(super) fn bidiagonalize<V: Vector>(matrix: Block, taus: [Block; 2], condensed: Block) {
    let (order, condensed) = (matrix.rows(), condensed.entries_mut::<f64>());
    let [left_tau, right_tau] = taus.map(Block::entries_mut::<V::Entry>);
    let a = Lines { start: matrix.entries_mut::<V::Entry>().at(0, 0), pitch: matrix.col_stride() };
    let (_scratch, [u, conj_u, v, conj_v, w]) = vectors::<V::Entry, _>(order);
    let (mut left, mut right) = (Reflector::new([u, conj_u]), Reflector::new([v, conj_v]));
    V::enabled(
        #[inline(always)]
        // SAFETY: all rows and columns are below the order, and the vectors are long enough.
        || unsafe {
            for step in 0..order {
                checkpoint_in(&matrix);
                let (rest, len) = (a.from(step, step), order - step);
                let beta = if step == 0 {
                    u.copy_from_nonoverlapping(rest.start, len);
                    let beta = left.generate(len);
                    reflect::<V>(rest.from(0, 1), [len, len - 1], Some(left), None);
                    beta
                } else {
                    reflect_and_clear::<V>(rest, [len, len], &mut left, right.conj(), w)
                };
                condensed.set(step, 0, real(beta));
                rest.start.copy_from_nonoverlapping(u, len);
                left_tau.set(0, step, left.tau);
                if len > 1 {
                    condensed.set(step, 1, real(right.generate_from_row(rest.from(0, 1), len - 1)));
                    for col in 1..len {
                        *rest.at(0, col) = *v.add(col - 1);
                    }
                    right_tau.set(0, step, right.tau);
                }
            }
        },
    );
}
