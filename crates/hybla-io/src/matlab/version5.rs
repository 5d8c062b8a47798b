//! The variables of versions 5 to 7: each is one element, which is made of further elements.

use std::io::{self, Read};

use flate2::read::ZlibDecoder;

use super::element::{COMPRESSED, Elements, MATRIX, Tag};
use super::{HEADER_BYTES, Variables, damaged, name_from, next_bytes};
use crate::binary::Layout;
use crate::compressed_lists::by_columns;
use crate::limits::{self, MAX_MEMBERS};
use crate::values::{Values, as_count};
use crate::{ErrorKind, MatrixFile, memory};

const STRUCTURE: u8 = 2;
const SPARSE: u8 = 5;
/// Doubles, singles and the eight types of integer.
const DENSE: std::ops::RangeInclusive<u8> = 6..=15;
const COMPLEX_FLAG: u32 = 0x800;
const LOGICAL_FLAG: u32 = 0x200;
/// Structures nested more deeply are passed over, so that the recursion is bounded.
const MAX_DEPTH: usize = 16;
/// A longer list of sizes is taken for damage.
const MAX_RANK: u64 = 1024;

pub(super) fn offer_all(
    input: &mut dyn Read,
    big_endian: bool,
    variables: &mut Variables,
) -> Result<(), ErrorKind> {
    next_bytes::<HEADER_BYTES>(input)?;
    let mut file = Elements { input, big_endian };
    while let Some(tag) = file.next_tag()? {
        if tag.kind != COMPRESSED {
            offer_array(&mut file, &tag, None, variables)?;
            continue;
        }
        let mut packed = (&mut *file.input).take(tag.bytes.into());
        let mut unpacked = Elements { input: &mut ZlibDecoder::new(&mut packed), big_endian };
        let inner = unpacked.tag()?;
        let mut contents = (&mut *unpacked.input).take(inner.bytes.into());
        let array = &mut Elements { input: &mut contents, big_endian };
        // A variable that nobody wanted need not be inflated.
        if offer_contents(array, &inner, None, variables)? {
            // The checksum is verified at the stream's end.
            io::copy(&mut variables.expansion.limit(unpacked.input), &mut io::sink())?;
        }
        variables.skip_rest(&mut packed)?;
    }
    Ok(())
}

/// The place of an array within structures.
#[derive(Clone, Copy)]
struct Field<'a> {
    name: &'a str,
    depth: usize,
}

/// Offers the array that `tag` starts, and moves past it.
fn offer_array(
    outer: &mut Elements,
    tag: &Tag,
    field: Option<Field>,
    variables: &mut Variables,
) -> Result<(), ErrorKind> {
    let mut contents = (&mut *outer.input).take(tag.bytes.into());
    let array = &mut Elements { input: &mut contents, big_endian: outer.big_endian };
    offer_contents(array, tag, field, variables)?;
    variables.skip_rest(&mut contents)?;
    Ok(outer.skip_padding(tag)?)
}

/// Whether any of the array's data was read.
fn offer_contents(
    array: &mut Elements,
    tag: &Tag,
    field: Option<Field>,
    variables: &mut Variables,
) -> Result<bool, ErrorKind> {
    if tag.kind != MATRIX {
        return Err(damaged("a variable is not an array"));
    }
    // That is a field which was never set.
    if tag.bytes == 0 {
        return Ok(false);
    }
    let flags = array.numbers(|_| Layout::list(2))?[0] as u32;
    let class = flags as u8;
    if class != STRUCTURE && class != SPARSE && !DENSE.contains(&class) {
        return Ok(false);
    }
    let extents = array.numbers(|rank| Layout::list(rank.min(MAX_RANK)))?;
    let own_name = name_from(&array.bytes(limits::check_name_bytes)?);
    let Field { name, depth } = field.unwrap_or(Field { name: &own_name, depth: 0 });

    let mut was_read = false;
    if class == STRUCTURE {
        was_read = extents == [1.0, 1.0] && depth < MAX_DEPTH;
        if was_read {
            offer_fields(array, Field { name, depth }, variables)?;
        }
    } else if !name.is_empty() {
        // MATLAB keeps its own notes on objects in an array without a name.
        variables.offer(name, || {
            was_read = true;
            read_matrix(array, flags, &extents)
        })?;
    }
    Ok(was_read)
}

fn offer_fields(
    structure: &mut Elements,
    parent: Field,
    variables: &mut Variables,
) -> Result<(), ErrorKind> {
    let width = structure.numbers(|_| Layout::list(1))?[0] as u64;
    let width = limits::check_name_bytes(width)?.max(1);
    let names = structure.bytes(|length| {
        variables.fields += length.div_ceil(width as u64);
        limits::check("the number of fields in structures", variables.fields, MAX_MEMBERS)?;
        Ok(length as usize)
    })?;
    for name in names.chunks(width) {
        let name = format!("{}.{}", parent.name, name_from(name));
        let (tag, field) = (structure.tag()?, Field { name: &name, depth: parent.depth + 1 });
        offer_array(structure, &tag, Some(field), variables)?;
    }
    Ok(())
}

fn read_matrix(array: &mut Elements, flags: u32, extents: &[f64]) -> Result<MatrixFile, ErrorKind> {
    let &[rows, columns] = extents else { return Err(ErrorKind::Rank(extents.len())) };
    let (rows, columns) =
        as_count(rows).zip(as_count(columns)).ok_or_else(|| damaged("a size is negative"))?;
    let shape = limits::check_shape(rows, columns)?;
    let is_complex = flags & COMPLEX_FLAG != 0;

    if flags as u8 != SPARSE {
        let layout = Layout::matrix(rows, columns, true)?;
        let entries = read_values(array, |_| Ok(layout), is_complex)?.into_dense(shape, true)?;
        return Ok(MatrixFile::general(shape, entries));
    }
    let (indices, pointers) = (array.numbers(Layout::list)?, array.numbers(Layout::list)?);
    let values = if flags & LOGICAL_FLAG == 0 {
        read_values(array, Layout::list, is_complex)?
    } else {
        // Every entry is true, and MATLAB gives this element the wrong type.
        Values::Real(memory::collect(indices.len(), indices.iter().map(|_| 1.0))?)
    };
    let places = by_columns(&pointers, &indices, shape.1, values.len())?;
    Ok(MatrixFile::general(shape, values.to_coordinate(shape, places)?))
}

fn read_values(
    array: &mut Elements,
    layout: impl Fn(u64) -> Result<Layout, ErrorKind>,
    is_complex: bool,
) -> Result<Values, ErrorKind> {
    let real = array.numbers(&layout)?;
    let imaginary = is_complex.then(|| array.numbers(|_| layout(real.len() as u64))).transpose()?;
    Values::from_parts(real, imaginary)
}
