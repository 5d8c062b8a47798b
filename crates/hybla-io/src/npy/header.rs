//! The `.npy` header: element type, order and shape.

use std::io::Read;

use ndarray_npy::npy::header::{Header as ParsedHeader, ParseHeaderError, ReadHeaderError};

use super::dtype::Dtype;
use super::{MAGIC, append_bytes};
use crate::error::excerpt;
use crate::{ErrorKind, limits};

pub(super) struct Header {
    pub(super) dtype: Dtype,
    pub(super) shape: (usize, usize),
    pub(super) entries: usize,
    pub(super) is_vector: bool,
    pub(super) column_major: bool,
    /// Where in the file the data starts.
    pub(super) bytes: u64,
}

impl Header {
    pub(super) fn read(input: &mut dyn Read) -> Result<Self, ErrorKind> {
        let bytes = read_bounded(input)?;
        let parsed = ParsedHeader::from_reader(&mut bytes.as_slice()).map_err(describe)?;
        let descriptor = &parsed.type_descriptor;
        let dtype = descriptor
            .as_string()
            .and_then(|name| Dtype::parse(name))
            .ok_or_else(|| ErrorKind::NpyElementType(excerpt(&descriptor.to_string())))?;
        let shape = match parsed.shape[..] {
            [rows] => limits::check_shape(rows as u64, 1)?,
            [rows, columns] => limits::check_shape(rows as u64, columns as u64)?,
            _ => return Err(ErrorKind::Rank(parsed.shape.len())),
        };
        Ok(Self {
            dtype,
            shape,
            entries: limits::check_dense_entries(shape)?,
            is_vector: parsed.shape.len() == 1,
            column_major: parsed.layout.is_fortran(),
            bytes: bytes.len() as u64,
        })
    }

    /// The row and column of the entry that has `offset` entries before it in the file.
    pub(super) fn one_based_position(&self, offset: usize) -> (usize, usize) {
        let (rows, columns) = self.shape;
        if self.column_major {
            (offset % rows + 1, offset / rows + 1)
        } else {
            (offset / columns + 1, offset % columns + 1)
        }
    }
}

/// The header's bytes, vetted for the parser, which trusts the stated length and recurses into
/// brackets without a bound.
fn read_bounded(input: &mut dyn Read) -> Result<Vec<u8>, ErrorKind> {
    let mut bytes = Vec::new();
    let major_version = append_part(input, MAGIC.len() + 2, &mut bytes)?[MAGIC.len()];
    let length_bytes = match major_version {
        1 => 2,
        2 | 3 => 4,
        _ => {
            return Err(ErrorKind::NpyHeader(format!("unknown format version {major_version}")));
        }
    };
    let mut length = [0; 8];
    length[..length_bytes].copy_from_slice(append_part(input, length_bytes, &mut bytes)?);
    let length = limits::check(
        "the .npy header's length in bytes",
        u64::from_le_bytes(length),
        limits::MAX_NPY_HEADER_BYTES,
    )?;

    // The dictionary, the shape, and the unit of a date type.
    const MAX_BRACKETS: usize = 3;
    let dictionary = append_part(input, length, &mut bytes)?;
    if dictionary.iter().filter(|byte| b"{([".contains(byte)).count() > MAX_BRACKETS {
        return Err(ErrorKind::NpyElementType("with named or nested fields".to_owned()));
    }
    Ok(bytes)
}

fn append_part<'a>(
    input: &mut dyn Read,
    count: usize,
    bytes: &'a mut Vec<u8>,
) -> Result<&'a [u8], ErrorKind> {
    if !append_bytes(input, count, bytes)? {
        return Err(ErrorKind::NpyHeader("the file ends inside it".to_owned()));
    }
    Ok(&bytes[bytes.len() - count..])
}

fn describe(error: ReadHeaderError) -> ErrorKind {
    match error {
        ReadHeaderError::Io(cause) => cause.into(),
        // The parser's own message is a drawing several lines tall.
        ReadHeaderError::Parse(
            ParseHeaderError::DictParse(_) | ParseHeaderError::MetaNotDict(_),
        ) => ErrorKind::NpyHeader("it is not a Python dictionary".to_owned()),
        ReadHeaderError::Parse(cause) => ErrorKind::NpyHeader(excerpt(&cause.to_string())),
    }
}
