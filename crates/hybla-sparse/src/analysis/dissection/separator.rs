//! Vertex separators, from the coarsening and refinement of `feral-metis`.

use std::cmp::Ordering;

use feral_metis::MetisOptions;
use feral_metis::internals::coarsen::{CoarseGraph, CoarsenCounters, coarsen};
use feral_metis::internals::fm_refine::{PART_SEP, refine_bisection, refine_separator_fm};
use feral_metis::internals::graph::Graph as MetisGraph;
use feral_metis::internals::initial_partition::{PART_A, PART_B, initial_bisect_bfs, part_weight};
use feral_metis::internals::rng::SplitMix;

use crate::analysis::graph::Graph;
use crate::analysis::levels::Levels;

/// How far a side may exceed half of the weight, as a share of that half.
const IMBALANCE: f64 = 0.2;
const REFINEMENT_PASSES: u32 = 10;
const COARSEST_VERTICES: u32 = 100;
const REGIONS_GROWN: usize = 3;
/// Repeated attempts share the costly first levels, until the graph has shrunk by this factor.
const SHARED_COARSENING: u32 = 8;
/// A search is trusted alone while it costs less than this share of what coarsening did.
const CLEAR_WIN: f64 = 0.9;

/// For each vertex `PART_A`, `PART_B` or `PART_SEP`.
type Sides = Vec<u8>;

/// Vertices whose removal splits a graph.
pub struct Separator {
    /// At least one is marked, so dissection always makes progress.
    pub members: Vec<bool>,
    /// The cost below which a search of the pieces needs no rival; 0 if coarsening won here.
    pub cost_to_beat: f64,
}

/// Separates a connected graph by breadth-first search or by coarsening, whichever costs less.
///
/// Coarsening takes most of the time. It is skipped while searching stays below `cost_to_beat`,
/// which comes from the separator that cut this graph out.
pub fn find(graph: &Graph, attempts: usize, mut cost_to_beat: f64) -> Separator {
    let (xadj, adjncy) = graph.to_i32().expect("a part is no larger than the whole");
    let finest = MetisGraph {
        nvtxs: graph.len() as i32,
        vwgt: graph.weights.iter().map(|&weight| weight as i32).collect(),
        adjwgt: vec![1; adjncy.len()],
        xadj,
        adjncy,
    };
    let mut rng = SplitMix::new(graph.len() as u64);
    let mut sides = searched(graph, &finest, &mut rng);
    let searched_cost = cost(&finest, &sides);
    if searched_cost >= cost_to_beat {
        let shared_until = COARSEST_VERTICES.max(graph.len() as u32 / SHARED_COARSENING);
        let coarsened = multilevel(&finest, shared_until, &mut rng, |coarse, rng| {
            best(coarse, (0..attempts).map(|_| multilevel(coarse, COARSEST_VERTICES, rng, grow)))
        });
        let coarsened_cost = cost(&finest, &coarsened);
        cost_to_beat = CLEAR_WIN * coarsened_cost;
        if coarsened_cost <= searched_cost {
            (sides, cost_to_beat) = (coarsened, 0.0);
        }
    }
    let mut members: Vec<bool> = sides.into_iter().map(|side| side == PART_SEP).collect();
    members[0] |= !members.contains(&true);
    Separator { members, cost_to_beat }
}

/// The better middle level of two searches from opposite ends of the graph.
///
/// On a regular grid the levels around a corner are diagonal planes. They are lighter than the
/// planes that coarsening favours, and no local refinement leads from those to them.
fn searched(graph: &Graph, finest: &MetisGraph, rng: &mut SplitMix) -> Sides {
    let forward = Levels::around(graph, rng.gen_range(graph.len() as u64) as u32).reversed(graph);
    let backward = forward.reversed(graph);
    let candidates = [forward, backward].into_iter().map(|levels| {
        let middle = levels.middle(graph).expect("a part is connected");
        let side = |depth: &u32| match depth.cmp(&middle) {
            Ordering::Less => PART_A,
            Ordering::Equal => PART_SEP,
            Ordering::Greater => PART_B,
        };
        refined(finest, levels.depths.iter().map(side).collect())
    });
    best(finest, candidates)
}

/// Coarsens to `floor` vertices, separates those with `start`, and refines on the way back.
fn multilevel(
    finest: &MetisGraph,
    floor: u32,
    rng: &mut SplitMix,
    start: impl Fn(&MetisGraph, &mut SplitMix) -> Sides,
) -> Sides {
    let options = MetisOptions { coarsen_floor: floor, ..MetisOptions::default() };
    let mut coarser = coarsen(finest, &options, rng, &mut CoarsenCounters::default());
    let mut sides = start(coarser.last().map_or(finest, |coarse| &coarse.graph), rng);
    while let Some(CoarseGraph { cmap, .. }) = coarser.pop() {
        let projected = cmap.iter().map(|&coarse| sides[coarse as usize]).collect();
        sides = refined(coarser.last().map_or(finest, |coarse| &coarse.graph), projected);
    }
    sides
}

/// The best of a few separators, each the rim of a region grown from a random vertex.
fn grow(graph: &MetisGraph, rng: &mut SplitMix) -> Sides {
    let half = graph.vwgt.iter().map(|&weight| i64::from(weight)).sum::<i64>() / 2;
    let candidates = (0..REGIONS_GROWN).map(|_| {
        let mut sides = initial_bisect_bfs(graph, rng, half);
        refine_bisection(graph, &mut sides, IMBALANCE, REFINEMENT_PASSES);
        for vertex in 0..graph.nvtxs {
            let touches_b = graph.neighbors(vertex).iter().any(|&v| sides[v as usize] == PART_B);
            if sides[vertex as usize] == PART_A && touches_b {
                sides[vertex as usize] = PART_SEP;
            }
        }
        refined(graph, sides)
    });
    best(graph, candidates)
}

fn refined(graph: &MetisGraph, mut sides: Sides) -> Sides {
    refine_separator_fm(graph, &mut sides, IMBALANCE, REFINEMENT_PASSES);
    sides
}

fn best(graph: &MetisGraph, candidates: impl Iterator<Item = Sides>) -> Sides {
    let costed = candidates.map(|sides| (cost(graph, &sides), sides));
    costed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is at least one attempt").1
}

/// The separator's weight for each pair that it separates, scaled so that like cuts through large
/// and small solids cost the same.
fn cost(graph: &MetisGraph, sides: &[u8]) -> f64 {
    let [a, b, cut] = [PART_A, PART_B, PART_SEP].map(|side| part_weight(graph, sides, side) as f64);
    (cut + 1.0) / (a * b) * (a + b + cut).cbrt().powi(4)
}
