//! What the text formats share, and how they are told apart.

pub(crate) mod decimal_marks;
pub(crate) mod index;
pub(crate) mod lines;
pub(crate) mod number;
pub(crate) mod triangles;
pub(crate) mod utf16;

use std::io::BufRead;
use std::path::Path;

use lines::{Lines, is_blank_or_comment};

use crate::{Error, ErrorKind, MatrixFile, harwell_boeing, matrix_market};

/// Harwell-Boeing's title, line counts and type.
const DATA_LINES_TO_RECOGNISE: usize = 3;

enum Format {
    MatrixMarket { banner: String },
    HarwellBoeing { line_counts: String },
}

pub(crate) fn read(path: &Path, input: &mut dyn BufRead) -> Result<MatrixFile, Error> {
    let mut lines = Lines::new(input);
    let outcome = recognise(&mut lines).and_then(|format| match format {
        Format::MatrixMarket { banner } => matrix_market::read(path, &banner, &mut lines),
        Format::HarwellBoeing { line_counts } => {
            harwell_boeing::read(path, &line_counts, &mut lines)
        }
    });
    outcome.map_err(|kind| {
        let concerns_a_line =
            !matches!(kind, ErrorKind::Io(_) | ErrorKind::Gzip(_) | ErrorKind::UnrecognisedFormat);
        Error::new(path, concerns_a_line.then_some(lines.number()), kind)
    })
}

/// Stops at the line that decides: a banner, or a matrix type.
fn recognise(lines: &mut Lines) -> Result<Format, ErrorKind> {
    let (mut data_lines, mut previous) = (0, String::new());
    while data_lines < DATA_LINES_TO_RECOGNISE {
        match lines.advance() {
            Ok(true) => {}
            // Binary data may go a long way without a line ending.
            Ok(false) | Err(ErrorKind::AboveLimit { .. }) => break,
            Err(other) => return Err(other),
        }
        if is_blank_or_comment(lines.text()) {
            if let (0, Some(banner)) = (data_lines, matrix_market::banner_in(lines.text())) {
                return Ok(Format::MatrixMarket { banner });
            }
        } else if harwell_boeing::starts_header(&previous, lines.data()) {
            return Ok(Format::HarwellBoeing { line_counts: previous });
        } else {
            data_lines += 1;
            previous = lines.data().to_owned();
        }
    }
    Err(ErrorKind::UnrecognisedFormat)
}
