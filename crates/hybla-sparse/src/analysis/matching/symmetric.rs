//! A symmetric scaling and likely pivots, from a matching (Duff and Pralet).
//!
//! Keeping two indices together joins their neighbours, which can double the factor. So only two
//! weak diagonals form a pair. One that is matched with a strong diagonal just waits its turn.

use super::Matching;
use crate::analysis::symbolic::Hint;
use crate::matrix::Pattern;
use crate::support::{exponent_of, power_of_two};

/// A scaled diagonal entry of this size is likely to pass as a pivot by itself.
pub(super) const STRONG_DIAGONAL: f64 = 0.1;
/// One of this size passes often enough to lead. If it fails, it is delayed towards its follower.
pub(super) const LEADING_DIAGONAL: f64 = 0.005;
/// A smaller scaled entry adds too little to a follower's diagonal.
const SUPPORTING_ENTRY: f64 = 0.1;

/// The power of two by which to multiply each row and its column, and what the weak diagonals need,
/// from the matching's cycles. Pairs have the smaller index first.
///
/// The matrix is symmetric, with both triangles stored, and `matching` is its
/// [`maximum_product`](super::maximum_product). No scaled entry is above about 2.
pub(crate) fn symmetric(
    pattern: &Pattern,
    magnitudes: &[f64],
    matching: &Matching,
) -> (Vec<f64>, Vec<Hint>) {
    let geometric_mean = |(&row, &col)| power_of_two((exponent_of(row) + exponent_of(col)) >> 1);
    let scales: Vec<f64> =
        matching.row_scales.iter().zip(&matching.col_scales).map(geometric_mean).collect();
    let size = |entry: usize, col: usize| {
        scales[pattern.rows[entry] as usize] * magnitudes[entry] * scales[col]
    };
    let on_diagonal = |col| pattern.find(col, col).map_or(0.0, |entry| size(entry, col));
    let diagonals = Vec::from_iter((0..pattern.order()).map(on_diagonal));
    let diagonal = |index: u32| diagonals[index as usize];

    let mut may_lead = Vec::from_iter(diagonals.iter().map(|&size| size >= LEADING_DIAGONAL));
    let (mut hints, mut led) = (Vec::new(), Vec::new());
    for [a, b] in weak_pairs(matching, diagonal) {
        let [follower, leader] = if diagonal(a) < diagonal(b) { [a, b] } else { [b, a] };
        may_lead[follower as usize] = false;
        if may_lead[leader as usize] {
            led.push([follower, leader]);
        } else {
            hints.push(Hint::Pair([a, b]));
        }
    }
    for [follower, matched] in led {
        let col = follower as usize;
        let large = pattern.span(col).filter(|&entry| size(entry, col) >= SUPPORTING_ENTRY);
        let others = large
            .map(|entry| pattern.rows[entry])
            .filter(|&row| row != matched && may_lead[row as usize]);
        hints.extend(
            [matched].into_iter().chain(others).map(|leader| Hint::Support { leader, follower }),
        );
    }
    (scales, hints)
}

/// Disjoint pairs, each joined by a matched entry, of which at least one diagonal is weak.
fn weak_pairs(matching: &Matching, diagonal: impl Fn(u32) -> f64 + Copy) -> Vec<[u32; 2]> {
    let order = matching.row_of_column.len();
    let mut pairs = Vec::new();
    let mut visited = vec![false; order];
    let mut cycle = Vec::new();
    for mut index in 0..order as u32 {
        cycle.clear();
        while !std::mem::replace(&mut visited[index as usize], true) {
            cycle.push(index);
            index = matching.row_of_column[index as usize];
        }
        if cycle.len() > 1 {
            split_cycle(&mut cycle, diagonal, &mut pairs);
        }
    }
    pairs
}

/// Pairs neighbours along a cycle. An odd one leaves out the index that can best stand alone.
fn split_cycle(cycle: &mut [u32], diagonal: impl Fn(u32) -> f64, pairs: &mut Vec<[u32; 2]>) {
    if cycle.len() % 2 == 1 {
        let by_diagonal =
            |&a: &usize, &b: &usize| diagonal(cycle[a]).total_cmp(&diagonal(cycle[b]));
        let best = (0..cycle.len()).max_by(by_diagonal).unwrap_or(0);
        cycle.rotate_left(best + 1);
    }
    for &[a, b] in cycle.as_chunks().0 {
        if diagonal(a).min(diagonal(b)) < STRONG_DIAGONAL {
            pairs.push([a.min(b), a.max(b)]);
        }
    }
}
