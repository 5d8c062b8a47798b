//! Shortest augmenting paths, by Dijkstra's method on the slacks.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::Unmatched;
use super::assignment::{Assignment, FREE};
use super::costs::Costs;
use crate::support::CancelCheck;

const UNREACHED: i64 = i64::MAX;
/// The distance of a row from which no path leads to a free one.
const DEAD_END: i64 = i64::MIN;

/// Matches as many of the free columns as possible, and names one that is left.
pub(super) fn complete(costs: &Costs, assignment: &mut Assignment) -> Result<(), Unmatched> {
    let n = costs.order();
    let mut free: Vec<u32> =
        (0..n as u32).filter(|&col| assignment.row_of_column[col as usize] == FREE).collect();
    // In their natural order the columns of a graded band or arrow each undo the work of the one
    // before, which takes quadratic time.
    free.sort_unstable_by_key(|&col| scramble(col));
    let (mut search, mut outcome) = (Search::new(n), Ok(()));
    for column in free.into_iter().map(|col| col as usize) {
        let Some(end) = search.nearest_free_row(costs, assignment, column) else {
            search.reached.drain(..).for_each(|row| search.distance[row as usize] = DEAD_END);
            outcome = outcome.and(Err(Unmatched { column }));
            continue;
        };
        let end = search.prefer_own_row(costs, assignment, column, end);
        search.augment(assignment, column, end);
    }
    outcome
}

/// A bijection that scatters consecutive numbers.
fn scramble(index: u32) -> u32 {
    let product = index.wrapping_mul(0x9e37_79b1);
    (product ^ (product >> 15)).wrapping_mul(0x9e37_79b1)
}

/// Work space that is cleared in time proportional to what a search touched.
struct Search {
    distance: Vec<i64>,
    /// The column from which each row was reached.
    parent: Vec<u32>,
    reached: Vec<u32>,
    /// Rows at the distance being scanned. Ties are common, and so skip the heap.
    level: VecDeque<u32>,
    farther: BinaryHeap<Reverse<(i64, u32)>>,
    cancel: CancelCheck,
}

impl Search {
    fn new(n: usize) -> Self {
        Self {
            distance: vec![UNREACHED; n],
            parent: vec![0; n],
            reached: Vec::new(),
            level: VecDeque::new(),
            farther: BinaryHeap::new(),
            cancel: CancelCheck::new(),
        }
    }

    fn nearest_free_row(
        &mut self,
        costs: &Costs,
        assignment: &Assignment,
        start: usize,
    ) -> Option<usize> {
        let (mut nearest, mut bound) = (None, UNREACHED);
        let (mut col, mut radius) = (start, 0);
        loop {
            self.cancel.check();
            for (row, slack) in assignment.slacks(costs, col) {
                let distance = radius + slack;
                if distance >= bound || distance >= self.distance[row] {
                    continue;
                }
                if self.distance[row] == UNREACHED {
                    self.reached.push(row as u32);
                }
                self.distance[row] = distance;
                self.parent[row] = col as u32;
                match (assignment.is_free_row(row), slack) {
                    (true, 0) => return Some(row),
                    (true, _) => (nearest, bound) = (Some(row), distance),
                    (false, 0) => self.level.push_back(row as u32),
                    (false, _) => self.farther.push(Reverse((distance, row as u32))),
                }
            }
            match self.pop_closest() {
                Some(row) if self.distance[row] < bound => {
                    (col, radius) = (assignment.column_of_row[row] as usize, self.distance[row]);
                }
                _ => return nearest,
            }
        }
    }

    /// Ends the path in the row of its first column, if that is as near as `end`.
    ///
    /// In a saddle-point matrix on a regular grid nearly all paths tie. If they end anywhere, free
    /// rows and free columns drift apart, and the last searches cross the whole grid.
    fn prefer_own_row(
        &mut self,
        costs: &Costs,
        assignment: &Assignment,
        start: usize,
        end: usize,
    ) -> usize {
        let col = self.parent[end];
        let extra_fill =
            |row| costs.get(row, col as usize).map(|cost| cost - assignment.row_duals[row]);
        if !assignment.is_free_row(start) || extra_fill(start) != extra_fill(end) {
            return end;
        }
        if self.distance[start] == UNREACHED {
            self.reached.push(start as u32);
        }
        (self.distance[start], self.parent[start]) = (self.distance[end], col);
        start
    }

    fn pop_closest(&mut self) -> Option<usize> {
        if let Some(row) = self.level.pop_front() {
            return Some(row as usize);
        }
        loop {
            let Reverse((distance, row)) = self.farther.pop()?;
            // A row is queued anew whenever a shorter way to it is found.
            if distance == self.distance[row as usize] {
                return Some(row as usize);
            }
        }
    }

    /// Moves the duals so that the path has no slack, then exchanges the entries along it.
    fn augment(&mut self, assignment: &mut Assignment, start: usize, end: usize) {
        let length = self.distance[end];
        assignment.col_duals[start] += length;
        for row in self.reached.drain(..).map(|row| row as usize) {
            let gain = length - std::mem::replace(&mut self.distance[row], UNREACHED);
            if gain > 0 {
                assignment.row_duals[row] -= gain;
                assignment.col_duals[assignment.column_of_row[row] as usize] += gain;
            }
        }
        self.level.clear();
        self.farther.clear();

        let mut row = end as u32;
        while row != FREE {
            let col = self.parent[row as usize] as usize;
            let displaced = assignment.row_of_column[col];
            assignment.join(row as usize, col);
            row = displaced;
        }
    }
}
