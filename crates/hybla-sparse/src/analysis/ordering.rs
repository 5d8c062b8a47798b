//! The choice of ordering.

use super::elimination::Elimination;
use super::graph::Graph;
use super::levels::Levels;
use super::{dissection, minimum_fill};

/// Dissection takes about as long as this many flops of the factorization for each vertex and
/// each entry of the graph, so it cannot repay itself on a factorization with fewer.
const DISSECTION_COST: f64 = 10_000.0;
/// From this many vertices on, a minimum fill that is bound to lose takes long enough to avoid.
const LARGE_MESH: usize = 200_000;

/// How to order the unknowns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering<'a> {
    /// The natural order if it has no fill, minimum fill if that is cheap to factor, and otherwise
    /// whichever of minimum fill and nested dissection needs fewer flops. Minimum fill is not tried
    /// on a large three-dimensional mesh.
    Auto,
    /// Multilevel nested dissection.
    NestedDissection,
    /// Approximate minimum fill.
    MinimumFill,
    /// A checked permutation, new to old. It is only rearranged in ways that keep its elimination
    /// tree, and so its fill.
    Given(&'a [u32]),
}

/// The name of an ordering, and its elimination tree.
type Outcome = (&'static str, Elimination);

impl Ordering<'_> {
    /// A graph too large for the 32-bit indices of the ordering crates keeps its natural order.
    pub(super) fn apply(self, graph: &Graph, is_kept: &[bool]) -> Outcome {
        let without_kept = |order: &mut dyn Iterator<Item = u32>| {
            let order = Vec::from_iter(order.filter(|&vertex| !is_kept[vertex as usize]));
            Elimination::new(graph, &order)
        };
        let chosen = match self {
            Self::Given(order) => Some(("given", without_kept(&mut order.iter().copied()))),
            Self::NestedDissection => dissected(graph, is_kept),
            Self::MinimumFill => least_fill(graph, is_kept),
            Self::Auto if !is_kept.contains(&true) && natural_order_has_no_fill(graph) => None,
            Self::Auto => with_fewest_flops(graph, is_kept),
        };
        chosen.unwrap_or_else(|| ("natural", without_kept(&mut (0..graph.len() as u32))))
    }
}

fn dissected(graph: &Graph, is_kept: &[bool]) -> Option<Outcome> {
    let order = with_dense_rows_last(graph, is_kept, dissection::order)?;
    Some(("nested dissection", Elimination::new(graph, &order)))
}

fn least_fill(graph: &Graph, is_kept: &[bool]) -> Option<Outcome> {
    let order = with_dense_rows_last(graph, is_kept, minimum_fill::order)?;
    Some(("minimum fill", Elimination::new(graph, &order)))
}

/// Tries the likelier winner, and the other too unless the flops bear the guess out.
fn with_fewest_flops(graph: &Graph, is_kept: &[bool]) -> Option<Outcome> {
    let cheap = DISSECTION_COST * (graph.len() + graph.edges.rows.len()) as f64;
    let solid = graph.len() >= LARGE_MESH && looks_like_a_solid_mesh(graph);
    let [likelier, other] = if solid { [dissected, least_fill] } else { [least_fill, dissected] };
    match likelier(graph, is_kept) {
        Some(first) if (first.1.flops() > cheap) == solid => Some(first),
        first => first
            .into_iter()
            .chain(other(graph, is_kept))
            .min_by(|a, b| a.1.flops().total_cmp(&b.1.flops())),
    }
}

/// A cut through a solid of n points meets about n^(2/3) of them. In a sheet or a rod it meets far
/// fewer, and in a circuit or a network, where minimum fill tends to win, far more.
pub fn looks_like_a_solid_mesh(graph: &Graph) -> bool {
    let start = (0..graph.len() as u32).find(|&vertex| !graph.neighbours(vertex).is_empty());
    let levels = Levels::around(graph, start.unwrap_or(0)).reversed(graph);
    levels.middle(graph).is_some_and(|middle| {
        let cut = levels.depths.iter().filter(|&&depth| depth == middle).count() as f64;
        (0.5..4.0).contains(&(cut / (graph.len() as f64).cbrt().powi(2)))
    })
}

/// Orders the vertices that are not kept.
///
/// Dense rows would make minimum fill quadratic and hide the separators of the rest.
fn with_dense_rows_last(
    graph: &Graph,
    is_kept: &[bool],
    method: fn(&Graph) -> Option<Vec<u32>>,
) -> Option<Vec<u32>> {
    let degree = |vertex: &u32| graph.neighbours(*vertex).len();
    let limit = 10 * graph.len().isqrt();
    let (mut dense, sparse): (Vec<u32>, Vec<u32>) = (0..graph.len() as u32)
        .filter(|&vertex| !is_kept[vertex as usize])
        .partition(|vertex| degree(vertex) > limit);
    if sparse.len() == graph.len() {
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
