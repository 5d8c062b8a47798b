//! Catches integers that number a table's rows or columns, and would pass for its data.

use crate::text::number::is_bare_integer;
use crate::{ErrorKind, Role};

/// Which cells are written with more than digits, as numbering never is.
#[derive(Default)]
pub(super) struct Numbering {
    first_row_is_data: bool,
    first_column_is_data: bool,
    second_row_has_integer: bool,
    /// Whether the header suggests row numbers.
    pub(super) is_announced: bool,
}

impl Numbering {
    pub(super) fn note(&mut self, (row, column): (usize, usize), text: &str) {
        if row < 2 || column == 0 {
            let is_integer = is_bare_integer(text);
            self.first_row_is_data |= row == 0 && !is_integer;
            self.first_column_is_data |= column == 0 && !is_integer;
            self.second_row_has_integer |= row == 1 && is_integer;
        }
    }

    /// `values` are row-major.
    pub(super) fn check(
        &self,
        values: &[f64],
        (rows, columns): (usize, usize),
        role: Role,
    ) -> Result<(), ErrorKind> {
        if self.is_coordinate_file(values, (rows, columns)) {
            return Err(ErrorKind::BannerMissing);
        }
        // Numbering makes a square matrix oblong, so a square table is taken to have none.
        if rows == columns && !self.is_announced || rows < 2 || columns < 2 {
            return Ok(());
        }
        // pandas names columns 0, 1, 2 and so on. `0 1` alone also starts many a line fit.
        if !self.first_row_is_data
            && (columns > 2 || !self.second_row_has_integer)
            && counts_from(0, values[..columns].iter())
        {
            return Err(ErrorKind::Counting { line: "row", start: 0, meaning: "a header" });
        }
        let is_line_fit = role == Role::Coefficients && columns == 2;
        let is_likely = self.is_announced || !is_line_fit && (rows > 2 || columns == 3);
        let could_count = !self.first_column_is_data && is_likely;
        let counts =
            |&start: &u8| could_count && counts_from(start, values.iter().step_by(columns));
        match [0, 1].into_iter().find(counts) {
            Some(start) => {
                Err(ErrorKind::Counting { line: "column", start, meaning: "row numbers" })
            }
            None => Ok(()),
        }
    }

    /// Whether these are the lines `ROWS COLUMNS ENTRIES` and `ROW COLUMN VALUE`.
    fn is_coordinate_file(&self, values: &[f64], (rows, columns): (usize, usize)) -> bool {
        let ([size, entries @ ..], _) = values.as_chunks::<3>() else { return false };
        let is_index = |index: f64, extent| index.fract() == 0.0 && (1.0..=extent).contains(&index);
        columns == 3
            && rows != 3
            && rows > 1
            && !self.first_row_is_data
            && !self.first_column_is_data
            && size[2] == entries.len() as f64
            && entries
                .iter()
                .all(|entry| is_index(entry[0], size[0]) && is_index(entry[1], size[1]))
    }
}

fn counts_from<'a>(start: u8, values: impl Iterator<Item = &'a f64>) -> bool {
    values.zip(u64::from(start)..).all(|(&value, count)| value == count as f64)
}
