//! The sizes beyond which a file is refused. `docs/file-formats.md` lists them for users.

use crate::ErrorKind;

/// The range of the 32-bit indices that LAPACK and the sparse orderings use.
const MAX_DIMENSION: u64 = i32::MAX as u64;
/// 8 TiB of real values.
const MAX_ENTRIES: u64 = 1 << 40;
pub(crate) const MAX_LINE_BYTES: usize = 1 << 20;
/// A row of 600,000 numbers as `numpy.savetxt` writes them.
pub(crate) const MAX_TABLE_LINE_BYTES: usize = 16 << 20;
/// Blank lines, comments and titles in a row. They take time and no memory, so nothing else would
/// stop a small gzip file that expands to gigabytes of them.
pub(crate) const MAX_FILLER_BYTES: u64 = 16 << 20;
/// Any line after the last entry is an error. They are counted only for its message.
pub(crate) const MAX_SURPLUS_LINES: u64 = 1_000_000;
/// Lines above a table, other than comments.
pub(crate) const MAX_TITLE_LINES: usize = 100;
/// A dense real matrix of order 131,000.
const MAX_MEMBER_BYTES: u64 = 128 << 30;
pub(crate) const MAX_MEMBERS: u64 = 10_000;
const MAX_NAME_BYTES: u64 = 4096;
/// An archive may expand to this much, and to [`MAX_EXPANSION_RATIO`] times its size on top.
pub(crate) const FREE_EXPANSION_BYTES: u64 = 128 << 20;
/// Numbers as text shrink by up to about 30 times, and a run of one byte by 1,000.
pub(crate) const MAX_EXPANSION_RATIO: u64 = 200;
/// Fields in one Fortran format. A line of the standard 80 columns has at most 80.
pub(crate) const MAX_FORMAT_FIELDS: usize = 10_000;
/// The header of a plain matrix takes about 128 bytes.
pub(crate) const MAX_NPY_HEADER_BYTES: u64 = 10_000;

pub(crate) fn check(what: &'static str, value: u64, limit: u64) -> Result<usize, ErrorKind> {
    let limit = limit.min(usize::MAX as u64);
    if value > limit {
        return Err(ErrorKind::AboveLimit { what, limit });
    }
    Ok(value as usize)
}

pub(crate) fn check_shape(rows: u64, columns: u64) -> Result<(usize, usize), ErrorKind> {
    Ok((
        check("the number of rows", rows, MAX_DIMENSION)?,
        check("the number of columns", columns, MAX_DIMENSION)?,
    ))
}

pub(crate) fn check_member_bytes(claimed: u64) -> Result<usize, ErrorKind> {
    check("a member's size in bytes", claimed, MAX_MEMBER_BYTES)
}

pub(crate) fn check_name_bytes(length: u64) -> Result<usize, ErrorKind> {
    check("a name's length in bytes", length, MAX_NAME_BYTES)
}

pub(crate) fn check_entries(entries: u64) -> Result<usize, ErrorKind> {
    check("the number of entries", entries, MAX_ENTRIES)
}

/// The number of entries in a dense matrix whose shape has passed [`check_shape`].
pub(crate) fn check_dense_entries((rows, columns): (usize, usize)) -> Result<usize, ErrorKind> {
    check_entries(rows as u64 * columns as u64)
}
