//! NumPy's `.npy` format.
//!
//! `ndarray-npy` parses and formats the header. The data is handled here, because that crate
//! allocates whatever a header claims, does not convert between element types, and panics when
//! asked to write an empty slice of a larger array.

mod dtype;
mod header;
mod write;

use std::io::{self, Read};
use std::path::Path;

use header::Header;
pub(crate) use write::write;

use crate::matrix_file::Entries;
use crate::storage::{Storage, array_from};
use crate::{Element, ErrorKind, MatrixFile, Symmetry, memory};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

const CHUNK_ENTRIES: usize = 8192;

/// `file_length` is unknown for a pipe or a gzip stream.
pub(crate) fn read(
    path: &Path,
    input: &mut dyn Read,
    file_length: Option<u64>,
) -> Result<MatrixFile, ErrorKind> {
    let header = Header::read(input)?;
    let entries = if header.dtype.is_complex() {
        Entries::Complex(read_entries(input, &header, file_length)?)
    } else {
        Entries::Real(read_entries(input, &header, file_length)?)
    };
    // This also reaches the end of a gzip stream, where its checksum is verified.
    if append_bytes(input, 1, &mut Vec::new())? {
        return Err(ErrorKind::TrailingData);
    }
    Ok(MatrixFile {
        path: path.to_owned(),
        shape: header.shape,
        is_vector: header.is_vector,
        symmetry: Symmetry::General,
        entries,
    })
}

fn read_entries<T: Element>(
    input: &mut dyn Read,
    header: &Header,
    file_length: Option<u64>,
) -> Result<Storage<T>, ErrorKind> {
    let entry_bytes = header.dtype.bytes();
    let declared = header.entries as u64;
    let mut entries: Vec<T> = match file_length {
        Some(length) => {
            let found = length.saturating_sub(header.bytes) / entry_bytes as u64;
            if found < declared {
                return Err(ErrorKind::EntryCount { declared, found });
            }
            memory::reserve(declared)?
        }
        None => {
            memory::ensure_available::<T>(declared)?;
            Vec::new()
        }
    };

    let mut chunk = Vec::new();
    while entries.len() < header.entries {
        let count = CHUNK_ENTRIES.min(header.entries - entries.len());
        chunk.clear();
        if !append_bytes(input, count * entry_bytes, &mut chunk)? {
            let found = (entries.len() + chunk.len() / entry_bytes) as u64;
            return Err(ErrorKind::EntryCount { declared, found });
        }
        memory::grow(&mut entries, count, header.entries)?;
        for bytes in chunk.chunks_exact(entry_bytes) {
            match header.dtype.decode::<T>(bytes) {
                Some(value) if value.has_finite_parts() => entries.push(value),
                refused => {
                    let (row, column) = header.one_based_position(entries.len());
                    return Err(match refused {
                        Some(_) => ErrorKind::NonFinite { row, column },
                        None => ErrorKind::InexactInteger { row, column },
                    });
                }
            }
        }
    }
    Ok(Storage::Dense(array_from(entries, header.shape, header.column_major)))
}

/// Appends the next `count` bytes; false if the input ended first.
fn append_bytes(input: &mut dyn Read, count: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    Ok(input.take(count as u64).read_to_end(bytes)? == count)
}
