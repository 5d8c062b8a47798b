//! A reflector on a remainder that lies in the caches.

use std::array::from_fn;

use hybla_tile::{Block, Scalar, unblocked};

use super::on_host::entries;

const LANES: usize = 4;
/// One column's sum would wait for each addition in turn, and read the reflector again.
const COLUMNS: usize = 4;

/// Turns A's first column into a reflector, and applies its adjoint to the others.
pub(super) fn reflect<T: Scalar>(a: Block, tau: &mut [T]) {
    let (v, others) = a.split_cols(1);
    unblocked::qr(v, tau);
    let grouped = if tau[0].is_zero() { 0 } else { others.cols() / COLUMNS * COLUMNS };
    let (tail, weight) = (&entries::<T>(v)[1..], tau[0].conj());
    unblocked::vectorized(
        #[inline(always)]
        || {
            for first in (0..grouped).step_by(COLUMNS) {
                // SAFETY: these columns are contiguous as the first is, and each is taken once.
                let column = |col: usize| unsafe {
                    let offset = (first + col) as isize * others.col_stride();
                    let start = others.start().cast::<T>().offset(offset);
                    std::slice::from_raw_parts_mut(start, tail.len() + 1)
                };
                reflect_group(weight, tail, from_fn(column));
            }
        },
    );
    unblocked::reflect(v, tau, true, others.part(.., grouped..));
}

#[inline(always)]
fn reflect_group<T: Scalar>(weight: T, tail: &[T], columns: [&mut [T]; COLUMNS]) {
    let (runs, rest) = tail.as_chunks::<LANES>();
    let bodies: [_; COLUMNS] =
        from_fn(|col| &columns[col][1..].as_chunks::<LANES>().0[..runs.len()]);
    let mut sums = [[T::zero(); LANES]; COLUMNS];
    for (index, v) in runs.iter().enumerate() {
        for (sums, body) in sums.iter_mut().zip(bodies) {
            *sums = from_fn(|lane| sums[lane] + v[lane].conj() * body[index][lane]);
        }
    }
    let corrections: [T; COLUMNS] = from_fn(|col| {
        let (x, lanes) = (&columns[col], sums[col]);
        let ends = rest.iter().zip(&x[x.len() - rest.len()..]);
        let sum = ends.fold(x[0], |sum, (v, &x)| sum + v.conj() * x);
        weight * (sum + ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])))
    });
    for (x, correction) in columns.into_iter().zip(corrections) {
        x[0] -= correction;
        x[1..].iter_mut().zip(tail).for_each(|(x, &v)| *x -= v * correction);
    }
}
