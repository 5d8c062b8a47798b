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
#[cfg(test)]
mod tests;
mod tree;

pub use forest::NO_PARENT;
pub(crate) use forest::{Buckets, invert};
pub use ordering::Ordering;
pub use tree::Tree;

use crate::Pattern;
use amalgamation::Fronts;
use graph::{Graph, Groups};

/// Analyses the pattern of A + Aᵀ; `pattern` may be unsymmetric and may lack diagonal entries.
///
/// The two indices of each of the disjoint `pairs` (likely 2×2 pivots) end up adjacent in one
/// front. They are ignored with [`Ordering::Given`].
pub fn analyse(pattern: &Pattern, pairs: &[[u32; 2]], ordering: Ordering) -> Tree {
    let graph = Graph::of_symmetrized(pattern);
    let pairs = if matches!(ordering, Ordering::Given(_)) { &[] } else { pairs };
    let groups = Groups::of_pairs(graph.len(), pairs);
    let contracted = (!pairs.is_empty()).then(|| graph.contract(&groups));
    let (name, elimination) = ordering.apply(contracted.as_ref().unwrap_or(&graph));
    drop(contracted);
    Tree::new(&graph, &groups, Fronts::new(elimination), name)
}
