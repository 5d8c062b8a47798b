//! The Matrix Market text format.

mod array;
mod coordinate;
mod header;
mod lines;
mod number;
mod values;

use std::io::BufRead;
use std::path::Path;

pub(crate) use array::write;
use header::{Field, Header, Layout};
use lines::Lines;
use values::ValueReader;

use crate::matrix_file::Entries;
use crate::storage::Storage;
use crate::{Element, Error, ErrorKind, MatrixFile};

pub(crate) fn read(path: &Path, input: &mut dyn BufRead) -> Result<MatrixFile, Error> {
    let mut lines = Lines::new(input);
    read_lines(path, &mut lines).map_err(|kind| {
        let concerns_a_line =
            !matches!(kind, ErrorKind::Io(_) | ErrorKind::Gzip(_) | ErrorKind::UnrecognisedFormat);
        Error::new(path, concerns_a_line.then_some(lines.number()), kind)
    })
}

fn read_lines(path: &Path, lines: &mut Lines) -> Result<MatrixFile, ErrorKind> {
    let header = Header::read(lines)?;
    let entries = match header.field {
        Field::Complex => Entries::Complex(read_entries(lines, &header)?),
        _ => Entries::Real(read_entries(lines, &header)?),
    };
    Ok(MatrixFile {
        path: path.to_owned(),
        shape: header.shape,
        is_vector: false,
        symmetry: header.symmetry,
        entries,
    })
}

fn read_entries<T: Element>(lines: &mut Lines, header: &Header) -> Result<Storage<T>, ErrorKind> {
    let mut values = ValueReader::new(header);
    let storage = match header.layout {
        Layout::Array => Storage::Dense(array::read(lines, header, &mut values)?),
        Layout::Coordinate => Storage::Coordinate(coordinate::read(lines, header, &mut values)?),
    };
    // This also reaches the end of a gzip stream, where its checksum is verified.
    match lines.count_remaining_data()? {
        0 => Ok(storage),
        surplus => Err(header.wrong_count(header.stored_entries as u64 + surplus)),
    }
}
