//! The `.npy` header: element type, order and shape.

use std::io::Read;

use ndarray_npy::npy::header::{Header as ParsedHeader, ParseHeaderError, ReadHeaderError};

use super::MAGIC;
use crate::binary::{Dtype, Layout, append_bytes};
use crate::error::excerpt;
use crate::{ErrorKind, limits};

pub(crate) struct Header {
    parsed: ParsedHeader,
    /// Where in the file the data starts.
    pub(super) bytes: u64,
}

impl Header {
    pub(crate) fn read(input: &mut dyn Read) -> Result<Self, ErrorKind> {
        let bytes = read_bounded(input)?;
        let parsed = ParsedHeader::from_reader(&mut bytes.as_slice()).map_err(describe)?;
        Ok(Self { parsed, bytes: bytes.len() as u64 })
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.parsed.shape
    }

    pub(crate) fn is_column_major(&self) -> bool {
        self.parsed.layout.is_fortran()
    }

    pub(crate) fn dtype(&self) -> Result<Dtype, ErrorKind> {
        let descriptor = &self.parsed.type_descriptor;
        let dtype = descriptor.as_string().and_then(|name| match name.split_at_checked(1)? {
            ("<", code) => Dtype::new(code, false),
            (">", code) => Dtype::new(code, true),
            ("=" | "|", code) => Dtype::new(code, cfg!(target_endian = "big")),
            _ => None,
        });
        dtype.ok_or_else(|| ErrorKind::NpyElementType(excerpt(&descriptor.to_string())))
    }

    /// Fails unless the array is a vector or a matrix.
    pub(super) fn layout(&self) -> Result<Layout, ErrorKind> {
        let (rows, columns) = match *self.shape() {
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            _ => return Err(ErrorKind::Rank(self.shape().len())),
        };
        Layout::matrix(rows as u64, columns as u64, self.is_column_major())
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
    let start = bytes.len() - length;
    blank_long_suffixes(&mut bytes[start..]);
    Ok(bytes)
}

/// Python 2 wrote a shape as `(3L, 4L)`.
fn blank_long_suffixes(dictionary: &mut [u8]) {
    for end in 1..dictionary.len() {
        if dictionary[end] == b'L' && dictionary[end - 1].is_ascii_digit() {
            dictionary[end] = b' ';
        }
    }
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
