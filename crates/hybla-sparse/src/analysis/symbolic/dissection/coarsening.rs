//! Halves a large graph by merging neighbours along heavy edges.
//!
//! `feral-metis` visits and numbers the vertices at random, so on a large graph it mostly waits for
//! memory. This keeps their order, and builds the coarse graph on all cores.

use feral_metis::internals::coarsen::CoarseGraph;
use feral_metis::internals::graph::Graph as MetisGraph;

use crate::support::{both, collect_lists};

const UNMATCHED: i32 = -1;

/// The coarser graph, unless so few vertices find a partner that a cleverer matching is needed.
///
/// The search for partners goes round from vertex `start`, which varies the outcome.
pub(super) fn halve(fine: &MetisGraph, start: i32) -> Option<CoarseGraph> {
    let partners = partners(fine, start);
    let mut cmap = vec![0; partners.len()];
    let mut members = Vec::new();
    for (vertex, &partner) in (0..).zip(&partners).filter(|&(vertex, &partner)| vertex <= partner) {
        [vertex, partner].into_iter().for_each(|v| cmap[v as usize] = members.len() as i32);
        members.push([vertex, partner]);
    }
    drop(partners);
    (members.len() * 3 < cmap.len() * 2)
        .then(|| CoarseGraph { graph: contract(fine, &members, &cmap), cmap })
}

/// Each vertex takes its heaviest edge to one that is still free, or is its own partner.
fn partners(graph: &MetisGraph, start: i32) -> Vec<i32> {
    let mut partners = vec![UNMATCHED; graph.nvtxs as usize];
    for vertex in (start..graph.nvtxs).chain(0..start) {
        if partners[vertex as usize] != UNMATCHED {
            continue;
        }
        let (mut partner, mut heaviest) = (vertex, 0);
        for (other, weight) in edges(graph, vertex) {
            if weight > heaviest && partners[other as usize] == UNMATCHED {
                (partner, heaviest) = (other, weight);
            }
        }
        (partners[vertex as usize], partners[partner as usize]) = (partner, vertex);
    }
    partners
}

fn edges(graph: &MetisGraph, vertex: i32) -> impl Iterator<Item = (i32, i32)> {
    let span = graph.xadj[vertex as usize] as usize..graph.xadj[vertex as usize + 1] as usize;
    graph.adjncy[span.clone()].iter().copied().zip(graph.adjwgt[span].iter().copied())
}

fn contract(fine: &MetisGraph, members: &[[i32; 2]], cmap: &[i32]) -> MetisGraph {
    let distinct = |pair: [i32; 2]| pair.into_iter().skip(usize::from(pair[0] == pair[1]));
    let (starts, coarse_edges) = collect_lists(members.len(), fine.adjncy.len(), || {
        // Where each neighbour is in the current list. An old slot shows by what it holds.
        let mut slots = vec![0u32; members.len()];
        move |vertex: usize, list: &mut Vec<[i32; 2]>| {
            let first = list.len();
            distinct(members[vertex]).flat_map(|member| edges(fine, member)).for_each(
                |(other, weight)| {
                    let other = cmap[other as usize];
                    let slot = &mut slots[other as usize];
                    match list.get_mut(first + *slot as usize) {
                        Some([listed, sum]) if *listed == other => *sum += weight,
                        _ if other as usize == vertex => {}
                        _ => {
                            *slot = (list.len() - first) as u32;
                            list.push([other, weight]);
                        }
                    }
                },
            );
        }
    });
    let column = |k: usize| coarse_edges.iter().map(|edge| edge[k]).collect();
    let (adjncy, adjwgt) = both(coarse_edges.len(), || column(0), || column(1));
    let weight = |&pair| distinct(pair).map(|member| fine.vwgt[member as usize]).sum();
    MetisGraph {
        nvtxs: members.len() as i32,
        xadj: starts.into_iter().map(|start| start as i32).collect(),
        vwgt: members.iter().map(weight).collect(),
        adjncy,
        adjwgt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(lists: &[&[i32]]) -> MetisGraph {
        let (adjncy, mut xadj) = (lists.concat(), vec![0]);
        (0..lists.len()).for_each(|vertex| xadj.push(xadj[vertex] + lists[vertex].len() as i32));
        let (vwgt, adjwgt) = (vec![1; lists.len()], vec![1; adjncy.len()]);
        MetisGraph { nvtxs: lists.len() as i32, xadj, adjncy, vwgt, adjwgt }
    }

    #[test]
    fn merged_vertices_and_parallel_edges_add_their_weights() {
        let square_with_a_tail = graph(&[&[1, 2], &[0, 3], &[0, 3], &[1, 2, 4], &[3]]);
        let CoarseGraph { graph, cmap } = halve(&square_with_a_tail, 0).unwrap();
        assert_eq!(cmap, [0, 0, 1, 1, 2]);
        assert_eq!(graph.vwgt, [2, 2, 1]);
        let lists = [0, 1, 2].map(|vertex| Vec::from_iter(edges(&graph, vertex)));
        assert_eq!(lists, [vec![(1, 2)], vec![(0, 2), (2, 1)], vec![(1, 1)]]);
    }

    #[test]
    fn a_star_is_left_to_a_cleverer_matching() {
        assert!(halve(&graph(&[&[1, 2, 3, 4], &[0], &[0], &[0], &[0]]), 2).is_none());
    }
}
