//! A partial assignment with its duals, and a cheap first one.

use super::costs::Costs;
use crate::support::CancelCheck;

/// Stands for the partner of a row or column that has none.
pub(super) const FREE: u32 = u32::MAX;

/// No entry costs less than the sum of its row's and column's duals, and matched entries cost
/// exactly that. A complete assignment with this property is the cheapest.
pub(super) struct Assignment {
    pub(super) row_of_column: Vec<u32>,
    pub(super) column_of_row: Vec<u32>,
    pub(super) row_duals: Vec<i64>,
    pub(super) col_duals: Vec<i64>,
}

impl Assignment {
    /// Takes the duals from the columns' and then the rows' minima, and matches what has no slack.
    pub(super) fn greedy(costs: &Costs) -> Self {
        let (n, cancel) = (costs.order(), CancelCheck::new());
        let mut this = Self {
            row_of_column: vec![FREE; n],
            column_of_row: vec![FREE; n],
            row_duals: vec![i64::MAX; n],
            col_duals: Vec::with_capacity(n),
        };
        for column in 0..n {
            cancel.check();
            let least = costs.column(column).map(|(_, cost)| cost).min();
            let least = least.unwrap_or(0);
            this.col_duals.push(least);
            for (row, cost) in costs.column(column) {
                this.row_duals[row] = this.row_duals[row].min(cost - least);
            }
        }
        // The diagonal goes first: among equal matchings it best keeps the pattern's symmetry.
        for col in 0..n {
            if this.slacks(costs, col).any(|entry| entry == (col, 0)) {
                this.join(col, col);
            }
        }
        for col in 0..n {
            if this.row_of_column[col] != FREE {
                continue;
            }
            let is_available = |&(row, slack): &_| slack == 0 && this.is_free_row(row);
            let available = this.slacks(costs, col).find(is_available);
            if let Some((row, _)) = available {
                this.join(row, col);
            }
        }
        this
    }

    /// The rows of a column, each with what its entry costs beyond the duals.
    pub(super) fn slacks(&self, costs: &Costs, col: usize) -> impl Iterator<Item = (usize, i64)> {
        let col_dual = self.col_duals[col];
        costs.column(col).map(move |(row, cost)| (row, cost - col_dual - self.row_duals[row]))
    }

    pub(super) fn is_free_row(&self, row: usize) -> bool {
        self.column_of_row[row] == FREE
    }

    pub(super) fn join(&mut self, row: usize, col: usize) {
        self.row_of_column[col] = row as u32;
        self.column_of_row[row] = col as u32;
    }
}
