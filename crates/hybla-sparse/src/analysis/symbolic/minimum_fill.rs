//! Approximate minimum fill, from the steps of `feral-amf`, whose own loop cannot be cancelled.

use feral_ordering_core::CscPattern;
use feral_ordering_core::quotient_graph::{
    Metric, MinFill, Workspace, WorkspaceOptions, create_element_amf, finalize_permutation,
    finalize_step_amf, select_pivot_amf,
};

use super::graph::Graph;
use crate::support::CancelCheck;

/// Rows with more than this many times √n entries go last.
const DENSE_ROW: f64 = 10.0;
const ABSORBS_AGGRESSIVELY: bool = true;

/// The vertices in the order of elimination, unless the graph is too large for 32-bit indices.
pub(super) fn order(graph: &Graph) -> Option<Vec<u32>> {
    graph.require_memory(128, 10);
    let (starts, neighbours) = graph.to_i32()?;
    let pattern = CscPattern::new(graph.len(), &starts, &neighbours)?;
    let (options, cancel) = (WorkspaceOptions { dense_alpha: DENSE_ROW }, CancelCheck::new());
    let space =
        &mut Workspace::new_with_n_buckets(&pattern, &options, MinFill::n_buckets(graph.len()))
            .ok()?;
    while space.nel < space.n {
        cancel.check();
        let Some(pivot) = select_pivot_amf(space) else { break };
        let elements = space.elen[pivot];
        let (first, last, weight, degree) = create_element_amf(space, pivot).ok()?;
        finalize_step_amf(
            space,
            pivot,
            first,
            last,
            weight,
            degree,
            elements,
            ABSORBS_AGGRESSIVELY,
        );
    }
    Some(finalize_permutation(space).into_iter().map(|vertex| vertex as u32).collect())
}
