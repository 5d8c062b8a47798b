//! A text file's shape, and its row and column numbers, which start at 1.

use super::number::parse_count;
use crate::error::excerpt;
use crate::{ErrorKind, Symmetry, limits};

pub(crate) fn parse_shape(
    rows: &str,
    columns: &str,
    symmetry: Symmetry,
) -> Result<(usize, usize), ErrorKind> {
    let (rows, columns) = limits::check_shape(
        parse_count(rows, "the number of rows")?,
        parse_count(columns, "the number of columns")?,
    )?;
    if symmetry != Symmetry::General && rows != columns {
        return Err(ErrorKind::NotSquare { symmetry, rows, columns });
    }
    Ok((rows, columns))
}

/// Axis 0 is the rows, and 1 the columns.
pub(crate) fn parse_index(
    text: &str,
    axis: usize,
    (rows, columns): (usize, usize),
) -> Result<usize, ErrorKind> {
    let (axis, expected, extent) =
        [("row", "a row index", rows), ("column", "a column index", columns)][axis];
    match parse_count(text, expected)? {
        0 => Err(ErrorKind::ZeroIndex),
        number if number <= extent as u64 => Ok(number as usize - 1),
        _ => Err(ErrorKind::IndexOutOfRange { axis, index: excerpt(text), rows, columns }),
    }
}
