//! Collects the rows, which must all be like the first.

use super::Fault;
use super::cell::{Number, NumberReader, not_a_number};
use super::numbering::Numbering;
use super::separator::{Separator, Splitter};
use super::thousands::Thousands;
use crate::text::number::NumberFault;
use crate::values::Values;
use crate::{ErrorKind, MatrixFile, Role, limits, memory};

#[derive(Default)]
pub(super) struct Rows {
    first_line: u64,
    count: usize,
    pub(super) width: usize,
    /// The empty columns that a spreadsheet saves if the numbers do not start in its first.
    pub(super) indent: usize,
    real: Vec<f64>,
    /// It ends at the last cell that had one.
    imaginary: Vec<f64>,
    numbers: NumberReader,
    pub(super) numbering: Numbering,
    thousands: Thousands,
}

impl Rows {
    pub(super) fn new(first_line: u64) -> Self {
        Self { first_line, ..Self::default() }
    }

    pub(super) fn add(
        &mut self,
        line: u64,
        text: &str,
        separator: Separator,
        splitter: &mut Splitter,
    ) -> Result<(), Fault> {
        self.thousands.note(text);
        let (mut cells, mut found) = (0, 0);
        let read = splitter.split(text, separator, |cell| {
            let index = cells;
            cells += 1;
            if cell.is_empty() {
                return Ok(());
            }
            if (self.count, found) == (0, 0) {
                self.indent = index;
            }
            match index.checked_sub(self.indent) {
                None => return Err(ErrorKind::EmptyCorner),
                Some(column) if column > found => {
                    return Err(ErrorKind::EmptyCell(self.indent + found + 1));
                }
                Some(_) => found += 1,
            }
            self.add_cell(line, cell, found - 1)
        });
        read.and_then(|()| self.end_row(found, cells)).map_err(|kind| {
            let is_of_first_row = matches!(kind, ErrorKind::EmptyCorner);
            Fault { line: if is_of_first_row { self.first_line } else { line }, kind }
        })
    }

    fn add_cell(&mut self, line: u64, text: &str, column: usize) -> Result<(), ErrorKind> {
        let position = (self.count, column);
        let number = self.numbers.read(text, line)?.map_err(|fault| match fault {
            NumberFault::Malformed => not_a_number(self.indent + column, text),
            _ => fault.explain(text, "a number", position),
        })?;
        self.numbering.note(position, text);
        self.push(number)
    }

    fn push(&mut self, (real, imaginary): Number) -> Result<(), ErrorKind> {
        if let Some(imaginary) = imaginary {
            let missing = self.real.len() + 1 - self.imaginary.len();
            memory::make_room(&mut self.imaginary, missing)?;
            self.imaginary.resize(self.real.len(), 0.0);
            self.imaginary.push(imaginary);
        }
        memory::make_room(&mut self.real, 1)?;
        self.real.push(real);
        Ok(())
    }

    fn end_row(&mut self, found: usize, cells: usize) -> Result<(), ErrorKind> {
        if self.count == 0 {
            self.width = found;
        }
        let (width, first_line) = (self.width, self.first_line);
        if found < width && cells > self.indent + found {
            return Err(ErrorKind::EmptyCell(self.indent + found + 1));
        } else if found != width {
            return Err(ErrorKind::RaggedRow { found, width, first_line });
        }
        self.count += 1;
        limits::check_shape(self.count as u64, width as u64).map(drop)
    }

    pub(super) fn finish(mut self, role: Role) -> Result<MatrixFile, Fault> {
        let (shape, line) = ((self.count, self.width), self.first_line);
        self.numbers.finish()?;
        if shape.1 > 1 {
            self.thousands.check(role).map_err(|kind| Fault { line, kind })?;
        }
        self.real.shrink_to_fit();
        let imaginary = Some(self.imaginary).filter(|parts| !parts.is_empty());
        let entries = (self.numbering.check(&self.real, shape, role))
            .and_then(|()| Values::from_parts(self.real, imaginary)?.into_dense(shape, false))
            .map_err(|kind| Fault { line, kind })?;
        Ok(MatrixFile { is_vector: shape.1 == 1, ..MatrixFile::general(shape, entries) })
    }
}
