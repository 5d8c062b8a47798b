//! Sums a front from A's entries and its children's contributions.

use std::borrow::Cow;
use std::ops::Range;

use hybla_tile::Scalar;

use super::contribution::Contribution;
use super::{Panel, Problem};
use crate::analysis::Method;
use crate::support::{FEWEST_SHARED_ITERATIONS, PIECE_ITERATIONS, for_each_piece};

/// Where runs of neighbouring rows are this long on average, adding run by run pays.
const SHORTEST_MEAN_RUN: usize = 6;
const FEWEST_ROWS_FOR_RUNS: usize = 32;

impl Problem {
    /// Lists the fully summed unknowns, and fills `values` and `border`, which hold zeros.
    pub(super) fn assemble<T: Scalar>(
        &self,
        index: usize,
        (entries, children): (&[T], impl Iterator<Item = Contribution<T>>),
        values: &mut [T],
        [rows, cols]: [&mut [u32]; 2],
        border: &mut [T],
        may_share: bool,
    ) {
        let (tree, assembly) = (&self.analysis.tree, &self.analysis.assembly);
        let (own, is_symmetric) = (tree.columns(index), self.method != Method::Lu);
        let (summed, delayed) = (rows.len(), rows.len() - own.len());
        for list in [&mut *rows, &mut *cols] {
            list.iter_mut().skip(delayed).zip(own.clone()).for_each(|(id, col)| *id = col as u32);
        }
        let layout = self.layout(index, delayed);
        let (panel, tail) = values.split_at_mut(layout.panel_len());
        let upper_shape = if is_symmetric { [0, 0] } else { [summed, layout.border] };
        let mut panel = Panel::new(panel, [layout.height(), summed]);
        let mut upper = Panel::new(&mut tail[..upper_shape[0] * upper_shape[1]], upper_shape);
        let mut border = Panel::new(border, [layout.border; 2]);

        let span = assembly.entries(index);
        for (target, &value) in assembly.targets[span.clone()].iter().zip(&entries[span]) {
            match target.map(|position| position as usize + delayed) {
                [row, col] if col < summed => panel[[row, col]] = value,
                [row, col] if row < summed => upper[[row, col - summed]] = value,
                [row, col] => border[[row - summed, col - summed]] = value,
            }
        }

        let mut next_delayed = 0;
        for child in children {
            let theirs = next_delayed..next_delayed + child.rows.len();
            next_delayed = theirs.end;
            rows[theirs.clone()].copy_from_slice(&child.rows);
            if !is_symmetric {
                cols[theirs.clone()].copy_from_slice(&child.cols);
            }
            let mut positions = Cow::from(assembly.positions_in_parent(tree, child.front));
            if delayed > 0 {
                let of_border = positions.iter().map(|&position| position + delayed as u32);
                positions = theirs.map(|position| position as u32).chain(of_border).collect();
            }
            let sum = Sum { values: &child.values, positions: &positions, is_symmetric, may_share };
            let (all, split) = (positions.len(), sum.index_of(summed));
            sum.add_to(&mut panel, [0, 0], [0..all, 0..split]);
            if !is_symmetric {
                sum.add_to(&mut upper, [0, summed], [0..split, split..all]);
            }
            sum.add_to(&mut border, [summed; 2], [split..all, split..all]);
        }
    }
}

/// A square contribution, and the ascending positions of its rows and columns in the front.
struct Sum<'c, T> {
    values: &'c [T],
    positions: &'c [u32],
    is_symmetric: bool,
    may_share: bool,
}

impl<T: Scalar> Sum<'_, T> {
    fn index_of(&self, position: usize) -> usize {
        self.positions.partition_point(|&other| (other as usize) < position)
    }

    /// Adds some rows and columns to the part of the front whose corner is at `[top, left]`.
    fn add_to(
        &self,
        part: &mut Panel<T>,
        [top, left]: [usize; 2],
        [rows, cols]: [Range<usize>; 2],
    ) {
        let (order, run_ends) = (self.positions.len(), self.run_ends(rows.clone()));
        let add_column = |col: usize, target: &mut [T]| {
            let mut first = if self.is_symmetric { col } else { rows.start };
            let values = &self.values[col * order..][..rows.end];
            if run_ends.is_empty() {
                for (&position, &value) in self.positions[first..].iter().zip(&values[first..]) {
                    target[position as usize - top] += value;
                }
            }
            for &end in &run_ends[run_ends.partition_point(|&end| end <= first)..] {
                let target = &mut target[self.positions[first] as usize - top..];
                target.iter_mut().zip(&values[first..end]).for_each(|(sum, &value)| *sum += value);
                first = end;
            }
        };
        if self.may_share && rows.len() * cols.len() >= FEWEST_SHARED_ITERATIONS {
            let height = part.height;
            for_each_piece(
                part.entries,
                Some(PIECE_ITERATIONS.next_multiple_of(height)),
                &|first, piece| {
                    for (position, target) in
                        (left + first / height..).zip(piece.chunks_mut(height))
                    {
                        if let Ok(col) = self.positions.binary_search(&(position as u32)) {
                            add_column(col, target);
                        }
                    }
                },
            );
        } else {
            for col in cols {
                add_column(col, part.column_mut(self.positions[col] as usize - left));
            }
        }
    }

    /// Where each run of rows that stay neighbours in the front ends, or nothing if runs are short.
    fn run_ends(&self, rows: Range<usize>) -> Vec<usize> {
        let ends_run =
            |&end: &usize| end == rows.end || self.positions[end] != self.positions[end - 1] + 1;
        let ends = (rows.start + 1..rows.end + 1).filter(ends_run);
        let pays = rows.len() >= FEWEST_ROWS_FOR_RUNS
            && ends.clone().count() * SHORTEST_MEAN_RUN <= rows.len();
        if pays { ends.collect() } else { Vec::new() }
    }
}
