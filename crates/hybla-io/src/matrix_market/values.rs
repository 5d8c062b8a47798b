//! The value of one entry, as the items of a data line.

use std::io::{self, Write};

use super::header::{Field, Header};
use crate::text::decimal_marks::DecimalMarks;
use crate::text::number::{parse_integer, parse_real};
use crate::{Element, ErrorKind};

/// Ends the line, with the fewest digits that read back to the same bits.
pub(super) fn write_value<T: Element>(output: &mut impl Write, value: T) -> io::Result<()> {
    match T::IS_COMPLEX {
        true => writeln!(output, "{:e} {:e}", value.re(), value.im()),
        false => writeln!(output, "{:e}", value.re()),
    }
}

pub(super) struct ValueReader<'h> {
    header: &'h Header,
    decimal_marks: DecimalMarks,
}

impl<'h> ValueReader<'h> {
    pub(super) fn new(header: &'h Header) -> Self {
        Self { header, decimal_marks: DecimalMarks::default() }
    }

    /// The entry at the 0-based `position`. Only the items that the field calls for are read.
    pub(super) fn read<T: Element>(
        &mut self,
        [real, imaginary]: [&str; 2],
        position: (usize, usize),
    ) -> Result<T, ErrorKind> {
        let value = match self.header.field {
            Field::Pattern => T::one(),
            Field::Real | Field::Integer => T::from_parts(self.number(real, position)?, 0.0),
            Field::Complex => {
                T::from_parts(self.number(real, position)?, self.number(imaginary, position)?)
            }
        };
        if position.0 == position.1 {
            self.header.symmetry.check_diagonal(position.0, value)?;
        }
        Ok(value)
    }

    fn number(&mut self, text: &str, position: (usize, usize)) -> Result<f64, ErrorKind> {
        let (parsed, expected) = match self.header.field {
            Field::Integer => (parse_integer(text), "an integer"),
            _ => (parse_real(text), "a number"),
        };
        let value = parsed.map_err(|fault| fault.explain(text, expected, position))?;
        self.decimal_marks.check(text)?;
        Ok(value)
    }
}
