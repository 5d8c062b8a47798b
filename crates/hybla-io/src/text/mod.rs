//! What the text formats share, and how they are told apart.

pub(crate) mod decimal_marks;
pub(crate) mod index;
pub(crate) mod lines;
pub(crate) mod number;
pub(crate) mod triangles;

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use lines::{Lines, is_blank_or_comment};

use crate::limits::MAX_LINE_BYTES;
use crate::{Error, ErrorKind, MatrixFile, Role, harwell_boeing, matrix_market, table};

/// Harwell-Boeing's title, line counts and type.
const DATA_LINES_TO_RECOGNISE: usize = 3;

pub(crate) fn read(input: &mut dyn Read, role: Role) -> Result<MatrixFile, Error> {
    // Comments and titles come in any encoding. In a number, a replaced byte fails to parse.
    let mut text = BufReader::new(
        DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(input),
    );
    let mut lines = Lines::new(&mut text);
    read_lines(&mut lines, role).map_err(|kind| {
        use ErrorKind::{Expansion, Gzip, Io, UnrecognisedFormat};
        let concerns_a_line = !matches!(kind, Io(_) | Gzip(_) | Expansion | UnrecognisedFormat);
        let mut error = Error::from(kind);
        error.line = concerns_a_line.then_some(lines.number());
        error
    })
}

/// Picks the reader at the line that decides: a banner, or a matrix type.
fn read_lines(lines: &mut Lines, role: Role) -> Result<MatrixFile, ErrorKind> {
    let (mut data_lines, mut previous) = (0, String::new());
    // Only a table has longer lines.
    while data_lines < DATA_LINES_TO_RECOGNISE
        && lines.advance()?
        && lines.text().len() <= MAX_LINE_BYTES
    {
        if is_blank_or_comment(lines.text()) {
            if let (0, Some(banner)) = (data_lines, matrix_market::banner_in(lines.text())) {
                lines.commit(MAX_LINE_BYTES);
                return matrix_market::read(&banner, lines);
            }
        } else if lines.text().starts_with("# Created by Octave") {
            // It would pass for a table, with its variables joined and a sparse matrix as triplets.
            return Err(ErrorKind::MatlabVersion("Octave's text format"));
        } else if harwell_boeing::starts_header(&previous, lines.data()) {
            lines.commit(MAX_LINE_BYTES);
            return harwell_boeing::read(&previous, lines);
        } else {
            data_lines += 1;
            previous = lines.data().to_owned();
        }
    }
    table::read(role, lines)
}
