//! Lines above the numbers. They are skipped, unless one could be a row with a spoilt cell.

use super::Fault;
use super::cell::{is_number, not_a_number, resembles_number};
use super::separator::{Separator, Splitter};
use crate::ErrorKind;

const INDEX_NAMES: [&str; 6] = ["id", "idx", "index", "row", "no", "nr"];

pub(super) struct Title {
    line: u64,
    /// How many cells are empty before the first that is not.
    indent: usize,
    filled_cells: usize,
    /// Cells that are numbers or resemble them.
    numeric_cells: usize,
    /// Its cells have a separator between them, and one is a true number.
    has_number_in_a_column: bool,
    /// An accountant's zero, numbers that touch in fixed fields, or MATLAB's printed factor.
    is_data: bool,
    starts_with_quote: bool,
    /// Its first cell names a column of row numbers.
    names_an_index: bool,
    /// What is wrong with it as a row.
    flaw: Option<ErrorKind>,
}

impl Title {
    pub(super) fn of(
        line: u64,
        text: &str,
        separator: Separator,
        splitter: &mut Splitter,
    ) -> Result<Self, ErrorKind> {
        let has_columns = separator != Separator::Blank || text.trim().contains('\t');
        let (mut indent, mut filled_cells, mut numeric_cells) = (0, 0, 0);
        let (mut index, mut has_number, mut flaw) = (0, false, None);
        let mut names_an_index = false;
        splitter.split(text, separator, |cell| {
            names_an_index |=
                index == 0 && INDEX_NAMES.iter().any(|name| cell.eq_ignore_ascii_case(name));
            if cell.is_empty() {
                indent += usize::from(filled_cells == 0);
            } else if is_number(cell) {
                (filled_cells, numeric_cells, has_number) =
                    (filled_cells + 1, numeric_cells + 1, true);
            } else {
                filled_cells += 1;
                numeric_cells += usize::from(resembles_number(cell));
                flaw.get_or_insert_with(|| not_a_number(index, cell));
            }
            index += 1;
            Ok(())
        })?;
        let has_number_in_a_column = has_columns && has_number;
        let is_numeric =
            |c: char| c.is_ascii_digit() || c.is_whitespace() || ".+-*eEdD".contains(c);
        let is_data = text.trim() == "-"
            || text.chars().all(is_numeric) && text.contains('.') && text.contains(['-', '*']);
        Ok(Self {
            line,
            indent,
            filled_cells,
            numeric_cells,
            has_number_in_a_column,
            is_data,
            starts_with_quote: text.starts_with('"'),
            names_an_index,
            flaw,
        })
    }

    /// Whether it is a header that names the first column as an index, or like R's has no name for it.
    pub(super) fn announces_row_numbers(&self, width: usize) -> bool {
        self.names_an_index && self.filled_cells == width
            || self.starts_with_quote && self.filled_cells + 1 == width
    }

    /// Against a table of `width` numbers in a row, after `indent` empty cells.
    pub(super) fn check(self, width: usize, indent: usize) -> Result<(), Fault> {
        let line = self.line;
        if self.indent == indent + 1 && self.filled_cells + 1 == width {
            return Err(Fault { line, kind: ErrorKind::EmptyCorner });
        }
        let could_be_a_row = self.is_data
            || 2 * self.numeric_cells >= self.filled_cells.max(width)
            || (self.has_number_in_a_column && self.filled_cells == width);
        match self.flaw {
            Some(kind) if could_be_a_row => Err(Fault { line, kind }),
            // It is all numbers, but only once the table's separator is known.
            None if could_be_a_row => Err(Fault { line, kind: ErrorKind::UnrecognisedFormat }),
            _ => Ok(()),
        }
    }

    /// In a file without one clean row: the flaw of a line that is mostly numbers.
    pub(super) fn into_spoilt_row(self) -> Option<(usize, Fault)> {
        let fault = Fault { line: self.line, kind: self.flaw? };
        (2 * self.numeric_cells >= self.filled_cells).then_some((self.numeric_cells, fault))
    }
}
