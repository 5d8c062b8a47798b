//! Lists each front's border: what lies beyond it in its columns of A and in its children's
//! borders.

use std::ops::Range;

use hybla_tile::advise_huge_pages;
use rayon::prelude::*;

use super::forest::{Buckets, invert};
use super::graph::Graph;
use super::tree::Tree;
use super::work::Work;
use crate::support::{CancelCheck, in_pool, memory, threads};

/// Fewer rows do not repay the copying of the batches.
pub(super) const FEWEST_SHARED_ROWS: usize = 1 << 20;
/// Threads take whole subtrees, in about this many batches.
const BATCHES: usize = 128;

/// The borders of consecutive fronts.
pub(super) struct Borders {
    first_front: usize,
    pub(super) starts: Vec<usize>,
    pub(super) rows: Vec<u32>,
}

impl Borders {
    /// Those of all the fronts of `tree`, whose own are not read.
    pub(super) fn of(graph: &Graph, tree: &Tree, most_rows: usize) -> Self {
        let is_shared = most_rows >= FEWEST_SHARED_ROWS && threads() > 1;
        // Each batch may have doubled as it grew, and each thread has a mark for each row.
        let [copies, listers] = if is_shared { [3, threads()] } else { [1, 1] };
        memory::require(
            4 * copies * most_rows + 64 * tree.fronts() + (8 + 4 * listers) * graph.len(),
        );
        let cancel = &CancelCheck::new();
        let (positions, children) = (invert(&tree.order), Buckets::children(&tree.parents));
        let new_lister = || Lister {
            graph,
            tree,
            cancel,
            positions: &positions,
            children: &children,
            listed_until: vec![0; graph.len()],
            border: Vec::new(),
        };
        let mut batches = Vec::new();
        if is_shared {
            let list = |lister: &mut Lister, fronts: Range<usize>| {
                let mut batch = Self::empty(fronts.start, 0);
                lister.extend(&mut batch, fronts.end);
                batch
            };
            let limit = tree.fronts().div_ceil(BATCHES) as f64;
            let all = 0..tree.fronts();
            let subtrees = Work::new(tree, |_| 1.0).cut(&[all], limit).subtrees.into_par_iter();
            batches = in_pool(|_| subtrees.map_init(new_lister, list).collect());
        }

        let (mut all, mut lister) = (Self::empty(0, most_rows), new_lister());
        advise_huge_pages(all.rows.spare_capacity_mut());
        for batch in batches {
            lister.extend(&mut all, batch.first_front);
            all.starts.extend(batch.starts[1..].iter().map(|end| all.rows.len() + end));
            all.rows.extend(batch.rows);
        }
        lister.extend(&mut all, tree.fronts());
        all
    }

    fn empty(first_front: usize, capacity: usize) -> Self {
        Self { first_front, starts: vec![0], rows: Vec::with_capacity(capacity) }
    }

    fn get(&self, front: u32) -> &[u32] {
        let index = front as usize - self.first_front;
        &self.rows[self.starts[index]..self.starts[index + 1]]
    }
}

struct Lister<'a> {
    graph: &'a Graph,
    tree: &'a Tree,
    cancel: &'a CancelCheck,
    positions: &'a [u32],
    children: &'a Buckets,
    /// For each row, one more than the last front that listed it.
    listed_until: Vec<u32>,
    border: Vec<u32>,
}

impl Lister<'_> {
    /// Adds the fronts before `end`, whose children must be there or among them.
    fn extend(&mut self, borders: &mut Borders, end: usize) {
        let Self { graph, tree, cancel, positions, children, listed_until, border } = self;
        for front in borders.first_front + borders.starts.len() - 1..end {
            cancel.check();
            let (columns, mark) = (tree.columns(front), front as u32 + 1);
            let inherited = children.get(front).iter().flat_map(|&child| borders.get(child));
            let neighbours = tree.order[columns.clone()].iter().flat_map(|&v| graph.neighbours(v));
            inherited.chain(neighbours.map(|&v| &positions[v as usize])).for_each(|&row| {
                if row as usize >= columns.end && listed_until[row as usize] != mark {
                    listed_until[row as usize] = mark;
                    border.push(row);
                }
            });
            if columns.is_empty() {
                *border = tree.kept().map(|row| row as u32).collect();
            }
            // The stable sort merges the ascending runs that the children gave.
            border.sort();
            borders.rows.append(border);
            borders.starts.push(borders.rows.len());
        }
    }
}
