//! Nested dissection, with independent parts ordered in parallel.
//!
//! `feral-metis` supplies the steps of a bisection. Its own driver is not used, because it is
//! sequential and recursive, and takes quadratic time on a graph of many components.

mod leaf;
mod separator;
mod twins;

use rayon::prelude::*;

use super::forest::{Buckets, NO_PARENT};
use super::graph::Graph;
use separator::Separator;

/// A part of at most this many vertices is not dissected.
const LEAF_VERTICES: usize = 300;
/// A graph with fewer entries than this is ordered on the caller's thread.
const PARALLEL_ENTRIES: usize = 20_000;

/// The vertices in the order of elimination, unless the graph is too large for 32-bit indices.
pub fn order(graph: &Graph) -> Option<Vec<u32>> {
    match twins::find(graph) {
        Some(groups) => Some(groups.expand(&dissect(&graph.contract(&groups))?)),
        None => dissect(graph),
    }
}

fn dissect(whole: &Graph) -> Option<Vec<u32>> {
    i32::try_from(whole.edges.rows.len()).ok()?;
    let mut order = Vec::from_iter(0..whole.len() as u32);
    let nothing = Separator { members: vec![false; whole.len()], cost_to_beat: 0.0 };
    let mut parts = split(whole, &nothing, &mut order);
    let parallel = whole.edges.rows.len() >= PARALLEL_ENTRIES;
    while !parts.is_empty() {
        parts = if parallel {
            parts.into_par_iter().flat_map_iter(|part| part.advance(whole)).collect()
        } else {
            parts.into_iter().flat_map(|part| part.advance(whole)).collect()
        };
    }
    Some(order)
}

/// A connected subgraph that is still to be ordered.
struct Part<'a> {
    graph: Graph,
    /// Its stretch of the ordering, which so far lists its vertices as `graph` numbers them.
    vertices: &'a mut [u32],
    /// From the separator that cut this part out.
    cost_to_beat: f64,
}

impl Part<'_> {
    /// Orders a small part, or puts a large one's separator last and returns the pieces.
    fn advance(self, whole: &Graph) -> Vec<Self> {
        if self.graph.len() <= LEAF_VERTICES {
            leaf::order(whole, self.vertices);
            return Vec::new();
        }
        // Most of the flops are in the first few separators, so those get several attempts.
        let attempts = if self.graph.len() * 20 > whole.len() { 4 } else { 1 };
        let separator = separator::find(&self.graph, attempts, self.cost_to_beat);
        split(&self.graph, &separator, self.vertices)
    }
}

/// Rearranges `vertices` into the components that `separator` leaves, followed by the separator.
fn split<'a>(graph: &Graph, separator: &Separator, mut vertices: &'a mut [u32]) -> Vec<Part<'a>> {
    let components = components(graph, &separator.members);
    let members = (0..components.len()).flat_map(|component| components.get(component));
    let last = (0..graph.len()).filter(|&vertex| separator.members[vertex]);
    let rearranged: Vec<u32> =
        members.map(|&vertex| vertex as usize).chain(last).map(|vertex| vertices[vertex]).collect();
    vertices.copy_from_slice(&rearranged);

    let subgraphs = graph.separated(&components);
    subgraphs
        .map(|graph| {
            let (own, rest) = std::mem::take(&mut vertices).split_at_mut(graph.len());
            vertices = rest;
            Part { graph, vertices: own, cost_to_beat: separator.cost_to_beat }
        })
        .filter(|part| part.graph.len() > 1)
        .collect()
}

fn components(graph: &Graph, separator: &[bool]) -> Buckets {
    let mut labels = vec![NO_PARENT; graph.len()];
    let mut count = 0;
    let mut pending = Vec::new();
    for start in 0..graph.len() {
        if separator[start] || labels[start] != NO_PARENT {
            continue;
        }
        labels[start] = count;
        pending.push(start as u32);
        while let Some(vertex) = pending.pop() {
            for &other in graph.neighbours(vertex) {
                if !separator[other as usize] && labels[other as usize] == NO_PARENT {
                    labels[other as usize] = count;
                    pending.push(other);
                }
            }
        }
        count += 1;
    }
    Buckets::new(count as usize, &labels)
}
