//! Flows along the edges of a grid, conserved at each of its points but the first.

use super::COMPUTED;
use super::fixtures::{check, grid, pattern, stored_entries};
use crate::analysis::symbolic::analyse;
use crate::analysis::symbolic::hints::Hint;
use crate::analysis::symbolic::ordering::Ordering;
use crate::matrix::Pattern;

/// The flows come first, and the constraint of point `p` is `edges.len() + p - 1`.
struct Network {
    edges: Vec<[u32; 2]>,
    points: u32,
}

impl Network {
    fn new(side: u32) -> Self {
        Self { edges: grid(side).map(|(a, b)| [a, b]).collect(), points: side.pow(3) }
    }

    /// Each flow and constraint that meet. A constraint's first flow is no other's first.
    fn couplings(&self) -> impl Iterator<Item = (u32, u32)> {
        let ends = [0, 1]
            .into_iter()
            .flat_map(|end| (0..).zip(&self.edges).map(move |(flow, edge)| (flow, edge[end])));
        ends.filter(|&(_, point)| point > 0)
            .map(|(flow, point)| (flow, self.edges.len() as u32 + point - 1))
    }

    /// Viscosity couples the flows, so that an ordering has reason to take constraints first.
    fn pattern(&self, is_viscous: bool) -> Pattern {
        let flows = self.edges.len() as u32;
        let viscous =
            (0..flows).flat_map(|flow| (1..6).map(move |k| (flow, flow.saturating_sub(k))));
        pattern(flows + self.points - 1, self.couplings().chain(viscous.filter(|_| is_viscous)))
    }

    fn supports(&self) -> Vec<Hint> {
        self.couplings().map(|(leader, follower)| Hint::Support { leader, follower }).collect()
    }

    /// The leading block is singular once a region that its flows join has all its constraints.
    fn has_regular_pivots(&self, order: &[u32]) -> bool {
        let mut regions = Vec::from_iter(0..self.points);
        let mut is_constrained = vec![false; self.points as usize];
        order.iter().all(|&index| match self.edges.get(index as usize) {
            Some(edge) => {
                let [from, to] = edge.map(|point| regions[point as usize]);
                regions
                    .iter_mut()
                    .filter(|region| **region == from)
                    .for_each(|region| *region = to);
                true
            }
            None => {
                let point = index as usize + 1 - self.edges.len();
                is_constrained[point] = true;
                (0..regions.len())
                    .any(|other| regions[other] == regions[point] && !is_constrained[other])
            }
        })
    }
}

#[test]
fn no_constraint_comes_before_the_flows_that_make_it_a_pivot() {
    let network = Network::new(9);
    let matrix = network.pattern(true);
    for ordering in COMPUTED {
        let tree = analyse(&matrix, &network.supports(), &[], &ordering);
        check(&matrix, &tree);
        assert!(network.has_regular_pivots(&tree.order));
        assert!(!network.has_regular_pivots(&analyse(&matrix, &[], &[], &ordering).order));
    }
}

#[test]
fn following_makes_less_fill_than_pairing() {
    let network = Network::new(12);
    let mut own_flows: Vec<_> = network.couplings().take(network.edges.len()).collect();
    own_flows.dedup_by_key(|(_, constraint)| *constraint);
    let pairs = Vec::from_iter(own_flows.into_iter().map(|(a, b)| Hint::Pair([a, b])));
    let entries = |hints: &[Hint]| {
        stored_entries(&analyse(&network.pattern(false), hints, &[], &Ordering::Auto))
    };
    assert!(entries(&network.supports()) < entries(&pairs));
}

#[test]
fn leaders_and_followers_may_be_kept() {
    let network = Network::new(6);
    let matrix = network.pattern(true);
    let kept = Vec::from_iter((0..matrix.order() as u32).rev().step_by(7));
    for ordering in COMPUTED {
        let tree = analyse(&matrix, &network.supports(), &kept, &ordering);
        check(&matrix, &tree);
        assert_eq!(tree.order[tree.kept()], kept);
    }
}
