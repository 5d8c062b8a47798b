//! Nested dissection, with independent parts ordered in parallel.
//!
//! `feral-metis` supplies most steps of a bisection. Its own driver is not used, because it is
//! sequential and recursive, and takes quadratic time on a graph of many components.

mod coarsening;
mod leaf;
mod separator;
mod twins;

use rayon::Scope;

use super::forest::{Buckets, NO_PARENT, find_root};
use super::graph::Graph;
use crate::support::{CancelCheck, in_pool, memory};
use separator::Separator;

/// A part of at most this many vertices is not dissected.
const LEAF_VERTICES: usize = 300;
/// A graph with fewer entries than this is ordered on the caller's thread.
const PARALLEL_ENTRIES: usize = 20_000;

/// The vertices in the order of elimination, unless the graph is too large for 32-bit indices.
pub(super) fn order(graph: &Graph) -> Option<Vec<u32>> {
    // For a mesh. The graphs of a network shrink more slowly, so each step asks again.
    graph.require_memory(128, 48);
    match twins::find(graph) {
        Some(groups) => Some(groups.expand(&dissect(&graph.contract(&groups))?)),
        None => dissect(graph),
    }
}

fn dissect(whole: &Graph) -> Option<Vec<u32>> {
    i32::try_from(whole.edges.rows.len()).ok()?;
    let mut order = Vec::from_iter(0..whole.len() as u32);
    let nothing = vec![false; whole.len()];
    let components = components(whole, &nothing);
    let mut parts = if components.len() == 1 && whole.len() > LEAF_VERTICES {
        bisect(whole, whole, &mut order, 0.0)
    } else {
        split(whole, &components, &Separator { members: nothing, cost_to_beat: 0.0 }, &mut order)
    };
    drop(components);
    if whole.edges.rows.len() >= PARALLEL_ENTRIES {
        in_pool(|cancel| rayon::scope(|scope| spawn(scope, whole, cancel, parts)));
    } else {
        let cancel = CancelCheck::new();
        while let Some(part) = parts.pop() {
            cancel.check();
            parts.extend(part.advance(whole));
        }
    }
    Some(order)
}

fn spawn<'a>(scope: &Scope<'a>, whole: &'a Graph, cancel: &'a CancelCheck, parts: Vec<Part<'a>>) {
    for part in parts {
        cancel.check();
        scope.spawn(move |scope| spawn(scope, whole, cancel, cancel.over(|| part.advance(whole))));
    }
}

/// A connected subgraph that is still to be ordered.
struct Part<'a> {
    /// `None` if it is too small to dissect.
    graph: Option<Graph>,
    /// Its stretch of the ordering, which so far lists its vertices as `graph` numbers them.
    vertices: &'a mut [u32],
    /// From the separator that cut this part out.
    cost_to_beat: f64,
}

impl Part<'_> {
    /// Orders a small part, or bisects a large one.
    fn advance(self, whole: &Graph) -> Vec<Self> {
        let Some(graph) = self.graph else {
            leaf::order(whole, self.vertices);
            return Vec::new();
        };
        bisect(whole, &graph, self.vertices, self.cost_to_beat)
    }
}

/// Puts a separator of a connected graph last, and returns the pieces.
fn bisect<'a>(
    whole: &Graph,
    graph: &Graph,
    vertices: &'a mut [u32],
    cost_to_beat: f64,
) -> Vec<Part<'a>> {
    // Most of the flops are in the first few separators, so those get several attempts.
    let attempts = if graph.len() * 20 > whole.len() { 4 } else { 1 };
    let separator = separator::find(graph, attempts, cost_to_beat);
    split(graph, &components(graph, &separator.members), &separator, vertices)
}

/// Rearranges `vertices` into the `components` that `separator` leaves, followed by the separator.
fn split<'a>(
    graph: &Graph,
    components: &Buckets,
    separator: &Separator,
    mut vertices: &'a mut [u32],
) -> Vec<Part<'a>> {
    // Each component is a part, and then a task.
    memory::require(16 * graph.len() + 4 * size_of::<Part>() * components.len());
    let members = (0..components.len()).flat_map(|component| components.get(component));
    let last = (0..graph.len()).filter(|&vertex| separator.members[vertex]);
    let mut rearranged = Vec::with_capacity(vertices.len());
    members
        .map(|&vertex| vertex as usize)
        .chain(last)
        .for_each(|vertex| rearranged.push(vertices[vertex]));
    vertices.copy_from_slice(&rearranged);
    drop(rearranged);

    let subgraphs = graph.separated(components, LEAF_VERTICES + 1).into_iter().enumerate();
    subgraphs
        .map(|(component, graph)| {
            let len = components.get(component).len();
            let (own, rest) = std::mem::take(&mut vertices).split_at_mut(len);
            vertices = rest;
            Part { graph, vertices: own, cost_to_beat: separator.cost_to_beat }
        })
        .filter(|part| part.vertices.len() > 1)
        .collect()
}

/// By union and find, which unlike a search reads the graph in order. A set's root is its first
/// vertex, so every link points back.
fn components(graph: &Graph, separator: &[bool]) -> Buckets {
    let mut links = vec![NO_PARENT; graph.len()];
    for vertex in (0..graph.len() as u32).filter(|&vertex| !separator[vertex as usize]) {
        let mut root = vertex;
        links[vertex as usize] = vertex;
        for &earlier in graph.neighbours(vertex).iter().take_while(|&&other| other < vertex) {
            if links[earlier as usize] != root && !separator[earlier as usize] {
                let other = find_root(&mut links, earlier as usize) as u32;
                links[root.max(other) as usize] = root.min(other);
                root = root.min(other);
            }
        }
    }
    let (mut labels, mut count) = (links, 0);
    for vertex in (0..graph.len()).filter(|&vertex| !separator[vertex]) {
        let link = labels[vertex] as usize;
        labels[vertex] = if link == vertex { count } else { labels[link] };
        count += u32::from(link == vertex);
    }
    Buckets::new(count as usize, &labels)
}
