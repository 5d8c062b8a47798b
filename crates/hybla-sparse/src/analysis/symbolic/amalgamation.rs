//! Merges the nodes of an elimination tree into fronts, and orders the fronts.

use std::cmp::Reverse;

use super::elimination::{Elimination, Shape};
use super::forest::{Buckets, NO_PARENT, invert, postorder, renumber};
use crate::support::{CancelCheck, memory};

/// Any front may hold this many zeros, which lets a chain form fronts of eight columns.
const FREE_ZEROS: u64 = 32;
const TINY_WIDTH: u32 = 8;
/// What it costs to have a front at all, in flops.
const FRONT_OVERHEAD: f64 = 8000.0;
/// What it costs to pass a contribution block on, in flops for each entry of its square.
const ASSEMBLY_COST: f64 = 32.0;

/// The share of a front's entries that may be zeros. Narrow fronts gain most from growing.
fn tolerated_zero_share(width: u32) -> f64 {
    match width {
        ..=16 => 0.3,
        17..=32 => 0.2,
        33..=64 => 0.1,
        _ => 0.04,
    }
}

/// The assembly tree before its rows are listed, with the fronts in postorder.
pub(super) struct Fronts {
    /// The vertices, front by front, and then the kept ones.
    pub(super) order: Vec<u32>,
    pub(super) parents: Vec<u32>,
    pub(super) shapes: Vec<Shape>,
}

impl Fronts {
    /// `kept` are the vertices that `elimination` leaves out, each of weight 1.
    pub(super) fn new(elimination: Elimination, kept: &[u32]) -> Self {
        let Elimination { order, parents, shapes } = elimination;
        memory::require(96 * (order.len() + kept.len()));
        let entries: u64 = shapes.iter().map(|shape| shape.entries()).sum();
        let mean_column = entries / order.len().max(1) as u64;
        let mut forest = Supernodes { owners: (0..order.len() as u32).collect(), parents, shapes };
        // Exact supernodes come first, so that a child is judged against the whole of its parent.
        forest.merge(|merger| merger.zeros == 0);
        forest.merge(|merger| merger.pays(mean_column));
        if !kept.is_empty() {
            forest.add_root(Shape { width: 0, border: kept.len() as u32 });
        }

        let visits = postorder(&forest.parents, &forest.children_for_a_low_stack());
        let positions = invert(&visits);
        forest.owners.iter_mut().for_each(|owner| *owner = positions[*owner as usize]);
        let nodes = Buckets::new(visits.len(), &forest.owners);
        let nodes_by_front = (0..visits.len()).flat_map(|front| nodes.get(front));
        Self {
            order: nodes_by_front
                .map(|&node| order[node as usize])
                .chain(kept.iter().copied())
                .collect(),
            parents: renumber(&forest.parents, &visits),
            shapes: visits.iter().map(|&front| forest.shapes[front as usize]).collect(),
        }
    }
}

/// A child that might join its parent.
struct Merger {
    child: Shape,
    parent: Shape,
    merged: Shape,
    /// The entries of the merged front that are not entries of L.
    zeros: u64,
}

impl Merger {
    fn new(child: Shape, parent: Shape, earlier_zeros: u64) -> Self {
        let merged = Shape { width: child.width + parent.width, border: parent.border };
        let zeros = earlier_zeros + merged.entries() - child.entries() - parent.entries();
        Self { child, parent, merged, zeros }
    }

    fn pays(&self, mean_column: u64) -> bool {
        let tolerated = tolerated_zero_share(self.merged.width) * self.merged.entries() as f64;
        let added_flops = self.merged.flops() - self.child.flops() - self.parent.flops();
        let saved_flops = FRONT_OVERHEAD + ASSEMBLY_COST * f64::from(self.child.border).powi(2);
        // Beside a factor with long columns, the zeros that a tiny child brings do not matter.
        let added_zeros = self.merged.entries() - self.child.entries() - self.parent.entries();
        let negligible = self.child.width < TINY_WIDTH && added_zeros <= mean_column / 3;
        (negligible || self.zeros <= FREE_ZEROS.max(tolerated as u64)) && added_flops <= saved_flops
    }
}

/// A forest of merged nodes, in which parents come after their children.
struct Supernodes {
    /// The supernode that holds each node of the elimination tree.
    owners: Vec<u32>,
    parents: Vec<u32>,
    shapes: Vec<Shape>,
}

impl Supernodes {
    /// Offers each child to its parent, from the leaves up. The supernodes hold no zeros before.
    fn merge(&mut self, accept: impl Fn(&Merger) -> bool) {
        let mut children = Buckets::children(&self.parents);
        let mut zeros = vec![0; self.parents.len()];
        let mut absorbed = vec![false; self.parents.len()];
        let cancel = CancelCheck::new();
        for parent in 0..self.parents.len() {
            cancel.check();
            // The child with the longest border adds the fewest zeros to each of its columns.
            let candidates = children.get_mut(parent);
            candidates.sort_by_key(|&child| Reverse(self.shapes[child as usize].border));
            for child in candidates.iter().map(|&child| child as usize) {
                let earlier_zeros = zeros[child] + zeros[parent];
                let merger = Merger::new(self.shapes[child], self.shapes[parent], earlier_zeros);
                if accept(&merger) {
                    self.shapes[parent] = merger.merged;
                    zeros[parent] = merger.zeros;
                    absorbed[child] = true;
                }
            }
        }
        self.remove(&absorbed);
    }

    /// Hands the nodes and children of each absorbed supernode to its parent.
    fn remove(&mut self, absorbed: &[bool]) {
        let kept: Vec<usize> = (0..absorbed.len()).filter(|&node| !absorbed[node]).collect();
        let mut names = vec![0; absorbed.len()];
        for (name, &node) in (0..).zip(&kept) {
            names[node] = name;
        }
        for node in (0..absorbed.len()).rev().filter(|&node| absorbed[node]) {
            names[node] = names[self.parents[node] as usize];
        }
        let rename = |node| if node == NO_PARENT { NO_PARENT } else { names[node as usize] };
        self.owners.iter_mut().for_each(|owner| *owner = rename(*owner));
        self.parents = kept.iter().map(|&node| rename(self.parents[node])).collect();
        self.shapes = kept.iter().map(|&node| self.shapes[node]).collect();
    }

    /// Adds a parent for the roots that have a border.
    fn add_root(&mut self, shape: Shape) {
        let root = self.parents.len() as u32;
        for (parent, shape) in self.parents.iter_mut().zip(&self.shapes) {
            if *parent == NO_PARENT && shape.border > 0 {
                *parent = root;
            }
        }
        self.parents.push(NO_PARENT);
        self.shapes.push(shape);
    }

    /// Liu's rule: first visit the child whose peak most exceeds the block that it leaves behind.
    fn children_for_a_low_stack(&self) -> Buckets {
        let block = |node: u32| u128::from(self.shapes[node as usize].border).pow(2);
        let mut children = Buckets::children(&self.parents);
        let mut peaks = vec![0; self.parents.len()];
        for parent in 0..self.parents.len() {
            let siblings = children.get_mut(parent);
            siblings.sort_by_key(|&child| Reverse(peaks[child as usize] - block(child)));
            let (mut stacked, mut peak) = (0, 0);
            for &child in &*siblings {
                peak = peak.max(stacked + peaks[child as usize]);
                stacked += block(child);
            }
            peaks[parent] = peak.max(stacked + u128::from(self.shapes[parent].height()).pow(2));
        }
        children
    }
}
