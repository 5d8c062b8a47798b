//! Works out the row exchanges that the kernels take.

/// Follows a rank's rows through exchanges. A row is known by its first position.
pub(super) struct RowOrder {
    /// By position.
    rows: Vec<usize>,
    /// By row.
    positions: Vec<usize>,
}

impl RowOrder {
    pub(super) fn new(len: usize) -> Self {
        Self { rows: (0..len).collect(), positions: (0..len).collect() }
    }

    /// After exchanging each position in turn with the one that `pivots` gives for it.
    pub(super) fn after(len: usize, pivots: impl IntoIterator<Item = usize>) -> Self {
        let mut order = Self::new(len);
        pivots
            .into_iter()
            .enumerate()
            .for_each(|(position, other)| order.exchange(position, other));
        order
    }

    pub(super) fn row_at(&self, position: usize) -> usize {
        self.rows[position]
    }

    /// Puts these rows first, and gives the distances of the exchanges that do so.
    pub(super) fn bring_to_top(&mut self, rows: impl IntoIterator<Item = usize>) -> Vec<u64> {
        let bring = |(position, row): (usize, usize)| {
            let other = self.positions[row];
            self.exchange(position, other);
            (other - position) as u64
        };
        rows.into_iter().enumerate().map(bring).collect()
    }

    fn exchange(&mut self, one: usize, other: usize) {
        self.rows.swap(one, other);
        (self.positions[self.rows[one]], self.positions[self.rows[other]]) = (one, other);
    }
}
