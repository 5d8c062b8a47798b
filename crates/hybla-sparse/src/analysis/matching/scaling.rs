//! From the duals of an assignment to scales that are powers of two.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::assignment::Assignment;
use super::costs::{Costs, OCTAVE};
use crate::support::{CancelCheck, power_of_two};

/// The logarithm of the largest scale. Such a scale and its reciprocal are normal numbers.
const LIMIT: i64 = 1000 * OCTAVE;

/// The scales of the rows and of the columns, for a complete assignment.
pub(super) fn scales(costs: &Costs, assignment: &Assignment) -> (Vec<f64>, Vec<f64>) {
    let (mut rows, mut cols) = balanced_duals(costs, assignment);
    if center(&mut rows, &mut cols) > LIMIT {
        (rows, cols) = equilibration(costs);
    }
    powers_of_two((rows, cols))
}

pub(super) fn powers_of_two((rows, cols): (Vec<i64>, Vec<i64>)) -> (Vec<f64>, Vec<f64>) {
    let scale = |log: i64| power_of_two((log + OCTAVE / 2).div_euclid(OCTAVE));
    (rows.into_iter().map(scale).collect(), cols.into_iter().map(scale).collect())
}

/// Optimal duals are not unique, and those that the searches leave may have drifted far apart.
/// These give each row half of its matched entry's cost, or as much of that as the other entries
/// allow: a shortest-path problem in which every row is a source.
fn balanced_duals(costs: &Costs, assignment: &Assignment) -> (Vec<i64>, Vec<i64>) {
    let Assignment { row_of_column, column_of_row, row_duals, col_duals } = assignment;
    let n = costs.order();
    let mut shifts: Vec<i64> =
        (0..n).map(|row| (col_duals[column_of_row[row] as usize] - row_duals[row]) / 2).collect();

    let cancel = CancelCheck::new();
    let relax = |from: usize, shifts: &mut [i64], lowered: &mut BinaryHeap<_>| {
        cancel.check();
        for (row, slack) in assignment.slacks(costs, column_of_row[from] as usize) {
            if shifts[from] + slack < shifts[row] {
                shifts[row] = shifts[from] + slack;
                lowered.push(Reverse((shifts[row], row)));
            }
        }
    };
    let mut lowered = BinaryHeap::new();
    for row in 0..n {
        relax(row, &mut shifts, &mut lowered);
    }
    while let Some(Reverse((shift, row))) = lowered.pop() {
        if shift == shifts[row] {
            relax(row, &mut shifts, &mut lowered);
        }
    }

    let rows = (0..n).map(|row| row_duals[row] + shifts[row]).collect();
    let cols = (0..n).map(|col| col_duals[col] - shifts[row_of_column[col] as usize]).collect();
    (rows, cols)
}

/// Trades a common factor between rows and columns to make the most extreme logarithm as small as
/// it can be, and returns its size.
fn center(rows: &mut [i64], cols: &mut [i64]) -> i64 {
    let rising = rows.iter().copied().chain(cols.iter().map(|log| -log));
    let (low, high) = (rising.clone().min().unwrap_or(0), rising.max().unwrap_or(0));
    // Whole octaves, so that the scaled matrix does not depend on the trade.
    let middle = low.midpoint(high) / OCTAVE * OCTAVE;
    rows.iter_mut().for_each(|log| *log -= middle);
    cols.iter_mut().for_each(|log| *log += middle);
    (high - middle).max(middle - low)
}

/// Divides each row and column by the square root of its largest entry, a few times over (Ruiz).
/// No entry is above 1 after the first sweep, and from then on the scales only grow.
pub(super) fn equilibration(costs: &Costs) -> (Vec<i64>, Vec<i64>) {
    // Each sweep about halves the logarithms, which start below 2¹¹.
    const SWEEPS: usize = 12;
    let n = costs.order();
    let (mut rows, mut cols) = (vec![0; n], vec![0; n]);
    let raised = |log: i64, least| if least == i64::MAX { log } else { LIMIT.min(log + least / 2) };
    for _ in 0..SWEEPS {
        CancelCheck::new().check();
        let mut row_least = vec![i64::MAX; n];
        for (col, col_log) in cols.iter_mut().enumerate() {
            let mut col_least = i64::MAX;
            for (row, cost) in costs.column(col) {
                let scaled = cost - rows[row] - *col_log;
                row_least[row] = row_least[row].min(scaled);
                col_least = col_least.min(scaled);
            }
            *col_log = raised(*col_log, col_least);
        }
        for (row_log, least) in rows.iter_mut().zip(row_least) {
            *row_log = raised(*row_log, least);
        }
    }
    (rows, cols)
}
