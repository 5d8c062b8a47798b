//! Catches a column of numbers like `5,000.50` or `5 000,50`, which would pass for two columns.

use crate::error::excerpt;
use crate::text::number::{all_digits, unsigned};
use crate::{ErrorKind, Role};

#[derive(Default)]
pub(super) struct Thousands {
    first_row: Option<String>,
    has_other_row: bool,
    has_decimals: bool,
    /// No number of its own is written like `045`.
    has_leading_zero: bool,
}

impl Thousands {
    pub(super) fn note(&mut self, row: &str) {
        if self.has_other_row {
            return;
        }
        let row = row.trim();
        let (separator, mark) = if row.contains(' ') { (' ', ',') } else { (',', '.') };
        let (whole, decimals) = unsigned(row).split_once(mark).unwrap_or((unsigned(row), ""));
        let is_group = |(index, group): (usize, &str)| {
            all_digits(group) && (group.len() == 3 || index == 0 && matches!(group.len(), 1 | 2))
        };
        self.has_other_row =
            !(all_digits(decimals) && whole.split(separator).enumerate().all(is_group));
        self.has_decimals |= !decimals.is_empty();
        self.has_leading_zero |= whole.split(separator).skip(1).any(|group| group.starts_with('0'));
        self.first_row.get_or_insert_with(|| excerpt(row));
    }

    /// A right-hand side is likely to be one column.
    pub(super) fn check(self, role: Role) -> Result<(), ErrorKind> {
        let is_likely = self.has_leading_zero || self.has_decimals && role == Role::RightHandSide;
        match self.first_row {
            Some(text) if is_likely && !self.has_other_row => Err(ErrorKind::GroupedRow { text }),
            _ => Ok(()),
        }
    }
}
