//! The choice of ordering.

use super::elimination::Elimination;
use super::graph::Graph;
use super::{dissection, minimum_fill};

/// Dissection takes about as long as this many flops of the factorization for each vertex and
/// each entry of the graph, so it cannot repay itself on a factorization with fewer.
const DISSECTION_COST: f64 = 10_000.0;

/// How to order the unknowns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering<'a> {
    /// The natural order if it has no fill, minimum fill if that is cheap to factor, and otherwise
    /// whichever of minimum fill and nested dissection needs fewer flops.
    Auto,
    /// Multilevel nested dissection.
    NestedDissection,
    /// Approximate minimum fill.
    MinimumFill,
    /// A checked permutation, new to old. It is only rearranged in ways that keep its elimination
    /// tree, and so its fill.
    Given(&'a [u32]),
}

impl Ordering<'_> {
    /// The name of the ordering that was used, and its elimination tree.
    ///
    /// A graph too large for the 32-bit indices of the ordering crates keeps its natural order.
    pub(super) fn apply(self, graph: &Graph) -> (&'static str, Elimination) {
        let eliminate = |name, order: &[u32]| (name, Elimination::new(graph, order));
        let ordered_by = |name, method: Method| {
            with_dense_rows_last(graph, method).map(|order| eliminate(name, &order))
        };
        let dissected = || ordered_by("nested dissection", dissection::order);
        let least_fill = || ordered_by("minimum fill", minimum_fill::order);
        let chosen = match self {
            Self::Given(order) => Some(eliminate("given", order)),
            Self::NestedDissection => dissected(),
            Self::MinimumFill => least_fill(),
            Self::Auto if natural_order_has_no_fill(graph) => None,
            Self::Auto => {
                let cheap = DISSECTION_COST * (graph.len() + graph.edges.rows.len()) as f64;
                match least_fill() {
                    Some(first) if first.1.flops() <= cheap => Some(first),
                    first => (first.into_iter().chain(dissected()))
                        .min_by(|a, b| a.1.flops().total_cmp(&b.1.flops())),
                }
            }
        };
        chosen.unwrap_or_else(|| eliminate("natural", &Vec::from_iter(0..graph.len() as u32)))
    }
}

type Method = fn(&Graph) -> Option<Vec<u32>>;

/// Dense rows would make minimum fill quadratic and hide the separators of the rest.
fn with_dense_rows_last(graph: &Graph, method: Method) -> Option<Vec<u32>> {
    let degree = |vertex: &u32| graph.neighbours(*vertex).len();
    let limit = 10 * graph.len().isqrt();
    let (mut dense, sparse): (Vec<u32>, Vec<u32>) =
        (0..graph.len() as u32).partition(|vertex| degree(vertex) > limit);
    if dense.is_empty() {
        return method(graph);
    }
    dense.sort_by_key(degree);
    let order = method(&graph.induced(&sparse))?;
    Some(order.into_iter().map(|vertex| sparse[vertex as usize]).chain(dense).collect())
}

/// There is no fill if each vertex's first later neighbour is joined to all its other later ones.
fn natural_order_has_no_fill(graph: &Graph) -> bool {
    (0..graph.len() as u32).all(|vertex| {
        let neighbours = graph.neighbours(vertex);
        let later = &neighbours[neighbours.partition_point(|&other| other < vertex)..];
        later.split_first().is_none_or(|(&parent, others)| {
            others.iter().all(|other| graph.neighbours(parent).binary_search(other).is_ok())
        })
    })
}
