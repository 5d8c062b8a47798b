//! Finds what separates a line's cells, and splits it there.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::{ErrorKind, memory};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Semicolon,
    Comma,
    /// Tabs in a line that has one between its cells, and any run of blanks otherwise.
    Blank,
}

impl Separator {
    /// For a row of numbers; `None` if it has one cell. Commas come last, since they mark decimals
    /// in `1,5;2,5` and `1,5 2,5`.
    pub(super) fn of(row: &str) -> Option<Self> {
        let (mut found, mut is_quoted, mut is_after_blank, mut previous) =
            (None, false, false, b',');
        for byte in row.trim().bytes() {
            match byte {
                _ if is_quoted => {}
                b';' => return Some(Self::Semicolon),
                b',' => found = found.or(Some(Self::Comma)),
                b' ' | b'\t' => {
                    is_after_blank = true;
                    continue;
                }
                _ if is_after_blank && previous != b',' => found = Some(Self::Blank),
                _ => {}
            }
            is_quoted ^= byte == b'"';
            (is_after_blank, previous) = (false, byte);
        }
        found
    }

    /// The one that a line like Excel's `sep=;` names.
    pub(super) fn declared_by(line: &str) -> Option<Self> {
        match line.trim_start_matches('"').strip_prefix("sep=")?.bytes().next()? {
            b';' => Some(Self::Semicolon),
            b',' => Some(Self::Comma),
            b'\t' | b' ' => Some(Self::Blank),
            _ => None,
        }
    }
}

/// Keeps its parsers and its buffer from line to line.
#[derive(Default)]
pub(super) struct Splitter {
    parsers: Vec<(u8, Reader)>,
    cell: Vec<u8>,
}

impl Splitter {
    /// Calls `accept` with each cell, without the blanks and quotes around it.
    pub(super) fn split(
        &mut self,
        line: &str,
        separator: Separator,
        mut accept: impl FnMut(&str) -> Result<(), ErrorKind>,
    ) -> Result<(), ErrorKind> {
        let delimiter = match separator {
            Separator::Semicolon => b';',
            Separator::Comma => b',',
            Separator::Blank if line.trim().contains('\t') => b'\t',
            // A no-break space separates thousands, and so must not split a number.
            Separator::Blank => {
                let mut words =
                    line.split_ascii_whitespace().filter(|word| !word.trim().is_empty());
                return words.try_for_each(|word| accept(bare(word)));
            }
        };
        let known = self.parsers.iter().position(|(known, _)| *known == delimiter);
        let index = known.unwrap_or_else(|| {
            self.parsers.push((delimiter, ReaderBuilder::new().delimiter(delimiter).build()));
            self.parsers.len() - 1
        });
        let parser = &mut self.parsers[index].1;
        parser.reset();
        if let Some(more) = (line.len() + 1).checked_sub(self.cell.len()) {
            memory::make_room(&mut self.cell, more)?;
            self.cell.resize(line.len() + 1, 0);
        }

        let (mut rest, mut length) = (line.as_bytes(), 0);
        loop {
            let (outcome, read, written) = parser.read_field(rest, &mut self.cell[length..]);
            (rest, length) = (&rest[read..], length + written);
            match outcome {
                ReadFieldResult::Field { .. } => {
                    accept(bare(&String::from_utf8_lossy(&self.cell[..length])))?;
                    length = 0;
                }
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::End | ReadFieldResult::OutputFull => return Ok(()),
            }
        }
    }
}

/// The parser leaves the quotes of `1, "2"` in place.
fn bare(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}
