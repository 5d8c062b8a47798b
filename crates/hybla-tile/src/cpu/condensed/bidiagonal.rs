//! Demmel and Kahan's QR algorithm for a small bidiagonal matrix whose largest entry is near one.

use super::rotation::{Basis, Rotation};
use super::tridiagonal::{MOST_SWEEPS_PER_VALUE, put_large_end_first};
use crate::interruption::checkpoint;

/// A sweep over fewer is over too soon to look at the flags.
pub(super) const FEWEST_WATCHED_ROWS: usize = 256;
const NEGLIGIBLE: f64 = 1e-305;
/// A shift costs the small values their digits once the condition exceeds this times the order.
const WORST_SHIFTED_CONDITION: f64 = 16.0;

/// Rotates away the last column of a matrix that has one column more than rows.
#[inline(always)]
pub(super) fn make_square(d: &mut [f64], e: &mut [f64], right: &mut Basis) {
    let mut rotation = Rotation { cos: 0.0, sin: -1.0 };
    for i in (0..d.len()).rev() {
        let bulge = -rotation.sin * e[i];
        e[i] *= rotation.cos;
        (rotation, d[i]) = Rotation::zeroing(d[i], bulge);
        right.rotate(i, d.len(), rotation);
    }
}

/// Leaves the singular values in `d`, in no order, and multiplies the bases by their vectors.
/// Returns false if it does not converge.
#[inline(always)]
pub(super) fn diagonalize<'v>(
    d: &mut [f64],
    e: &mut [f64],
    epsilon: f64,
    [mut left, mut right]: [&mut Basis<'v>; 2],
) -> bool {
    if put_large_end_first(d, e) {
        // That was the transpose, seen from its other corner.
        (left, right) = (right, left);
        left.reverse(d.len());
        right.reverse(d.len());
    }
    let (mut last, mut sweeps_left) = (d.len() - 1, MOST_SWEEPS_PER_VALUE * d.len());
    while last > 0 {
        let first = (0..last).rfind(|&i| e[i].abs() <= NEGLIGIBLE).map_or(0, |split| split + 1);
        if first == last || e[last - 1].abs() <= epsilon * d[last].abs() {
            last -= 1;
            continue;
        }
        let (d, e) = (&mut d[first..=last], &mut e[first..last]);
        let Some(is_graded) = survey(d, e, epsilon) else { continue };
        if sweeps_left == 0 {
            return false;
        }
        sweeps_left -= 1;
        if d.len() >= FEWEST_WATCHED_ROWS {
            checkpoint();
        }
        if is_graded {
            sweep_without_shift(first, d, e, left, right);
        } else {
            sweep(first, d, e, left, right);
        }
    }
    for (index, value) in d.iter_mut().enumerate().filter(|(_, value)| value.is_sign_negative()) {
        *value = -*value;
        right.vector(index).iter_mut().for_each(|entry| *entry = -*entry);
    }
    true
}

/// Whether the matrix is too ill-conditioned for a shift, or `None` after clearing an entry of `e`
/// that changes no singular value by more than about `epsilon` of itself.
#[inline(always)]
fn survey(d: &[f64], e: &mut [f64], epsilon: f64) -> Option<bool> {
    let mut estimate = d[0].abs();
    let (mut least, mut largest) = (estimate, estimate);
    for (d, e) in d[1..].iter().zip(e) {
        if e.abs() <= epsilon * estimate {
            *e = 0.0;
            return None;
        }
        estimate = d.abs() * (estimate / (estimate + e.abs()));
        (least, largest) = (least.min(estimate), largest.max(d.abs()).max(e.abs()));
    }
    Some(least * WORST_SHIFTED_CONDITION * d.len() as f64 <= largest)
}

/// It subtracts nothing, so every entry keeps its relative accuracy.
#[inline(always)]
fn sweep_without_shift(
    first: usize,
    d: &mut [f64],
    e: &mut [f64],
    left: &mut Basis,
    right: &mut Basis,
) {
    let (mut of_columns, mut of_rows) = (Rotation::NONE, Rotation::NONE);
    for i in 0..e.len() {
        let length;
        (of_columns, length) = Rotation::zeroing(d[i] * of_columns.cos, e[i]);
        if i > 0 {
            e[i - 1] = of_rows.sin * length;
        }
        (of_rows, d[i]) = Rotation::zeroing(of_rows.cos * length, d[i + 1] * of_columns.sin);
        right.rotate(first + i, first + i + 1, of_columns);
        left.rotate(first + i, first + i + 1, of_rows);
    }
    let corner = d[e.len()] * of_columns.cos;
    (d[e.len()], e[e.len() - 1]) = (corner * of_rows.cos, corner * of_rows.sin);
}

/// The shift is the lesser singular value of the last two rows.
#[inline(always)]
fn sweep(first: usize, d: &mut [f64], e: &mut [f64], left: &mut Basis, right: &mut Basis) {
    let last = e.len();
    let (above, below) = (d[last - 1].abs(), d[last].abs());
    let lengths = [above + below, above - below].map(|x| Rotation::zeroing(x, e[last - 1]).1);
    let larger = (lengths[0] + lengths[1]) / 2.0;
    let (above_part, below_part) = (above / larger, below / larger);
    let shift = above * below_part;
    // Two rows take one sweep if the corner is nearer to the larger value, since nothing then cancels.
    let is_final = last == 1 && above_part * above_part * (2.0 - below_part * below_part) >= 1.0;
    let mut lead = (d[0].abs() - shift) * (d[0].signum() + shift / d[0]);
    let mut bulge = e[0];
    for i in 0..last {
        let (of_columns, length) = Rotation::zeroing(lead, bulge);
        if i > 0 {
            e[i - 1] = length;
        }
        let (diagonal, beside) = of_columns.of(d[i], e[i]);
        let (of_rows, length) = Rotation::zeroing(diagonal, of_columns.sin * d[i + 1]);
        d[i] = length;
        (lead, d[i + 1]) = of_rows.of(beside, of_columns.cos * d[i + 1]);
        if i + 1 < last {
            (bulge, e[i + 1]) = (of_rows.sin * e[i + 1], of_rows.cos * e[i + 1]);
        }
        right.rotate(first + i, first + i + 1, of_columns);
        left.rotate(first + i, first + i + 1, of_rows);
    }
    e[last - 1] = if is_final { 0.0 } else { lead };
}
