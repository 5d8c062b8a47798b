//! The variables of version 4: five integers, a name, and the values column after column.

use std::io::Read;

use super::{Variables, cut_short, damaged, name_from, next_bytes, word};
use crate::binary::{self, Dtype, Layout};
use crate::values::{Place, Values, as_count};
use crate::{ErrorKind, MatrixFile, limits, memory};

const HEADER_BYTES: usize = 20;
const MAX_NAME_BYTES: u32 = 256;

#[derive(PartialEq)]
enum Class {
    Dense,
    Text,
    Sparse,
}

struct Header {
    class: Class,
    dtype: Dtype,
    rows: u32,
    columns: u32,
    is_complex: bool,
    name_bytes: usize,
}

/// The format has no magic number, but few bytes pass for its header.
pub(super) fn starts_variable(start: &[u8]) -> bool {
    start.first_chunk().and_then(Header::parse).is_some()
}

pub(super) fn offer_all(input: &mut dyn Read, variables: &mut Variables) -> Result<(), ErrorKind> {
    while let Some(bytes) = next_bytes(input)? {
        let header = Header::parse(&bytes).ok_or_else(|| damaged("a header is malformed"))?;
        let mut name = Vec::new();
        if !binary::append_bytes(input, header.name_bytes, &mut name)? {
            return Err(cut_short());
        }
        let layout = Layout::matrix(header.rows.into(), header.columns.into(), true)?;
        let parts = 1 + usize::from(header.is_complex);
        let bytes =
            limits::check_member_bytes((layout.entries() * parts * header.dtype.bytes()) as u64)?;
        let mut data = input.take(bytes as u64);
        if header.class != Class::Text {
            variables.offer(&name_from(&name), || header.read(&mut data, layout))?;
        }
        variables.skip_rest(&mut data)?;
    }
    Ok(())
}

impl Header {
    fn parse(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        // The first integer's decimal digits are the byte order, 0, the type and the class.
        let big_endian = word(*bytes.first_chunk()?, true) / 100 == 10;
        let [digits, rows, columns, imaginary, name_bytes] =
            std::array::from_fn(|index| word(bytes.as_chunks().0[index], big_endian));
        let digits = if big_endian { digits - 1000 } else { digits } as usize;
        let code = ["f8", "f4", "i4", "i2", "u2", "u1"].get(digits / 10)?;
        let class = [Class::Dense, Class::Text, Class::Sparse].into_iter().nth(digits % 10)?;
        (imaginary <= 1 && (1..=MAX_NAME_BYTES).contains(&name_bytes)).then_some(Self {
            class,
            dtype: Dtype::new(code, big_endian)?,
            rows,
            columns,
            is_complex: imaginary == 1,
            name_bytes: name_bytes as usize,
        })
    }

    fn read(&self, data: &mut dyn Read, layout: Layout) -> Result<MatrixFile, ErrorKind> {
        let mut part = || binary::read_as(data, self.dtype, layout, None);
        let real = part()?;
        if self.class == Class::Sparse {
            return sparse(&real, layout.shape);
        }
        let values = Values::from_parts(real, self.is_complex.then(part).transpose()?)?;
        Ok(MatrixFile::general(layout.shape, values.into_dense(layout.shape, true)?))
    }
}

/// The table's columns are rows and columns counted from 1, values, and perhaps imaginary parts.
/// Its last row gives the shape.
fn sparse(table: &[f64], shape: (usize, usize)) -> Result<MatrixFile, ErrorKind> {
    let (height @ 1.., width @ (3 | 4)) = shape else {
        return Err(ErrorKind::SparseLists("it is not a table of three or four columns"));
    };
    let (count, lists) = (height - 1, Vec::from_iter(table.chunks(height)));
    let (rows, columns) = (as_count(lists[0][count]).zip(as_count(lists[1][count])))
        .ok_or(ErrorKind::SparseLists("its shape is not a count"))?;
    let shape = limits::check_shape(rows, columns)?;

    let part = |list: usize| memory::collect(height, lists[list].iter().copied());
    let values = Values::from_parts(part(2)?, (width == 4).then(|| part(3)).transpose()?)?;
    let place =
        |offset| Place { offset, row: lists[0][offset] - 1.0, column: lists[1][offset] - 1.0 };
    Ok(MatrixFile::general(shape, values.to_coordinate(shape, (0..count).map(place))?))
}
