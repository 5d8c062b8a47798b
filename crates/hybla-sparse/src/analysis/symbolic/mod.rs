//! Orderings and the assembly tree.
//!
//! The pattern becomes a graph, in which each pair of indices is one vertex. An ordering of the
//! vertices gives an elimination tree with column counts, whose nodes are merged into fronts. Only
//! then are the rows of each front listed, so comparing orderings costs about as much as reading A.

mod amalgamation;
mod borders;
mod dissection;
mod elimination;
mod forest;
mod graph;
mod hints;
mod levels;
mod minimum_fill;
mod ordering;
#[cfg(test)]
mod tests;
mod tree;
mod work;

pub(crate) use forest::{Buckets, NO_PARENT, invert};
pub(crate) use hints::Hint;
pub use ordering::Ordering;
pub(crate) use tree::Tree;

pub(crate) use self::work::{Pieces, Work};
use crate::matrix::Pattern;
use crate::support::memory;
use amalgamation::Fronts;
use graph::{Graph, Groups};
use ordering::Problem;

/// Analyses the pattern of A + Aᵀ; `pattern` may be unsymmetric and may lack diagonal entries.
///
/// The `hints` are ignored with [`Ordering::Given`], and so is one with a kept index.
///
/// The distinct `kept` indices are never eliminated, and get the last new indices in their order.
/// If there are any, the tree ends with a front that has no columns and has them as its border.
pub(crate) fn analyse(
    pattern: &Pattern,
    hints: &[Hint],
    kept: &[u32],
    ordering: &Ordering,
) -> Tree {
    let graph = Graph::of_symmetrized(pattern);
    memory::require(48 * graph.len() + 16 * hints.len());
    let is_kept = marked(graph.len(), kept);
    let hints = if matches!(ordering, Ordering::Given(_)) { &[] } else { hints };
    let (pairs, supports) = hints::sorted(hints, &is_kept);
    if pairs.is_empty() {
        let (name, elimination) = Problem { graph: &graph, is_kept, supports }.order(ordering);
        return Tree::new(&graph, Fronts::new(elimination, kept), name);
    }
    let groups = Groups::of_pairs(graph.len(), &pairs);
    let kept = Vec::from_iter(kept.iter().map(|&index| groups.group_of(index)));
    let (is_kept, supports) = (marked(groups.len(), &kept), supports.contract(&groups));
    let (name, elimination) =
        Problem { graph: &graph.contract(&groups), is_kept, supports }.order(ordering);
    let mut fronts = Fronts::new(elimination, &kept);
    fronts.order = groups.expand(&fronts.order);
    Tree::new(&graph, fronts, name)
}

/// For each index below `len`, whether it is listed.
pub(crate) fn marked(len: usize, indices: &[u32]) -> Vec<bool> {
    let mut marks = vec![false; len];
    indices.iter().for_each(|&index| marks[index as usize] = true);
    marks
}
