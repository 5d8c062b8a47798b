//! Tables of numbers, as spreadsheets, `numpy.savetxt` and people write them.
//!
//! A survey of the first lines finds where the numbers start and what separates them. The file is
//! then read from its start. Whatever has two likely readings is refused.

mod cell;
mod comments;
mod numbering;
mod rows;
mod separator;
mod survey;
mod thousands;
mod titles;
mod write;

use rows::Rows;
use separator::Splitter;
use titles::Title;
pub(crate) use write::write;

use crate::limits::MAX_TABLE_LINE_BYTES;
use crate::text::lines::Lines;
use crate::{ErrorKind, MatrixFile, Role};

/// A cause that belongs to an earlier line than the current one.
struct Fault {
    line: u64,
    kind: ErrorKind,
}

impl Fault {
    fn blame(self, lines: &mut Lines) -> ErrorKind {
        lines.blame(self.line);
        self.kind
    }
}

pub(crate) fn read(role: Role, lines: &mut Lines) -> Result<MatrixFile, ErrorKind> {
    let mut splitter = Splitter::default();
    let (first_line, separator) = survey::find_table(lines, &mut splitter, role)?;
    lines.rewind();
    lines.commit(MAX_TABLE_LINE_BYTES);

    let (mut titles, mut rows) = (Vec::new(), Rows::new(first_line));
    // This also reaches the end of a gzip stream, where its checksum is verified.
    while advance(lines)? {
        let (line, text) = (lines.number(), comments::strip(lines.text()));
        if line < first_line {
            titles.push(Title::of(line, text, separator, &mut splitter)?);
            continue;
        }
        rows.add(line, text, separator, &mut splitter).map_err(|fault| fault.blame(lines))?;
        rows.numbering.is_announced |=
            titles.last().is_some_and(|title| title.announces_row_numbers(rows.width));
        for title in titles.drain(..) {
            title.check(rows.width, rows.indent).map_err(|fault| fault.blame(lines))?;
        }
        lines.mark_data();
    }
    rows.finish(role).map_err(|fault| fault.blame(lines))
}

/// Moves to the next line that has something in a cell; false if there is none.
fn advance(lines: &mut Lines) -> Result<bool, ErrorKind> {
    let is_content = |character: char| !character.is_whitespace() && !",;\"".contains(character);
    while lines.advance()? {
        if comments::strip(lines.text()).contains(is_content) {
            return Ok(true);
        }
        // pandas writes a missing value so in a table of one column.
        if lines.text().trim() == "\"\"" {
            return Err(ErrorKind::EmptyCell(1));
        }
        // Its size line and indices would pass for numbers of the matrix.
        if lines.text().trim_start().starts_with("%%MatrixMarket") {
            return Err(ErrorKind::LateBanner);
        }
    }
    Ok(false)
}
