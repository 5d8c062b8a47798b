//! NumPy's `.npy` format.
//!
//! `ndarray-npy` parses and formats the header. The data is handled here, because that crate
//! allocates whatever a header claims, does not convert between element types, and panics when
//! asked to write an empty slice of a larger array.

mod header;
mod write;

use std::io::Read;

pub(crate) use header::Header;
pub(crate) use write::write;

use crate::binary::{self, append_bytes};
use crate::{ErrorKind, MatrixFile};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// `file_length` is unknown for a pipe or a compressed stream.
pub(crate) fn read(
    input: &mut dyn Read,
    file_length: Option<u64>,
) -> Result<MatrixFile, ErrorKind> {
    let header = Header::read(input)?;
    let (dtype, layout) = (header.dtype()?, header.layout()?);
    let data_bytes = file_length.map(|length| length.saturating_sub(header.bytes));
    let values = binary::read_values(input, dtype, layout, data_bytes)?;
    expect_end(input)?;
    let entries = values.into_dense(layout.shape, layout.column_major)?;
    let is_vector = header.shape().len() == 1;
    Ok(MatrixFile { is_vector, ..MatrixFile::general(layout.shape, entries) })
}

/// This also reaches the end of a compressed stream, where its checksum is verified.
pub(crate) fn expect_end(input: &mut dyn Read) -> Result<(), ErrorKind> {
    if append_bytes(input, 1, &mut Vec::new())? { Err(ErrorKind::TrailingData) } else { Ok(()) }
}
