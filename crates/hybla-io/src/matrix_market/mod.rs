//! The Matrix Market text format.

mod array;
mod coordinate;
mod header;
mod values;

pub(crate) use array::write as write_array;
pub(crate) use coordinate::write as write_coordinate;
pub(crate) use header::banner_in;
use header::{Field, Header, Layout};
use values::ValueReader;

use crate::limits::MAX_SURPLUS_LINES;
use crate::matrix_file::Entries;
use crate::storage::Storage;
use crate::text::lines::Lines;
use crate::{Element, ErrorKind, MatrixFile};

/// `lines` stands at the banner.
pub(crate) fn read(banner: &str, lines: &mut Lines) -> Result<MatrixFile, ErrorKind> {
    let header = Header::read(banner, lines)?;
    let entries = match header.field {
        Field::Complex => Entries::Complex(read_entries(lines, &header)?),
        _ => Entries::Real(read_entries(lines, &header)?),
    };
    Ok(MatrixFile { symmetry: header.symmetry, ..MatrixFile::general(header.shape, entries) })
}

fn read_entries<T: Element>(lines: &mut Lines, header: &Header) -> Result<Storage<T>, ErrorKind> {
    let mut values = ValueReader::new(header);
    let storage = match header.layout {
        Layout::Array => Storage::Dense(array::read(lines, header, &mut values)?),
        Layout::Coordinate => Storage::Coordinate(coordinate::read(lines, header, &mut values)?),
    };
    // This also reaches the end of a gzip stream, where its checksum is verified.
    match lines.count_remaining_data(MAX_SURPLUS_LINES)? {
        0 => Ok(storage),
        surplus => Err(header.wrong_count(header.stored_entries as u64 + surplus)),
    }
}
