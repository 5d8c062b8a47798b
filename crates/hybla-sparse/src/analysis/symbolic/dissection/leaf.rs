//! Orders a part that is too small to dissect.
//!
//! The separators around the part are rows of its columns too. An ordering that cannot see them
//! starts at the part's rim, where the degrees only seem low, and drags them through every front.

use crate::analysis::symbolic::graph::Graph;
use crate::support::memory;

/// Rearranges `vertices`, which ascend, by approximate minimum fill within `whole`.
pub(super) fn order(whole: &Graph, vertices: &mut [u32]) {
    let mut rows = BitRows::new(whole, vertices);
    let pairs = |count: u32| u64::from(count) * u64::from(count.saturating_sub(1)) / 2;
    let mut fills: Vec<u64> = (0..vertices.len()).map(|v| pairs(rows.degree(v))).collect();
    let mut remaining = Vec::from_iter(0..vertices.len());
    let mut order = Vec::with_capacity(vertices.len());
    let mut clique = Vec::new();
    while let Some(best) = (0..remaining.len()).min_by_key(|&k| fills[remaining[k]]) {
        let pivot = remaining.remove(best);
        order.push(vertices[pivot]);
        clique.clear();
        clique.extend_from_slice(rows.row(pivot));
        let joined = pairs(rows.degree(pivot).saturating_sub(1));
        for &vertex in remaining.iter().filter(|&&v| clique[v / 64] >> (v % 64) & 1 == 1) {
            rows.join(vertex, &clique, pivot);
            fills[vertex] = pairs(rows.degree(vertex)) - joined;
        }
    }
    vertices.copy_from_slice(&order);
}

/// The neighbours of each vertex of a part as bits: first the part's own, then those around it.
struct BitRows {
    words: usize,
    bits: Vec<u64>,
}

impl BitRows {
    fn new(whole: &Graph, vertices: &[u32]) -> Self {
        let neighbours = vertices.iter().flat_map(|&vertex| whole.neighbours(vertex));
        let mut halo: Vec<u32> =
            neighbours.copied().filter(|other| vertices.binary_search(other).is_err()).collect();
        halo.sort_unstable();
        halo.dedup();
        let words = (vertices.len() + halo.len()).div_ceil(64);
        memory::require(8 * words * vertices.len());
        let mut bits = vec![0; words * vertices.len()];
        for (row, &vertex) in bits.chunks_exact_mut(words).zip(vertices) {
            for other in whole.neighbours(vertex) {
                let in_halo = |_| vertices.len() + halo.partition_point(|v| v < other);
                let bit = vertices.binary_search(other).unwrap_or_else(in_halo);
                row[bit / 64] |= 1 << (bit % 64);
            }
        }
        Self { words, bits }
    }

    fn row(&self, vertex: usize) -> &[u64] {
        &self.bits[vertex * self.words..][..self.words]
    }

    fn degree(&self, vertex: usize) -> u32 {
        self.row(vertex).iter().map(|word| word.count_ones()).sum()
    }

    /// Joins `vertex` to the rest of the `clique` that eliminating `pivot` forms.
    fn join(&mut self, vertex: usize, clique: &[u64], pivot: usize) {
        let row = &mut self.bits[vertex * self.words..][..self.words];
        row.iter_mut().zip(clique).for_each(|(word, added)| *word |= added);
        for bit in [vertex, pivot] {
            row[bit / 64] &= !(1 << (bit % 64));
        }
    }
}
