//! Each long step of the analysis can be cancelled, and is none the worse for it.

use super::fixtures::{grid, pattern, random, shuffled};
use crate::analysis::matching::maximum_product;
use crate::analysis::symbolic::amalgamation::Fronts;
use crate::analysis::symbolic::elimination::Elimination;
use crate::analysis::symbolic::graph::Graph;
use crate::analysis::symbolic::tree::Tree;
use crate::analysis::symbolic::{dissection, minimum_fill};
use crate::support::is_cancellable;

#[test]
fn every_step_notices_a_cancellation() {
    // The larger graph is shared among threads.
    for order in [1000, 100_000] {
        let matrix =
            pattern(order, (0..order).flat_map(|i| [0, 1, 30].map(|k| (i, (i + k) % order))));
        let graph = Graph::of_symmetrized(&matrix);
        let eliminate = || Elimination::new(&graph, &Vec::from_iter(0..order));
        let (elimination, fronts) = (eliminate(), Fronts::new(eliminate(), &[]));
        assert!(is_cancellable(|| maximum_product(&matrix, &vec![1.0; matrix.rows.len()])));
        assert!(is_cancellable(|| Graph::of_symmetrized(&matrix)));
        assert!(is_cancellable(|| minimum_fill::order(&graph)));
        assert!(is_cancellable(|| dissection::order(&graph)));
        assert!(is_cancellable(eliminate));
        assert!(is_cancellable(|| Fronts::new(elimination, &[])));
        assert!(is_cancellable(|| Tree::new(&graph, fronts, "natural")));
    }
}

#[test]
fn minimum_fill_orders_as_the_crate_does() {
    let names = shuffled(1000, 1);
    let mesh = grid(10).map(|(i, j)| (names[i as usize], names[j as usize]));
    for matrix in [pattern(1000, mesh), random(500, 2000, 2), pattern(0, [])] {
        let graph = Graph::of_symmetrized(&matrix);
        let (starts, neighbours) = graph.to_i32().unwrap();
        let theirs = feral_amf::CscPattern::new(graph.len(), &starts, &neighbours).unwrap();
        let expected = feral_amf::amf_order(&theirs).unwrap().into_iter().map(|v| v as u32);
        assert_eq!(minimum_fill::order(&graph), Some(expected.collect()));
    }
}
