//! Finds vertices that no ordering needs to tell apart, such as the unknowns of one mesh node.

use crate::analysis::symbolic::graph::{Graph, Groups};
use crate::support::map_lists;

/// Groups adjacent vertices that have the same other neighbours, if that saves a tenth of them.
pub(super) fn find(graph: &Graph) -> Option<Groups> {
    let (vertices, entries) = (0..graph.len() as u32, graph.edges.rows.len());
    let fingerprint = |vertex| {
        let closed_neighbourhood = graph.neighbours(vertex).iter().copied().chain([vertex]);
        closed_neighbourhood.map(scramble).fold(0, u64::wrapping_add)
    };
    let fingerprints: Vec<u64> = map_lists(graph.len(), entries, |v| fingerprint(v as u32));
    // The lists are not compared: a false match costs a little fill, and the ordering stays valid.
    let leader = |vertex: u32| {
        let mut earlier = graph.neighbours(vertex).iter().copied().take_while(|&v| v < vertex);
        earlier
            .find(|&v| fingerprints[v as usize] == fingerprints[vertex as usize])
            .unwrap_or(vertex)
    };
    let leaders: Vec<u32> = map_lists(graph.len(), entries, |v| leader(v as u32));
    let followers = vertices.filter(|&vertex| leaders[vertex as usize] != vertex).count();
    (followers > graph.len() / 10).then(|| Groups::of_leaders(leaders))
}

fn scramble(vertex: u32) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (u64::from(vertex) + 1).wrapping_mul(ODD);
    (product ^ (product >> 32)).wrapping_mul(ODD)
}
