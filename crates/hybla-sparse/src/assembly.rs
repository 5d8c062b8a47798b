//! Where each entry of A, and each row of a contribution, goes in its front.
//!
//! Positions are those of a front with no delayed pivots: its own columns, and then its border.

use std::ops::Range;

use hybla_tile::Scalar;

use crate::analysis::{Buckets, Tree, invert};
use crate::matrix::scaled;
use crate::plan::Scales;
use crate::{Form, Matrix, Pattern};

pub(crate) struct Assembly {
    entry_starts: Vec<usize>,
    /// Front by front: the entry's index in A's values, and its row and column in the front.
    sources: Vec<usize>,
    pub(crate) targets: Vec<[u32; 2]>,
    /// Beside the tree's borders: each row's position in the parent.
    positions_in_parent: Vec<u32>,
    children: Buckets,
}

impl Assembly {
    /// Of a symmetric matrix it takes only what lands in the lower triangle.
    pub(crate) fn new(
        pattern: &Pattern,
        tree: &Tree,
        row_order: &[u32],
        is_symmetric: bool,
    ) -> Self {
        let (new_rows, new_cols) = (invert(row_order), invert(&tree.order));
        let front_of: Vec<u32> = (0..tree.fronts())
            .flat_map(|front| tree.columns(front).map(move |_| front as u32))
            .collect();
        let (new_rows, new_cols, front_of) = (&new_rows, &new_cols, &front_of);
        let entries = (0..pattern.order()).flat_map(|col| {
            pattern.span(col).filter_map(move |source| {
                let [row, col] = [new_rows[pattern.rows[source] as usize], new_cols[col]];
                (row >= col || !is_symmetric)
                    .then(|| (front_of[row.min(col) as usize], (source, [row, col])))
            })
        });
        let (entry_starts, entries) = grouped(tree.fronts(), entries);
        let (sources, mut targets): (Vec<usize>, Vec<[u32; 2]>) = entries.into_iter().unzip();
        let children = Buckets::children(&tree.parents);

        let (mut positions, mut positions_in_parent) =
            (vec![0; pattern.order()], tree.borders.clone());
        for front in 0..tree.fronts() {
            let rows =
                tree.columns(front).chain(tree.border(front).iter().map(|&row| row as usize));
            rows.zip(0..).for_each(|(row, position)| positions[row] = position);
            let localise = |index: &mut u32| *index = positions[*index as usize];
            targets[entry_starts[front]..entry_starts[front + 1]]
                .iter_mut()
                .flatten()
                .for_each(localise);
            for &child in children.get(front) {
                positions_in_parent[border_span(tree, child as usize)]
                    .iter_mut()
                    .for_each(localise);
            }
        }
        Self { entry_starts, sources, targets, positions_in_parent, children }
    }

    /// A's scaled values, beside [`targets`](Self::targets).
    pub(crate) fn gather<T: Scalar>(&self, a: &Matrix<T>, scales: &Scales) -> Vec<T> {
        let mut values = Vec::with_capacity(a.stored());
        a.for_each(Form::Plain, |row, col, value| {
            values.push(scaled(value, [scales.rows[row], scales.cols[col]]))
        });
        self.sources.iter().map(|&source| values[source]).collect()
    }

    pub(crate) fn entries(&self, front: usize) -> Range<usize> {
        self.entry_starts[front]..self.entry_starts[front + 1]
    }

    /// In ascending order.
    pub(crate) fn children(&self, front: usize) -> &[u32] {
        self.children.get(front)
    }

    pub(crate) fn positions_in_parent(&self, tree: &Tree, front: usize) -> &[u32] {
        &self.positions_in_parent[border_span(tree, front)]
    }
}

fn border_span(tree: &Tree, front: usize) -> Range<usize> {
    tree.border_starts[front]..tree.border_starts[front + 1]
}

/// A stable counting sort: where each group starts, and the items.
fn grouped<I: Copy + Default>(
    groups: usize,
    items: impl Iterator<Item = (u32, I)> + Clone,
) -> (Vec<usize>, Vec<I>) {
    let mut starts = vec![0; groups + 2];
    items.clone().for_each(|(group, _)| starts[group as usize + 2] += 1);
    (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    let mut sorted = vec![I::default(); starts[groups + 1]];
    for (group, item) in items {
        sorted[starts[group as usize + 1]] = item;
        starts[group as usize + 1] += 1;
    }
    starts.pop();
    (starts, sorted)
}
