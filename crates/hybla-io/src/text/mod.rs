//! What the text formats share, and how they are told apart.

pub(crate) mod decimal_marks;
pub(crate) mod index;
pub(crate) mod lines;
pub(crate) mod number;
pub(crate) mod triangles;

use std::io::{BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use lines::{Lines, is_blank_or_comment};

use crate::limits::MAX_LINE_BYTES;
use crate::{Error, ErrorKind, MatrixFile, Role, harwell_boeing, matrix_market, table};

/// Harwell-Boeing's title, line counts and type.
const DATA_LINES_TO_RECOGNISE: usize = 3;

enum Format {
    MatrixMarket { banner: String },
    HarwellBoeing { line_counts: String },
    Table,
}

pub(crate) fn read(path: &Path, input: &mut dyn Read, role: Role) -> Result<MatrixFile, Error> {
    // Comments and titles come in any encoding. In a number, a replaced byte fails to parse.
    let mut text = BufReader::new(
        DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(input),
    );
    let mut lines = Lines::new(&mut text);
    let outcome = recognise(&mut lines).and_then(|format| match format {
        Format::MatrixMarket { banner } => {
            lines.commit(MAX_LINE_BYTES);
            matrix_market::read(path, &banner, &mut lines)
        }
        Format::HarwellBoeing { line_counts } => {
            lines.commit(MAX_LINE_BYTES);
            harwell_boeing::read(path, &line_counts, &mut lines)
        }
        Format::Table => table::read(path, role, &mut lines),
    });
    outcome.map_err(|kind| {
        use ErrorKind::{Expansion, Gzip, Io, UnrecognisedFormat};
        let concerns_a_line = !matches!(kind, Io(_) | Gzip(_) | Expansion | UnrecognisedFormat);
        Error::new(path, concerns_a_line.then_some(lines.number()), kind)
    })
}

/// Stops at the line that decides: a banner, or a matrix type.
fn recognise(lines: &mut Lines) -> Result<Format, ErrorKind> {
    let (mut data_lines, mut previous) = (0, String::new());
    // Only a table has longer lines.
    while data_lines < DATA_LINES_TO_RECOGNISE
        && lines.advance()?
        && lines.text().len() <= MAX_LINE_BYTES
    {
        if is_blank_or_comment(lines.text()) {
            if let (0, Some(banner)) = (data_lines, matrix_market::banner_in(lines.text())) {
                return Ok(Format::MatrixMarket { banner });
            }
        } else if lines.text().starts_with("# Created by Octave") {
            // It would pass for a table, with its variables joined and a sparse matrix as triplets.
            return Err(ErrorKind::MatlabVersion("Octave's text format"));
        } else if harwell_boeing::starts_header(&previous, lines.data()) {
            return Ok(Format::HarwellBoeing { line_counts: previous });
        } else {
            data_lines += 1;
            previous = lines.data().to_owned();
        }
    }
    Ok(Format::Table)
}
