//! The entries of a matrix as the costs of an assignment problem.

use crate::matrix::Pattern;

/// The cost of a factor of two. Costs are integers so that ties are exact and the duals gather no
/// rounding error; even a path through 2³¹ columns of the most extreme entries fits in 60 bits.
pub(super) const OCTAVE: i64 = 1 << 16;

const ABSENT: i32 = i32::MAX;

/// `-log2` of each entry's magnitude, in fixed point.
pub(super) struct Costs<'a> {
    pattern: &'a Pattern,
    values: Vec<i32>,
}

impl<'a> Costs<'a> {
    pub(super) fn new(pattern: &'a Pattern, magnitudes: &[f64]) -> Self {
        assert_eq!(magnitudes.len(), pattern.rows.len(), "one magnitude for each entry");
        let cost = |&magnitude: &f64| {
            if magnitude > 0.0 {
                (-magnitude.log2() * OCTAVE as f64).round() as i32
            } else {
                ABSENT
            }
        };
        Self { pattern, values: magnitudes.iter().map(cost).collect() }
    }

    pub(super) fn order(&self) -> usize {
        self.pattern.order()
    }

    pub(super) fn get(&self, row: usize, col: usize) -> Option<i64> {
        let cost = self.values[self.pattern.find(row, col)?];
        (cost != ABSENT).then_some(cost.into())
    }

    /// The row and the cost of each nonzero entry of a column.
    pub(super) fn column(&self, col: usize) -> impl Iterator<Item = (usize, i64)> {
        let entries = self.pattern.column(col).iter().zip(&self.values[self.pattern.span(col)]);
        entries
            .filter(|&(_, &cost)| cost != ABSENT)
            .map(|(&row, &cost)| (row as usize, cost.into()))
    }
}
