//! Eliminates a front by LU with threshold pivoting.
//!
//! Pivots must come from fully summed rows. A block of columns is factored with the dense partial
//! pivoting among those rows, and the border's multipliers are tested afterwards. If one is too
//! large the block is restored, and redone only up to that column. Rook pivoting tests the block's
//! rows of U in the same way.

use std::ops::Range;

use hybla_tile::{Block, Diagonal, Scalar, Structure, Triangle};

use super::Front;
use crate::Result;
use crate::factorization::dense::{Dense, on_this_core};
use crate::support::{buffer, magnitude, reserve};

const WIDEST_BLOCK: usize = 512;
/// After a failure, little is put at risk until pivots succeed again.
const NARROWEST_BLOCK: usize = 8;
const L: Structure = Structure::Triangular(Triangle::Lower, Diagonal::Unit);
const U: Structure = Structure::Triangular(Triangle::Upper, Diagonal::NonUnit);

pub(super) fn eliminate<T: Scalar>(
    front: &mut Front<T>,
    border: Block,
    dense: &mut Dense,
) -> Result {
    let summed = front.cols.len();
    let (mut distances, mut saved) = (vec![0; summed], Vec::new());
    let (mut width, mut untried_end, mut at_last_pass) = (WIDEST_BLOCK, summed, 0);
    while front.eliminated < summed {
        dense.cancel.check();
        let next = front.eliminated;
        if next == untried_end {
            // The pivots since then have changed the rejected columns, which deserve another try.
            if std::mem::replace(&mut at_last_pass, next) == next && !front.take_last_resort() {
                break;
            }
            untried_end = summed;
        } else if !front.has_pivot_in(next) {
            untried_end -= 1;
            front.swap_columns(next, untried_end);
            width = NARROWEST_BLOCK;
        } else {
            let cols = next..untried_end.min(next + width);
            let good = front.try_block(cols.clone(), &mut distances, &mut saved, dense)?;
            if good == cols.len() {
                front.apply_block(cols.clone(), &distances, dense)?;
                if front.compares_rows {
                    front.update_tail(cols, &distances, dense)?;
                }
                width = WIDEST_BLOCK.min(2 * width);
            } else {
                width = good;
            }
        }
    }

    let eliminated = front.eliminated;
    if !front.compares_rows {
        front.update_tail(0..eliminated, &distances, dense)?;
    }
    let u = Block::of_columns(front.tail, [summed, border.cols()]).part(..eliminated, ..);
    dense.subtract(front.panel.block().part(summed.., ..eliminated), u, border)
}

impl<T: Scalar> Front<'_, T> {
    /// The rows that a pivot is compared with.
    fn column(&self, col: usize) -> &[T] {
        &self.panel.column(col)[..self.compared_rows]
    }

    /// The entries of a fully summed row that a pivot is compared with, from a column on.
    pub(super) fn row(&self, row: usize, first_col: usize) -> impl Iterator<Item = T> {
        let summed = self.rows.len();
        (first_col..self.compared_rows).map(move |col| match col.checked_sub(summed) {
            None => self.panel[[row, col]],
            Some(beyond) => self.tail[beyond * summed + row],
        })
    }

    fn has_pivot_in(&self, col: usize) -> bool {
        let (candidates, border) = self.column(col).split_at(self.rows.len());
        let pivot = candidates[col..].iter().map(|&entry| magnitude(entry)).fold(0.0, f64::max);
        let is_small = |entry: T| self.threshold * magnitude(entry) <= pivot;
        let dominates_its_row = || {
            // The one that partial pivoting takes.
            let size = |&row: &usize| candidates[row].to_coefficient().l1_norm();
            let row = (col..candidates.len()).rev().max_by(|a, b| size(a).total_cmp(&size(b)));
            row.is_some_and(|row| self.row(row, col).all(is_small))
        };
        pivot > self.negligible
            && border.iter().copied().all(is_small)
            && (!self.compares_rows || dominates_its_row())
    }

    fn swap_columns(&mut self, first: usize, second: usize) {
        self.cols.swap(first, second);
        (0..self.panel.height).for_each(|row| self.panel.swap([row, first], [row, second]));
    }

    /// Returns how many of the columns have good pivots, and restores all unless all do. The first
    /// must be known to have one.
    fn try_block(
        &mut self,
        cols: Range<usize>,
        distances: &mut [u64],
        saved: &mut Vec<T>,
        dense: &mut Dense,
    ) -> Result<usize> {
        let (height, summed) = (self.panel.height, self.rows.len());
        let span = cols.start * height..cols.end * height;
        saved.clear();
        reserve(saved, span.len())?;
        saved.extend_from_slice(&self.panel.entries[span.clone()]);

        let block = self.panel.block_mut().part(.., cols.clone());
        dense.lu(
            block.part(cols.start..summed, ..),
            Block::of_columns_mut(&mut distances[cols.clone()], [cols.len(), 1]),
        )?;
        dense.solve(block.part(cols.clone(), ..).with(U).t(), block.part(summed.., ..).t())?;

        let is_good = |&col: &usize| {
            let column = self.column(col);
            let is_small = |&multiplier: &T| self.threshold * magnitude(multiplier) <= 1.0;
            magnitude(column[col]) > self.negligible && column[summed..].iter().all(is_small)
        };
        let mut good = 1 + cols.clone().skip(1).take_while(is_good).count();
        if self.compares_rows && good > 1 {
            good = good.min(self.dominant_pivots(cols.clone(), distances, dense)?).max(1);
        }
        if good < cols.len() {
            self.panel.entries[span].copy_from_slice(saved);
        }
        Ok(good)
    }

    /// How many of a factored block's first pivots are large in their rows of U.
    fn dominant_pivots(
        &self,
        cols: Range<usize>,
        distances: &[u64],
        dense: &mut Dense,
    ) -> Result<usize> {
        let mut sources = Vec::from_iter(0..self.rows.len());
        cols.clone().for_each(|row| sources.swap(row, row + distances[row] as usize));
        let shape @ [len, _] = [self.compared_rows - cols.end, cols.len()];
        let mut rows = buffer::<T>(shape)?;
        for (target, &source) in rows.chunks_exact_mut(len.max(1)).zip(&sources[cols.clone()]) {
            target.iter_mut().zip(self.row(source, cols.end)).for_each(|(to, from)| *to = from);
        }
        let l = self.panel.block().part(cols.clone(), cols.clone()).with(L);
        dense.solve(l, Block::of_columns_mut(&mut rows, shape).t())?;
        let is_dominant = |&row: &usize| {
            let inside = (row..cols.end).map(|col| &self.panel[[row, col]]);
            let mut entries = inside.chain(&rows[(row - cols.start) * len..][..len]);
            let pivot = magnitude(self.panel[[row, row]]);
            entries.all(|&entry| self.threshold * magnitude(entry) <= pivot)
        };
        Ok(cols.clone().take_while(is_dominant).count())
    }

    /// Applies some pivots to the border's columns in the fully summed rows.
    fn update_tail(
        &mut self,
        pivots: Range<usize>,
        distances: &[u64],
        dense: &mut Dense,
    ) -> Result {
        let summed = self.rows.len();
        let upper = Block::of_columns_mut(self.tail, [summed, self.panel.height - summed]);
        let l = self.panel.block().part(pivots.start..summed, pivots.clone());
        apply_pivots(l, &distances[pivots.clone()], upper.part(pivots.start.., ..), dense)
    }

    /// Applies a factored block to the rest of the panel.
    fn apply_block(&mut self, cols: Range<usize>, distances: &[u64], dense: &mut Dense) -> Result {
        let distances = &distances[cols.clone()];
        cols.clone()
            .zip(distances)
            .for_each(|(row, &distance)| self.rows.swap(row, row + distance as usize));
        self.eliminated = cols.end;

        let rows = self.panel.block_mut().part(cols.start.., ..);
        swap_rows(rows.part(.., ..cols.start), distances);
        apply_pivots(rows.part(.., cols.clone()), distances, rows.part(.., cols.end..), dense)
    }
}

/// Brings the columns on the right up to date with some columns of L and their row exchanges.
fn apply_pivots(l: Block, distances: &[u64], right: Block, dense: &mut Dense) -> Result {
    swap_rows(right, distances);
    let ((l, l_below), (u, below)) = (l.split_rows(l.cols()), right.split_rows(l.cols()));
    dense.solve(l.with(L), u)?;
    dense.subtract(l_below, u, below)
}

fn swap_rows(block: Block, distances: &[u64]) {
    let distances = Block::of_columns(distances, [distances.len(), 1]);
    on_this_core(|kernels| kernels.swap_rows(block, distances));
}
