//! Orderings and the assembly tree.
//!
//! The pattern becomes a graph, in which each pair of indices is one vertex. An ordering of the
//! vertices gives an elimination tree with column counts, whose nodes are merged into fronts. Only
//! then are the rows of each front listed, so comparing orderings costs about as much as reading A.

mod amalgamation;
mod dissection;
mod elimination;
mod forest;
mod graph;
mod levels;
mod minimum_fill;
mod ordering;
mod spans;
#[cfg(test)]
mod tests;
mod tree;

pub use forest::NO_PARENT;
pub(crate) use forest::{Buckets, invert};
pub use ordering::Ordering;
pub(crate) use spans::{FEWEST_SHARED_ITEMS, for_each_span};
pub use tree::Tree;

use crate::Pattern;
use amalgamation::Fronts;
use graph::{Graph, Groups};

/// Analyses the pattern of A + Aᵀ; `pattern` may be unsymmetric and may lack diagonal entries.
///
/// The two indices of each of the disjoint `pairs` (likely 2×2 pivots) end up adjacent in one
/// front. They are ignored with [`Ordering::Given`].
///
/// The distinct `kept` indices are never eliminated, and get the last new indices in their order.
/// If there are any, the tree ends with a front that has no columns and has them as its border. A
/// pair with a kept index is ignored.
pub fn analyse(pattern: &Pattern, pairs: &[[u32; 2]], kept: &[u32], ordering: Ordering) -> Tree {
    let graph = Graph::of_symmetrized(pattern);
    let mut is_kept = vec![false; graph.len()];
    kept.iter().for_each(|&index| is_kept[index as usize] = true);
    let pairs = if matches!(ordering, Ordering::Given(_)) { &[] } else { pairs };
    let is_eliminated = |pair: &&[u32; 2]| pair.iter().all(|&index| !is_kept[index as usize]);
    let pairs: Vec<[u32; 2]> = pairs.iter().filter(is_eliminated).copied().collect();
    if pairs.is_empty() {
        let (name, elimination) = ordering.apply(&graph, &is_kept);
        return Tree::new(&graph, Fronts::new(elimination, kept), name);
    }
    let groups = Groups::of_pairs(graph.len(), &pairs);
    let is_kept: Vec<bool> =
        (0..groups.len() as u32).map(|group| is_kept[groups.members(group)[0] as usize]).collect();
    let (name, elimination) = ordering.apply(&graph.contract(&groups), &is_kept);
    let mut fronts =
        Fronts::new(elimination, &Vec::from_iter(kept.iter().map(|&index| groups.group_of(index))));
    fronts.order = groups.expand(&fronts.order);
    Tree::new(&graph, fronts, name)
}
