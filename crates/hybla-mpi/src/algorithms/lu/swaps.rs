//! How one panel's row exchanges are carried out among the ranks of a grid column.
//!
//! Each row below the top block that the pivots touch gives its entries to the top block, and ends with
//! those of an original top row. So it can first *swap* with that top row. What is left to do then lies
//! on the top block's rank, and is again one exchange for each top row.

use super::super::row_order::RowOrder;
use crate::axis::Axis;

/// This rank's part. Its local rows count from the panel's first.
pub(super) struct RowSwaps {
    /// For each row of the grid, which of this rank's top rows are swapped with it, in an order that both know.
    pub(super) rows: Vec<Vec<usize>>,
    /// On the top block's rank, the exchanges after the swap. On the others, exchanges that bring the
    /// rows for it to the top, and that undo themselves.
    pub(super) distances: Vec<u64>,
}

impl RowSwaps {
    pub(super) fn new(axis: Axis, k: usize, distances: &[u64]) -> Self {
        let (top, steps, local) = (axis.span(k).start, distances.len(), axis.local_from(k));
        let pivots = distances.iter().enumerate().map(|(row, &distance)| row + distance as usize);
        let whole = RowOrder::after(axis.len - top, pivots);
        // Each touched row below the top: its process, its local index, and the top row that it gets.
        let touched = (steps..axis.len - top).filter(|&row| whole.row_at(row) != row).map(|row| {
            let (process, index) = axis.locate(top + row);
            (process, index, whole.row_at(row))
        });
        let mut rows = vec![Vec::new(); axis.line.processes];

        if axis.owns(k) {
            let remote = touched.filter(|&(process, ..)| process != axis.line.own);
            remote.for_each(|(process, _, partner)| rows[process].push(partner));
            let position_after_swap = |row: usize| match axis.locate(top + row) {
                (process, index) if process == axis.line.own => index - local.start,
                _ => whole.row_at(row),
            };
            let wanted = (0..steps).map(|position| position_after_swap(whole.row_at(position)));
            return Self { rows, distances: RowOrder::new(local.len()).bring_to_top(wanted) };
        }

        let own = touched.filter(|&(process, ..)| process == axis.line.own);
        let own = Vec::from_iter(own.map(|(_, index, _)| index - local.start));
        let (mut distances, mut free) =
            (vec![0; steps], (0..own.len()).filter(|place| own.binary_search(place).is_err()));
        for &row in &own {
            let place = if row < own.len() {
                row
            } else {
                free.next().expect("as many are free as lie below")
            };
            distances[place] = (row - place) as u64;
            rows[axis.owner(k)].push(place);
        }
        Self { rows, distances }
    }
}
