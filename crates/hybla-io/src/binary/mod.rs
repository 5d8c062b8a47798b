//! Runs of binary numbers, as NumPy's and MATLAB's files hold them.

mod dtype;

use std::io::{self, Read};

pub(crate) use dtype::Dtype;

use crate::values::Values;
use crate::{Element, ErrorKind, limits, memory};

const CHUNK_ENTRIES: usize = 8192;

/// How many numbers a run has, within the limits, and where each belongs.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) shape: (usize, usize),
    pub(crate) column_major: bool,
}

impl Layout {
    pub(crate) fn matrix(rows: u64, columns: u64, column_major: bool) -> Result<Self, ErrorKind> {
        let shape = limits::check_shape(rows, columns)?;
        limits::check_dense_entries(shape)?;
        Ok(Self { shape, column_major })
    }

    pub(crate) fn list(length: u64) -> Result<Self, ErrorKind> {
        Ok(Self { shape: (limits::check_entries(length)?, 1), column_major: true })
    }

    pub(crate) fn entries(self) -> usize {
        self.shape.0 * self.shape.1
    }

    /// The row and column of the entry that has `offset` entries before it in the file.
    fn one_based_position(self, offset: usize) -> (usize, usize) {
        let (rows, columns) = self.shape;
        if self.column_major {
            (offset % rows + 1, offset / rows + 1)
        } else {
            (offset / columns + 1, offset % columns + 1)
        }
    }
}

/// `bytes_left` is given if `input` is sure to have that many.
pub(crate) fn read_values(
    input: &mut dyn Read,
    dtype: Dtype,
    layout: Layout,
    bytes_left: Option<u64>,
) -> Result<Values, ErrorKind> {
    if dtype.is_complex() {
        read_as(input, dtype, layout, bytes_left).map(Values::Complex)
    } else {
        read_as(input, dtype, layout, bytes_left).map(Values::Real)
    }
}

/// As [`read_values`]. A real `T` drops imaginary parts.
pub(crate) fn read_as<T: Element>(
    input: &mut dyn Read,
    dtype: Dtype,
    layout: Layout,
    bytes_left: Option<u64>,
) -> Result<Vec<T>, ErrorKind> {
    let (length, entry_bytes) = (layout.entries(), dtype.bytes());
    let declared = length as u64;
    let mut entries: Vec<T> = match bytes_left.map(|bytes| bytes / entry_bytes as u64) {
        Some(found) if found < declared => return Err(ErrorKind::EntryCount { declared, found }),
        Some(_) => memory::reserve(declared)?,
        None => {
            memory::ensure_available::<T>(declared)?;
            Vec::new()
        }
    };

    let mut chunk = Vec::new();
    while entries.len() < length {
        let count = CHUNK_ENTRIES.min(length - entries.len());
        chunk.clear();
        if !append_bytes(input, count * entry_bytes, &mut chunk)? {
            let found = (entries.len() + chunk.len() / entry_bytes) as u64;
            return Err(ErrorKind::EntryCount { declared, found });
        }
        memory::grow(&mut entries, count, length)?;
        for bytes in chunk.chunks_exact(entry_bytes) {
            let Some(value) = dtype.decode(bytes) else {
                let (row, column) = layout.one_based_position(entries.len());
                return Err(ErrorKind::InexactInteger { row, column });
            };
            entries.push(value);
        }
    }
    Ok(entries)
}

/// Appends the next `count` bytes; false if the input ended first.
pub(crate) fn append_bytes(
    input: &mut dyn Read,
    count: usize,
    bytes: &mut Vec<u8>,
) -> io::Result<bool> {
    Ok(input.take(count as u64).read_to_end(bytes)? == count)
}
