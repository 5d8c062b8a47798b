//! Fernando and Parlett's dqds, which finds even the least singular values to nearly all digits.
//!
//! It works on the squares of the entries. Each step subtracts a shift from all squared values, and
//! must leave them positive. The shift is Laguerre's lower bound, so it is safe and converges cubically.

use std::iter::repeat_n;
use std::ops::Range;

use super::bidiagonal::FEWEST_WATCHED_ROWS;
use crate::HeldExceptions;
use crate::cpu::scratch::collected;
use crate::interruption::checkpoint;

/// The entries are multiplied by this, which centres the squares of values down to its reciprocal squared.
const SCALE: f64 = f64::from_bits((1023 + 200) << 52);
/// About four are usual.
const MOST_STEPS_PER_VALUE: usize = 100;

/// The squares in a row, and the traces of M⁻¹ and M⁻² for M = BᵀB of the segment's rows up to it.
#[derive(Clone, Copy, Default)]
struct Row {
    q: f64,
    e: f64,
    traces: [f64; 2],
}

/// Rows that have split off from the others.
#[derive(Clone)]
struct Segment {
    rows: Range<usize>,
    /// Which of the two arrays holds them.
    side: usize,
    /// The sum of the shifts so far, and what rounding has left out of it.
    shifted: [f64; 2],
}

/// Calls `found` with at least all values below `limit`, of a matrix whose largest entry is near one.
/// Returns false if it cannot square them, or does not converge.
pub(super) fn solve(
    d: &[f64],
    e: &[f64],
    epsilon: f64,
    limit: f64,
    mut found: impl FnMut(f64),
) -> bool {
    if !is_in_range(d, e) {
        return false;
    }
    // The traces may overflow once the shifts have reached a value, which only costs a shift.
    let _held = HeldExceptions::new();
    let (order, square) = (d.len(), |x: f64| (x * SCALE) * (x * SCALE));
    let mut both = collected(repeat_n(Row::default(), 2 * order));
    for (index, row) in both[..order].iter_mut().enumerate() {
        (row.q, row.e) = (square(d[index]), e.get(index).map_or(0.0, |&e| square(e)));
    }
    let (tolerance, mut steps_left) = (epsilon / 2.0, MOST_STEPS_PER_VALUE * order);
    let (mut waiting, mut next) =
        (Vec::new(), Some(Segment { rows: 0..order, side: 0, shifted: [0.0; 2] }));
    while let Some(mut segment) = next.take().or_else(|| waiting.pop()) {
        let (mut old, mut new) = both.split_at_mut(order);
        if segment.side == 1 {
            (old, new) = (new, old);
        }
        let [shifted, lost] = segment.shifted;
        let mut report = |square: f64| found((shifted + (lost + square)).sqrt() / SCALE);
        let rows = deflate(&old[segment.rows.clone()], shifted, tolerance, &mut report);
        segment.rows.end = segment.rows.start + rows.len();
        let mut shift = lower_bound(rows);
        if rows.is_empty() || shifted + shift >= square(limit) {
            continue;
        }
        if rows.len() >= FEWEST_WATCHED_ROWS {
            checkpoint();
        }
        let before = waiting.len();
        for attempt in 0.. {
            if steps_left == 0 {
                return false;
            }
            steps_left -= 1;
            if 8.0 * shift <= tolerance * shifted {
                shift = 0.0;
            }
            let sum = shifted + shift;
            let lost = lost + (shifted.min(shift) - (sum - shifted.max(shift)));
            let mut rest = Segment {
                rows: segment.rows.clone(),
                side: 1 - segment.side,
                shifted: [sum, lost],
            };
            let split = |index: usize| {
                let above = rest.rows.start..segment.rows.start + index;
                rest.rows.start = above.end;
                waiting.push(Segment { rows: above, ..rest });
            };
            if step(rows, &mut new[segment.rows.clone()], shift, tolerance, sum, split) {
                next = Some(rest);
                break;
            }
            // Only rounding can have made the bound too large.
            waiting.truncate(before);
            shift *= if attempt == 0 { 0.999 } else { 0.0 };
        }
    }
    true
}

/// Whether Demmel and Kahan's estimate of the least value that is not zero can be squared twice.
/// There is none for the rows between two zeros on the diagonal.
fn is_in_range(d: &[f64], e: &[f64]) -> bool {
    let mut estimate = 0.0;
    d.iter().filter(|&&d| d == 0.0).count() <= 1
        && d.iter().zip([0.0].iter().chain(e)).all(|(d, e)| {
            estimate = d.abs() * if estimate > 0.0 { estimate / (estimate + e.abs()) } else { 1.0 };
            *d == 0.0 || estimate >= 1.0 / (SCALE * SCALE)
        })
}

/// Reports the shifted squares that have converged at the end, and returns the other rows.
fn deflate<'r>(
    mut rows: &'r [Row],
    shifted: f64,
    tolerance: f64,
    report: &mut impl FnMut(f64),
) -> &'r [Row] {
    let allowed = tolerance * shifted;
    loop {
        match rows {
            [] => return rows,
            [only] => report(only.q),
            [first, last] => {
                let half_gap = (first.q + first.e - last.q) / 2.0;
                let mean = (first.q + first.e + last.q) / 2.0;
                let larger = mean + (half_gap * half_gap + first.e * last.q).sqrt();
                report(larger);
                report(if larger > 0.0 { first.q / larger * last.q } else { 0.0 });
                return &[];
            }
            // Clearing e changes BBᵀ by e on its diagonal, and by the root of e·q beside that.
            [.., above, last]
                if above.e <= tolerance * tolerance * last.q
                    || above.e <= allowed && above.e * last.q <= allowed * allowed =>
            {
                report(last.q);
            }
            _ => return rows,
        }
        rows = &rows[..rows.len() - 1];
    }
}

/// For the least shifted square. It is zero while the traces are unknown.
fn lower_bound(rows: &[Row]) -> f64 {
    let Some(&Row { traces: [first, second], .. }) = rows.last() else { return 0.0 };
    if first == 0.0 || !second.is_finite() {
        return 0.0;
    }
    let (order, rounding) = (rows.len() as f64, 2.0 * rows.len() as f64 * f64::EPSILON);
    let spread = (order * second - first * first).max(0.0) + rounding * first * first;
    (1.0 - rounding) * order / (first + ((order - 1.0) * spread).sqrt())
}

/// Returns false if the shift is too large. `shifted` includes it. `split` gets each row above which
/// the matrix falls apart.
#[inline(always)]
fn step(
    old: &[Row],
    new: &mut [Row],
    shift: f64,
    tolerance: f64,
    shifted: f64,
    mut split: impl FnMut(usize),
) -> bool {
    // A value that the shifts have reached goes straight to the end once its pivot is cleared.
    let least_pivot = if shift == 0.0 { tolerance * shifted } else { 0.0 };
    let (mut pivot, mut traces) = (old[0].q - shift, Traces::default());
    for (index, (pair, row)) in old.windows(2).zip(&mut *new).enumerate() {
        if pivot < least_pivot {
            std::hint::cold_path();
            if pivot < 0.0 {
                return false;
            }
            pivot = 0.0;
        }
        let (e, below) = (pair[0].e, pair[1].q);
        if e <= tolerance * tolerance * (shifted + pivot) {
            std::hint::cold_path();
            *row = traces.last_row(pivot);
            (pivot, traces) = (below - shift, Traces::default());
            split(index + 1);
        } else {
            let q = pivot + e;
            pivot = below * (pivot / q) - shift;
            let reciprocal = 1.0 / q;
            *row = traces.row(q, reciprocal, below * (e * reciprocal));
        }
    }
    new[old.len() - 1] = traces.last_row(pivot);
    pivot >= 0.0
}

/// Sums over the columns of B⁻¹, each of which is a multiple of the one before, plus its diagonal.
#[derive(Default)]
struct Traces {
    e_above: f64,
    /// The last column's squared norm, and the sum of its squared products with the others.
    norm: f64,
    products: f64,
    sums: [f64; 2],
}

impl Traces {
    #[inline(always)]
    fn row(&mut self, q: f64, reciprocal: f64, e: f64) -> Row {
        let ratio = self.e_above * reciprocal;
        self.products = ratio * (self.products + self.norm * self.norm);
        (self.norm, self.e_above) = (reciprocal + ratio * self.norm, e);
        self.sums[0] += self.norm;
        self.sums[1] += self.norm * self.norm + 2.0 * self.products;
        Row { q, e, traces: self.sums }
    }

    /// Its square may be zero.
    #[inline(always)]
    fn last_row(&mut self, q: f64) -> Row {
        let is_invertible = q > 1e-150 * (1.0 + self.e_above * self.norm);
        let row = self.row(q, 1.0 / if is_invertible { q } else { f64::INFINITY }, 0.0);
        if is_invertible { row } else { Row { q, ..Row::default() } }
    }
}
