//! Vertex separators, from the coarsening and refinement of `feral-metis`.

use std::cmp::Ordering;

use feral_metis::MetisOptions;
use feral_metis::internals::coarsen::{CoarseGraph, CoarsenCounters, coarsen};
use feral_metis::internals::fm_refine::{PART_SEP, refine_bisection, refine_separator_fm};
use feral_metis::internals::graph::Graph as MetisGraph;
use feral_metis::internals::initial_partition::{PART_A, PART_B, initial_bisect_bfs, part_weight};
use feral_metis::internals::rng::SplitMix;

use super::coarsening::halve;
use crate::analysis::symbolic::graph::Graph;
use crate::analysis::symbolic::levels::Levels;
use crate::support::{CancelCheck, both, map_lists, memory};

/// How far a side may exceed half of the weight, as a share of that half.
const IMBALANCE: f64 = 0.2;
const REFINEMENT_PASSES: u32 = 10;
const COARSEST_VERTICES: u32 = 100;
/// A graph with more vertices is coarsened in their own order, which is faster.
const LARGE_VERTICES: u32 = 2000;
const REGIONS_GROWN: usize = 3;
/// Repeated attempts share the costly first levels, until the graph has shrunk by this factor.
const SHARED_COARSENING: u32 = 8;
/// A search is trusted alone while it costs less than this share of what coarsening did.
const CLEAR_WIN: f64 = 0.9;

/// For each vertex `PART_A`, `PART_B` or `PART_SEP`.
type Sides = Vec<u8>;

/// Vertices whose removal splits a graph.
pub(super) struct Separator {
    /// At least one is marked, so dissection always makes progress.
    pub(super) members: Vec<bool>,
    /// The cost below which a search of the pieces needs no rival; 0 if coarsening won here.
    pub(super) cost_to_beat: f64,
}

/// Separates a connected graph by breadth-first search or by coarsening, whichever costs less.
///
/// Coarsening takes most of the time. It is skipped while searching stays below `cost_to_beat`,
/// which comes from the separator that cut this graph out.
pub(super) fn find(graph: &Graph, attempts: usize, mut cost_to_beat: f64) -> Separator {
    graph.require_memory(64, 16);
    let entries = graph.edges.rows.len();
    let ((xadj, adjncy), adjwgt) = both(
        entries,
        || graph.to_i32().expect("a part is no larger than the whole"),
        || vec![1; entries],
    );
    let vwgt = graph.weights.iter().map(|&weight| weight as i32).collect();
    let finest = MetisGraph { nvtxs: graph.len() as i32, vwgt, adjwgt, xadj, adjncy };
    let search = || costed(&finest, searched(graph, &finest));
    let coarsen = || costed(&finest, coarsened(&finest, attempts));
    let ((searched_cost, mut sides), rival) = if cost_to_beat == 0.0 {
        both(entries, search, || Some(coarsen()))
    } else {
        let found = search();
        let rival = (found.0 >= cost_to_beat).then(coarsen);
        (found, rival)
    };
    if let Some((coarsened_cost, coarsened)) = rival {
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
fn searched(graph: &Graph, finest: &MetisGraph) -> Sides {
    let root = SplitMix::new(graph.len() as u64).gen_range(graph.len() as u64) as u32;
    let forward = Levels::around(graph, root).reversed(graph);
    let middle_of = |levels: &Levels| {
        let middle = levels.middle(graph).expect("a part is connected");
        let side = |depth: &u32| match depth.cmp(&middle) {
            Ordering::Less => PART_A,
            Ordering::Equal => PART_SEP,
            Ordering::Greater => PART_B,
        };
        refined(finest, levels.depths.iter().map(side).collect())
    };
    let candidates =
        both(finest.adjncy.len(), || middle_of(&forward), || middle_of(&forward.reversed(graph)));
    best(finest, <[Sides; 2]>::from(candidates).into_iter())
}

/// The best of several attempts. Each has its own random numbers, so they can run side by side.
fn coarsened(finest: &MetisGraph, attempts: usize) -> Sides {
    let shared_until = COARSEST_VERTICES.max(finest.nvtxs as u32 / SHARED_COARSENING);
    let mut rng = SplitMix::new(finest.adjncy.len() as u64);
    multilevel(finest, shared_until, &mut rng, |coarse, rng| {
        let seeds = Vec::from_iter((0..attempts).map(|_| rng.next_u64()));
        let attempt =
            |k: usize| multilevel(coarse, COARSEST_VERTICES, &mut SplitMix::new(seeds[k]), grow);
        best(coarse, map_lists(attempts, attempts * coarse.adjncy.len(), attempt).into_iter())
    })
}

/// Coarsens to `floor` vertices, separates those with `start`, and refines on the way back.
fn multilevel(
    finest: &MetisGraph,
    floor: u32,
    rng: &mut SplitMix,
    start: impl Fn(&MetisGraph, &mut SplitMix) -> Sides,
) -> Sides {
    let mut coarser = Vec::new();
    loop {
        let graph = coarsest(finest, &coarser);
        CancelCheck::new().check();
        // The next level, or all those that `coarsen` makes.
        memory::require(64 * graph.nvtxs as usize + 32 * graph.adjncy.len());
        let is_large = graph.nvtxs as u32 > floor.max(LARGE_VERTICES);
        let first = rng.gen_range(graph.nvtxs as u64) as i32;
        let Some(level) = is_large.then(|| halve(graph, first)).flatten() else { break };
        coarser.push(level);
    }
    let options = MetisOptions { coarsen_floor: floor, ..MetisOptions::default() };
    coarser.extend(coarsen(
        coarsest(finest, &coarser),
        &options,
        rng,
        &mut CoarsenCounters::default(),
    ));
    let mut sides = start(coarsest(finest, &coarser), rng);
    while let Some(CoarseGraph { cmap, .. }) = coarser.pop() {
        let projected = cmap.iter().map(|&coarse| sides[coarse as usize]).collect();
        sides = refined(coarsest(finest, &coarser), projected);
    }
    sides
}

fn coarsest<'g>(finest: &'g MetisGraph, coarser: &'g [CoarseGraph]) -> &'g MetisGraph {
    coarser.last().map_or(finest, |coarse| &coarse.graph)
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
    CancelCheck::new().check();
    refine_separator_fm(graph, &mut sides, IMBALANCE, REFINEMENT_PASSES);
    sides
}

fn best(graph: &MetisGraph, candidates: impl Iterator<Item = Sides>) -> Sides {
    candidates
        .map(|sides| costed(graph, sides))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is at least one attempt")
        .1
}

/// Adds their cost: the separator's weight for each pair that it separates, scaled so that like
/// cuts through large and small solids cost the same.
fn costed(graph: &MetisGraph, sides: Sides) -> (f64, Sides) {
    let [a, b, cut] =
        [PART_A, PART_B, PART_SEP].map(|side| part_weight(graph, &sides, side) as f64);
    ((cut + 1.0) / (a * b) * (a + b + cut).cbrt().powi(4), sides)
}
