//! The choice of ordering.

use super::elimination::Elimination;
use super::graph::Graph;
use super::hints::Supports;
use super::levels::Levels;
use super::{dissection, minimum_fill};

/// Dissection takes about as long as this many flops of the factorization for each vertex and
/// each entry of the graph, so it cannot repay itself on a factorization with fewer.
const DISSECTION_COST: f64 = 10_000.0;
/// Minimum fill reads a vertex's list once for each neighbour, at this many flops' time an entry.
const HUB_COST: f64 = 100.0;
/// A hub has this many times the mean degree.
const HUB_DEGREE: usize = 10;
/// From this many vertices on, a minimum fill that is bound to lose takes long enough to avoid.
const LARGE_MESH: usize = 200_000;

/// How the unknowns are ordered to keep the factors sparse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ordering {
    /// The natural order if it has no fill, and else minimum fill or nested dissection, by the
    /// flops that they predict.
    #[default]
    Auto,
    /// Usually the best for large meshes.
    NestedDissection,
    /// Usually the best for circuits, networks and small problems.
    MinimumFill,
    /// The columns in the order of their elimination. An equivalent order may be used instead.
    Given(Vec<usize>),
}

/// The name of an ordering, and its elimination tree.
type Outcome = (&'static str, Elimination);

/// A graph to order.
pub(super) struct Problem<'a> {
    pub(super) graph: &'a Graph,
    /// The vertices to leave out.
    pub(super) is_kept: Vec<bool>,
    pub(super) supports: Supports,
}

impl Problem<'_> {
    /// A graph too large for the 32-bit indices of the ordering crates keeps its natural order.
    pub(super) fn order(self, ordering: &Ordering) -> Outcome {
        self.graph.require_memory(24, 0);
        let chosen = match ordering {
            Ordering::Given(order) => {
                let order = self.without_kept(order.iter().map(|&index| index as u32));
                Some(("given", self.eliminate(order.collect())))
            }
            Ordering::NestedDissection => self.dissected(),
            Ordering::MinimumFill => self.least_fill(),
            Ordering::Auto
                if !self.is_kept.contains(&true) && natural_order_has_no_fill(self.graph) =>
            {
                None
            }
            Ordering::Auto => self.with_fewest_flops(),
        };
        let natural = self.without_kept(0..self.graph.len() as u32);
        chosen.unwrap_or_else(|| ("natural", self.eliminate(natural.collect())))
    }

    fn without_kept(&self, vertices: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
        vertices.filter(|&vertex| !self.is_kept[vertex as usize])
    }

    fn eliminate(&self, mut order: Vec<u32>) -> Elimination {
        self.supports.postpone_followers(self.graph.len(), &mut order);
        Elimination::new(self.graph, &order)
    }

    fn dissected(&self) -> Option<Outcome> {
        Some(("nested dissection", self.eliminate(self.with_dense_rows_last(dissection::order)?)))
    }

    fn least_fill(&self) -> Option<Outcome> {
        Some(("minimum fill", self.eliminate(self.with_dense_rows_last(minimum_fill::order)?)))
    }

    /// Tries the likelier winner, and the other too unless the flops bear the guess out. So
    /// minimum fill is seldom tried on a large solid mesh, or where hubs would make it slow.
    fn with_fewest_flops(&self) -> Option<Outcome> {
        let graph = self.graph;
        let cheap = DISSECTION_COST * (graph.len() + graph.edges.rows.len()) as f64;
        let hubs = self.cost_of_hubs();
        if hubs > cheap {
            let dissected = self.dissected()?;
            let other = (dissected.1.flops() > hubs).then(|| self.least_fill()).flatten();
            return cheapest(Some(dissected), other);
        }
        let solid = graph.len() >= LARGE_MESH && looks_like_a_solid_mesh(graph);
        let [likelier, other] = if solid {
            [Self::dissected, Self::least_fill]
        } else {
            [Self::least_fill, Self::dissected]
        };
        match likelier(self) {
            Some(first) if (first.1.flops() > cheap) == solid => Some(first),
            first => cheapest(first, other(self)),
        }
    }

    /// What minimum fill would spend on the vertices that have a high degree but are not dense.
    fn cost_of_hubs(&self) -> f64 {
        let graph = self.graph;
        let hubs = HUB_DEGREE * graph.edges.rows.len() / graph.len().max(1)..=dense_limit(graph);
        let degrees = self.without_kept(0..graph.len() as u32).map(|v| graph.neighbours(v).len());
        degrees.filter(|degree| hubs.contains(degree)).map(|d| HUB_COST * (d as f64).powi(2)).sum()
    }

    /// Dense rows would make minimum fill quadratic and hide the separators of the rest.
    fn with_dense_rows_last(&self, method: fn(&Graph) -> Option<Vec<u32>>) -> Option<Vec<u32>> {
        let graph = self.graph;
        graph.require_memory(24, 0);
        let degree = |vertex: &u32| graph.neighbours(*vertex).len();
        let limit = dense_limit(graph);
        let (mut dense, sparse): (Vec<u32>, Vec<u32>) =
            self.without_kept(0..graph.len() as u32).partition(|vertex| degree(vertex) > limit);
        if sparse.len() == graph.len() {
            drop(sparse);
            return method(graph);
        }
        dense.sort_by_key(degree);
        let order = method(&graph.induced(&sparse))?;
        Some(order.into_iter().map(|vertex| sparse[vertex as usize]).chain(dense).collect())
    }
}

/// The highest degree of a vertex that is not dense.
fn dense_limit(graph: &Graph) -> usize {
    10 * graph.len().isqrt()
}

fn cheapest(first: Option<Outcome>, second: Option<Outcome>) -> Option<Outcome> {
    first.into_iter().chain(second).min_by(|a, b| a.1.flops().total_cmp(&b.1.flops()))
}

/// A cut through a solid of n points meets about n^(2/3) of them. In a sheet or a rod it meets far
/// fewer, and in a circuit or a network, where minimum fill tends to win, far more.
pub(super) fn looks_like_a_solid_mesh(graph: &Graph) -> bool {
    let start = (0..graph.len() as u32).find(|&vertex| !graph.neighbours(vertex).is_empty());
    let levels = Levels::around(graph, start.unwrap_or(0)).reversed(graph);
    levels.middle(graph).is_some_and(|middle| {
        let cut = levels.depths.iter().filter(|&&depth| depth == middle).count() as f64;
        (0.5..4.0).contains(&(cut / (graph.len() as f64).cbrt().powi(2)))
    })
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
