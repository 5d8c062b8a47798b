//! Approximate minimum fill, from `feral-amf`.

use feral_amf::{CscPattern, amf_order};

use super::graph::Graph;

/// The vertices in the order of elimination, unless the graph is too large for 32-bit indices.
pub fn order(graph: &Graph) -> Option<Vec<u32>> {
    let (starts, neighbours) = graph.to_i32()?;
    let order = amf_order(&CscPattern::new(graph.len(), &starts, &neighbours)?).ok()?;
    Some(order.into_iter().map(|vertex| vertex as u32).collect())
}
