//! A symmetric scaling and likely 2×2 pivots, from a matching (Duff and Pralet).

use super::Matching;
use super::scaling::{exponent_of, power_of_two};
use crate::Pattern;

/// A scaled diagonal entry of this size is likely to pass as a pivot by itself.
pub(super) const STRONG_DIAGONAL: f64 = 0.1;

/// What a matching says about a symmetric matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct SymmetricMatching {
    /// The power of two by which to multiply each row and its column.
    pub scales: Vec<f64>,
    /// Disjoint pairs of indices, the smaller first, each joined by a matched entry.
    pub pairs: Vec<[u32; 2]>,
}

/// One scaling for both sides, and disjoint likely 2×2 pivots from the matching's cycles.
///
/// The matrix is symmetric, with both triangles stored, and `matching` is its
/// [`maximum_product`](super::maximum_product). No scaled entry is above about 2.
pub fn symmetric(pattern: &Pattern, magnitudes: &[f64], matching: &Matching) -> SymmetricMatching {
    let geometric_mean = |(&row, &col)| power_of_two((exponent_of(row) + exponent_of(col)) >> 1);
    let scales: Vec<f64> =
        matching.row_scales.iter().zip(&matching.col_scales).map(geometric_mean).collect();
    let diagonal = |index: u32| {
        let col = index as usize;
        let position = pattern.column(col).binary_search(&index);
        position.map_or(0.0, |k| scales[col] * magnitudes[pattern.starts[col] + k] * scales[col])
    };

    let mut pairs = Vec::new();
    let mut visited = vec![false; pattern.order()];
    let mut cycle = Vec::new();
    for mut index in 0..pattern.order() as u32 {
        cycle.clear();
        while !std::mem::replace(&mut visited[index as usize], true) {
            cycle.push(index);
            index = matching.row_of_column[index as usize];
        }
        if cycle.len() > 1 {
            split_cycle(&mut cycle, diagonal, &mut pairs);
        }
    }
    SymmetricMatching { scales, pairs }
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
