//! Turns a file's row and column numbers, which start at 1, into indices.

use super::number::parse_count;
use crate::ErrorKind;
use crate::error::excerpt;

pub(crate) fn parse_row(text: &str, shape: (usize, usize)) -> Result<usize, ErrorKind> {
    to_index(parse_count(text, "a row index")?, shape.0, || outside("row", text, shape))
}

pub(crate) fn parse_column(text: &str, shape: (usize, usize)) -> Result<usize, ErrorKind> {
    to_index(parse_count(text, "a column index")?, shape.1, || outside("column", text, shape))
}

fn to_index(
    number: u64,
    extent: usize,
    outside: impl Fn() -> ErrorKind,
) -> Result<usize, ErrorKind> {
    match number {
        0 => Err(ErrorKind::ZeroIndex),
        _ if number <= extent as u64 => Ok(number as usize - 1),
        _ => Err(outside()),
    }
}

fn outside(axis: &'static str, text: &str, (rows, columns): (usize, usize)) -> ErrorKind {
    ErrorKind::IndexOutOfRange { axis, index: excerpt(text), rows, columns }
}
