//! Unblocked LU of a few columns. faer's LU does not follow LAPACK's pivoting rules.

use num_traits::Float;

use crate::{Block, Scalar};

/// One cache line of f64, so that a row-major block is gathered without waste.
pub(super) const LEAF_WIDTH: usize = 8;

pub(super) fn lu_leaf<T: Scalar>(a: Block, pivots: Block) {
    let (rows, cols) = (a.rows(), a.cols());
    let (entries, distances) = (a.entries_mut::<T>(), pivots.entries_mut::<u64>());
    let mut columns = entries.gather();
    for step in 0..cols {
        let distance = pivot_position(&columns[step * rows..][step..rows]);
        distances.set(step, 0, distance as u64);
        columns.chunks_exact_mut(rows).for_each(|column| column.swap(step, step + distance));

        let (column, later) = columns[step * rows..].split_at_mut(rows);
        let pivot = column[step];
        let multipliers = &mut column[step + 1..];
        divide(multipliers, pivot);
        for column in later.chunks_exact_mut(rows) {
            let top = column[step];
            column[step + 1..].iter_mut().zip(&*multipliers).for_each(|(x, &l)| *x -= l * top);
        }
    }
    entries.scatter(&columns);
}

fn pivot_position<T: Scalar>(column: &[T]) -> usize {
    let (mut position, mut largest) = (0, column[0].l1_norm());
    for (index, entry) in column.iter().enumerate() {
        if entry.l1_norm() > largest {
            (position, largest) = (index, entry.l1_norm());
        }
    }
    position
}

fn divide<T: Scalar>(column: &mut [T], pivot: T) {
    if pivot.is_zero() {
        return;
    }
    let reciprocal = T::one().divided_by(pivot);
    if pivot.l1_norm().is_normal() && reciprocal.l1_norm().is_normal() {
        column.iter_mut().for_each(|x| *x *= reciprocal);
    } else {
        column.iter_mut().for_each(|x| *x = x.divided_by(pivot));
    }
}
