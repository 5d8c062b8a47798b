//! The QR algorithm for a small tridiagonal matrix whose largest entry is near one.
//!
//! Both forms leave the eigenvalues in `d`, in no order, or return false if they do not converge.

use super::rotation::{Basis, Rotation};

/// Beside a smaller entry, the bulge could underflow before it has brought the shift to the end.
const NEGLIGIBLE_SQUARE: f64 = 1e-180;
/// Beside such a square, a lesser pivot counts as zero.
const LEAST_PIVOT: f64 = 1e-280;
/// Two or three are usual.
pub(super) const MOST_SWEEPS_PER_VALUE: usize = 40;

/// Sweeps run downwards, which suits a graded matrix whose large end is on top.
pub(super) fn put_large_end_first(d: &mut [f64], e: &mut [f64]) -> bool {
    let is_reversed = d[0].abs() < d[d.len() - 1].abs();
    if is_reversed {
        d.reverse();
        e.reverse();
    }
    is_reversed
}

/// Calls `sweep` for the last unreduced rows, with Wilkinson's shift, until there are none.
#[inline(always)]
fn iterate(
    d: &mut [f64],
    e: &mut [f64],
    epsilon: f64,
    square: impl Fn(f64) -> f64,
    mut sweep: impl FnMut(usize, &mut [f64], &mut [f64], f64),
) -> bool {
    let (tolerance, mut sweeps_left) = (epsilon * epsilon / 4.0, MOST_SWEEPS_PER_VALUE * d.len());
    let mut last = d.len() - 1;
    while last > 0 {
        let is_negligible =
            |&i: &usize| square(e[i]) <= tolerance * (d[i] * d[i + 1]).abs() + NEGLIGIBLE_SQUARE;
        let first = (0..last).rfind(is_negligible).map_or(0, |split| split + 1);
        if first > 0 {
            e[first - 1] = 0.0;
        }
        if first == last {
            last -= 1;
            continue;
        } else if sweeps_left == 0 {
            return false;
        }
        sweeps_left -= 1;
        let (half_gap, coupling) = ((d[last - 1] - d[last]) / 2.0, square(e[last - 1]));
        let root = (half_gap * half_gap + coupling).sqrt().copysign(half_gap);
        let repulsion = coupling / (half_gap + root);
        let (other, shift) = (d[last - 1] + repulsion, d[last] - repulsion);
        sweep(first, &mut d[first..=last], &mut e[first..last], shift);
        if first + 1 == last {
            // The shift was an eigenvalue, and the formula has less rounding than the sweep.
            (d[first], d[last], e[first]) = (other, shift, 0.0);
        }
    }
    true
}

/// With implicit shifts. The basis is multiplied by the eigenvectors.
#[inline(always)]
pub(super) fn diagonalize(d: &mut [f64], e: &mut [f64], epsilon: f64, basis: &mut Basis) -> bool {
    if put_large_end_first(d, e) {
        basis.reverse(d.len());
    }
    iterate(
        d,
        e,
        epsilon,
        |e| e * e,
        #[inline(always)]
        |first, d, e, shift| {
            let (mut cos, mut sin, mut moved, mut lead) = (1.0, 1.0, 0.0, d[0] - shift);
            for i in 0..e.len() {
                let (bulge, coupling) = (sin * e[i], cos * e[i]);
                let (rotation, length) = Rotation::zeroing(lead, bulge);
                Rotation { cos, sin } = rotation;
                if i > 0 {
                    e[i - 1] = length;
                }
                let diagonal = d[i] - moved;
                let mixed = (d[i + 1] - diagonal) * sin + 2.0 * coupling * cos;
                (moved, lead) = (sin * mixed, cos * mixed - coupling);
                d[i] = diagonal + moved;
                basis.rotate(first + i, first + i + 1, rotation);
            }
            d[e.len()] -= moved;
            e[e.len() - 1] = lead;
        },
    )
}

/// Pal, Walker and Kahan's form, which works on the squares of `e` and takes no roots in a sweep.
pub(super) fn root_free(d: &mut [f64], e: &mut [f64], epsilon: f64) -> bool {
    put_large_end_first(d, e);
    e.iter_mut().for_each(|e| *e *= *e);
    let sweep = |_, d: &mut [f64], e: &mut [f64], shift: f64| {
        // `cos` and `sin` are squares too.
        let (mut cos, mut sin, mut gamma) = (1.0, 0.0, d[0] - shift);
        let mut pivot = gamma * gamma;
        for i in 0..e.len() {
            let (sum, old_cos, old_gamma) = (pivot + e[i], cos, gamma);
            if i > 0 {
                e[i - 1] = sin * sum;
            }
            (cos, sin) = (pivot / sum, e[i] / sum);
            gamma = cos * (d[i + 1] - shift) - sin * old_gamma;
            d[i] = old_gamma + (d[i + 1] - gamma);
            // Unlike a division by `cos`, this one need not wait for the others.
            let growth = sum / (pivot + LEAST_PIVOT * f64::EPSILON);
            pivot = if pivot > LEAST_PIVOT { gamma * gamma * growth } else { old_cos * e[i] };
        }
        d[e.len()] = shift + gamma;
        e[e.len() - 1] = sin * pivot;
    };
    iterate(d, e, epsilon, |square| square, sweep)
}
