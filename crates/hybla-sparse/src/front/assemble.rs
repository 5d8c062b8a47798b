//! Sums a front from A's entries and its children's contributions.

use hybla_tile::Scalar;
use ndarray::Array2;
use rayon::prelude::*;

use super::{Contribution, Front, Pivots, Problem, entries, entries_mut, untouched_zeros, zeros};
use crate::{Method, Result};

/// Fewer entries are added before another thread could have started.
const FEWEST_SHARED_ENTRIES: usize = 1 << 17;

impl<T: Scalar> Problem<T> {
    /// The front with nothing eliminated, and the square of its border.
    pub(super) fn assemble(
        &self,
        index: usize,
        children: Vec<Contribution<T>>,
        may_share: bool,
    ) -> Result<(Front<T>, Array2<T>)> {
        let (tree, assembly) = (&self.plan.tree, &self.plan.assembly);
        let own = tree.columns(index).map(|col| col as u32);
        let rows: Vec<u32> =
            children.iter().flat_map(|child| &child.rows).copied().chain(own.clone()).collect();
        let cols =
            children.iter().flat_map(|child| &child.cols).copied().chain(own.clone()).collect();
        let (summed, rest, is_symmetric) =
            (rows.len(), tree.border(index).len(), self.method != Method::Lu);
        let allocate = if is_symmetric { untouched_zeros } else { zeros };
        let (panel, upper) = (
            allocate([summed + rest, summed])?,
            zeros(if is_symmetric { [0, 0] } else { [summed, rest] })?,
        );
        let mut front =
            Front { eliminated: 0, rows, cols, panel, upper, pivots: Pivots::default() };
        let mut border = zeros([rest, rest])?;

        let (delayed, span) = (summed - own.len(), assembly.entries(index));
        for (target, &value) in assembly.targets[span.clone()].iter().zip(&self.values[span]) {
            match target.map(|position| position as usize + delayed) {
                [row, col] if col < summed => front.panel[[row, col]] = value,
                [row, col] => front.upper[[row, col - summed]] = value,
            }
        }

        let mut next_delayed = 0;
        for child in children {
            let first_delayed = next_delayed;
            next_delayed += child.rows.len();
            let of_border = assembly
                .positions_in_parent(tree, child.front)
                .iter()
                .map(|&position| position as usize + delayed);
            let positions: Vec<usize> = (first_delayed..next_delayed).chain(of_border).collect();
            let sum = Sum {
                values: entries(&child.values),
                positions: &positions,
                is_symmetric,
                may_share,
            };
            sum.add_to(&mut front.panel, [0, 0]);
            sum.add_to(&mut front.upper, [0, summed]);
            sum.add_to(&mut border, [summed, summed]);
        }
        Ok((front, border))
    }
}

/// A square contribution, and the ascending positions of its rows and columns in the front.
struct Sum<'c, T> {
    values: &'c [T],
    positions: &'c [usize],
    is_symmetric: bool,
    may_share: bool,
}

impl<T: Scalar> Sum<'_, T> {
    /// Adds what falls in a part of the front whose corner is at `[top, left]`.
    fn add_to(&self, part: &mut Array2<T>, [top, left]: [usize; 2]) {
        let ((height, width), order) = (part.dim(), self.positions.len());
        let index_of = |position| self.positions.partition_point(|&other| other < position);
        let (rows, cols) =
            (index_of(top)..index_of(top + height), index_of(left)..index_of(left + width));
        if rows.is_empty() || cols.is_empty() {
            return;
        }
        let add_column = |col: usize, target: &mut [T]| {
            let rows = if self.is_symmetric { col..rows.end } else { rows.clone() };
            let values = &self.values[col * order..][rows.clone()];
            for (&position, &value) in self.positions[rows].iter().zip(values) {
                target[position - top] += value;
            }
        };
        if self.may_share && rows.len() * cols.len() >= FEWEST_SHARED_ENTRIES {
            entries_mut(part).par_chunks_mut(height).enumerate().for_each(|(col, target)| {
                self.positions
                    .binary_search(&(left + col))
                    .into_iter()
                    .for_each(|col| add_column(col, target));
            });
        } else {
            let part = entries_mut(part);
            cols.for_each(|col| {
                add_column(col, &mut part[(self.positions[col] - left) * height..][..height])
            });
        }
    }
}
