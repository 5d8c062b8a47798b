//! Turns the items of a data line into the value of one entry.

use super::header::{Field, Header};
use crate::text::decimal_marks::DecimalMarks;
use crate::text::number::{parse_integer, parse_real};
use crate::{Element, ErrorKind, Symmetry};

pub(super) struct ValueReader {
    field: Field,
    symmetry: Symmetry,
    decimal_marks: DecimalMarks,
}

impl ValueReader {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            field: header.field,
            symmetry: header.symmetry,
            decimal_marks: DecimalMarks::default(),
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
        let value = parsed.map_err(|fault| fault.explain(text, expected, position))?;
        self.decimal_marks.check(text)?;
        Ok(value)
    }
}
