//! Rows and columns of which elimination has left nothing.
//!
//! No later front could find a pivot in them, so delaying them would only make every front on the
//! way to the root larger.

use hybla_tile::Scalar;

use super::Front;
use crate::support::magnitude;

impl<T: Scalar> Front<'_, T> {
    /// Puts a 1 where each such row meets such a column, for the parent to eliminate, and returns
    /// those places.
    pub(super) fn fill_null_lines(&mut self, is_symmetric: bool) -> Vec<[usize; 2]> {
        let (delayed, height) = (self.eliminated..self.rows.len(), self.panel.height);
        let is_null = |entry: T| magnitude(entry) <= self.last_resort;
        let places = if is_symmetric {
            let entry = |row: usize, col: usize| self.panel[[row.max(col), row.min(col)]];
            let is_null =
                |&col: &usize| (delayed.start..height).all(|row| is_null(entry(row, col)));
            Vec::from_iter(delayed.clone().filter(is_null).map(|index| [index; 2]))
        } else {
            let rows = delayed.clone().filter(|&row| self.row(row, delayed.start).all(is_null));
            let below = |col: usize| self.panel.column(col)[delayed.start..].iter().copied();
            let cols = delayed.clone().filter(|&col| below(col).all(is_null));
            Vec::from_iter(cols.zip(rows).map(|(col, row)| [row, col]))
        };
        places.iter().for_each(|&place| self.panel[place] = T::one());
        places
    }
}
