//! Turns the items of a data line into the value of one entry.

use super::header::{Field, Header};
use super::number::{NumberFault, could_group_thousands, parse_integer, parse_real};
use crate::error::excerpt;
use crate::{Element, ErrorKind, Symmetry};

pub(super) struct ValueReader {
    field: Field,
    symmetry: Symmetry,
    saw_decimal_comma: bool,
    /// The first value like `1.234`. Where decimals follow a comma, it may mean 1234.
    doubtful_point: Option<String>,
}

impl ValueReader {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            field: header.field,
            symmetry: header.symmetry,
            saw_decimal_comma: false,
            doubtful_point: None,
        }
    }

    /// The entry at the 0-based `position`. Only the items that the field calls for are read.
    pub(super) fn read<T: Element>(
        &mut self,
        [real, imaginary]: [&str; 2],
        position: (usize, usize),
    ) -> Result<T, ErrorKind> {
        let value = match self.field {
            Field::Pattern => T::from_parts(1.0, 0.0),
            Field::Real | Field::Integer => T::from_parts(self.number(real, position)?, 0.0),
            Field::Complex => {
                T::from_parts(self.number(real, position)?, self.number(imaginary, position)?)
            }
        };
        if position.0 == position.1 {
            self.symmetry.check_diagonal(position.0, value)?;
        }
        Ok(value)
    }

    fn number(&mut self, text: &str, position: (usize, usize)) -> Result<f64, ErrorKind> {
        let (parsed, expected) = match self.field {
            Field::Integer => (parse_integer(text), "an integer"),
            _ => (parse_real(text), "a number"),
        };
        let (row, column) = (position.0 + 1, position.1 + 1);
        let value = parsed.map_err(|fault| match fault {
            NumberFault::Malformed => ErrorKind::BadNumber { expected, text: excerpt(text) },
            NumberFault::Ambiguous => ErrorKind::AmbiguousNumber { text: excerpt(text) },
            NumberFault::NonFinite => ErrorKind::NonFinite { row, column },
            NumberFault::Overflow => ErrorKind::Overflow { row, column },
            NumberFault::Inexact => ErrorKind::InexactInteger { row, column },
        })?;
        self.check_decimal_marks(text)?;
        Ok(value)
    }

    fn check_decimal_marks(&mut self, text: &str) -> Result<(), ErrorKind> {
        self.saw_decimal_comma |= text.contains(',');
        if self.doubtful_point.is_none() && could_group_thousands(text, '.') {
            self.doubtful_point = Some(text.to_owned());
        }
        match &self.doubtful_point {
            Some(text) if self.saw_decimal_comma => {
                Err(ErrorKind::AmbiguousNumber { text: text.clone() })
            }
            _ => Ok(()),
        }
    }
}
