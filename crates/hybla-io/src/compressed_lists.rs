//! Compressed rows and columns, as SciPy's and MATLAB's files hold them.

use crate::ErrorKind;
use crate::values::{Place, as_count};

/// The places of the entries of `rows` compressed rows, of which there are `stored` values.
pub(crate) fn by_rows<'a>(
    pointers: &'a [f64],
    columns: &'a [f64],
    rows: usize,
    stored: usize,
) -> Result<impl Iterator<Item = Place> + Clone + 'a, ErrorKind> {
    if pointers.len() != rows + 1 {
        return Err(ErrorKind::SparseLists("the number of pointers does not fit its shape"));
    }
    let are_counts = pointers.iter().all(|&pointer| as_count(pointer).is_some());
    if !are_counts || pointers[0] != 0.0 || !pointers.is_sorted() {
        return Err(ErrorKind::SparseLists("its pointers must start at 0 and never fall"));
    }
    // Both programs may keep spare room after the last entry.
    if pointers[rows] > columns.len().min(stored) as f64 {
        return Err(ErrorKind::SparseLists("its pointers call for more entries than it has"));
    }
    Ok(pointers.windows(2).enumerate().flat_map(move |(row, ends)| {
        (ends[0] as usize..ends[1] as usize).map(move |offset| Place {
            offset,
            row: row as f64,
            column: columns[offset],
        })
    }))
}

/// As [`by_rows`], for compressed columns.
pub(crate) fn by_columns<'a>(
    pointers: &'a [f64],
    rows: &'a [f64],
    columns: usize,
    stored: usize,
) -> Result<impl Iterator<Item = Place> + Clone + 'a, ErrorKind> {
    let transposed = by_rows(pointers, rows, columns, stored)?;
    Ok(transposed.map(|place| Place { row: place.column, column: place.row, ..place }))
}
