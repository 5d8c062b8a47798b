//! The five formats that `scipy.sparse.save_npz` writes.

use super::arrays::Arrays;
use crate::ErrorKind::SparseLists;
use crate::compressed_lists::{by_columns, by_rows};
use crate::matrix_file::Entries;
use crate::npy::Header;
use crate::storage::Storage;
use crate::values::{Place, Values, as_count};
use crate::{ErrorKind, MatrixFile, limits};

const MISMATCH: ErrorKind = SparseLists("the sizes of its arrays do not fit together");

pub(super) fn is_in(arrays: &Arrays) -> bool {
    ["format", "shape", "data"].iter().all(|name| arrays.has(name))
}

pub(super) fn read(arrays: &mut Arrays) -> Result<MatrixFile, ErrorKind> {
    let extents = reals(arrays, "shape")?.1;
    let extent = |number| as_count(number).ok_or(SparseLists("its shape is not a count"));
    // SciPy stores a vector as one row.
    let shape = match extents[..] {
        [length] => limits::check_shape(1, extent(length)?)?,
        [rows, columns] => limits::check_shape(extent(rows)?, extent(columns)?)?,
        _ => return Err(ErrorKind::Rank(extents.len())),
    };
    let format = arrays.word("format")?;
    let (header, values) = arrays.array("data")?;
    let data = Data { shape, header, values };
    let mut entries = match &format[..] {
        b"coo" if arrays.has("coords") => data.stacked_coordinates(arrays)?,
        b"coo" => data.coordinates(arrays)?,
        b"dia" => data.diagonals(&reals(arrays, "offsets")?.1)?,
        b"csr" | b"csc" | b"bsr" => {
            let (pointers, indices) = (reals(arrays, "indptr")?.1, reals(arrays, "indices")?.1);
            let (values, stored) = (&data.values, data.values.len());
            match &format[..] {
                b"csr" => {
                    values.to_coordinate(shape, by_rows(&pointers, &indices, shape.0, stored)?)
                }
                b"csc" => {
                    values.to_coordinate(shape, by_columns(&pointers, &indices, shape.1, stored)?)
                }
                _ => data.blocks(&pointers, &indices),
            }?
        }
        _ => return Err(SparseLists("its format is not csr, csc, coo, bsr or dia")),
    };
    if let Entries::Real(Storage::Coordinate(triplets)) = &mut entries
        && data.header.dtype()?.is_bool()
    {
        // Duplicates would be summed, but for SciPy the sum of booleans is their "or".
        triplets.sort_unstable_by_key(|entry| (entry.column, entry.row, entry.value == 0.0));
        triplets.dedup_by_key(|entry| (entry.column, entry.row));
    }
    let file = MatrixFile::general(shape, entries);
    Ok(if extents.len() == 1 { file.row_as_vector() } else { file })
}

fn reals(arrays: &mut Arrays, name: &str) -> Result<(Header, Vec<f64>), ErrorKind> {
    match arrays.array(name)? {
        (header, Values::Real(list)) => Ok((header, list)),
        _ => Err(SparseLists("an index is complex")),
    }
}

/// The position in the file of the element at `index`.
fn offset_in<const RANK: usize>(array: &Header, index: [usize; RANK]) -> usize {
    let axes = index.into_iter().zip(array.shape());
    let step = |offset, (index, extent)| offset * extent + index;
    if array.is_column_major() { axes.rev().fold(0, step) } else { axes.fold(0, step) }
}

/// The `data` array, and the shape of the matrix that it belongs to.
struct Data {
    shape: (usize, usize),
    header: Header,
    values: Values,
}

impl Data {
    fn coordinates(&self, arrays: &mut Arrays) -> Result<Entries, ErrorKind> {
        let (rows, columns) = (reals(arrays, "row")?.1, reals(arrays, "col")?.1);
        if [rows.len(), columns.len()] != [self.values.len(); 2] {
            return Err(MISMATCH);
        }
        let place = |offset| Place { offset, row: rows[offset], column: columns[offset] };
        self.values.to_coordinate(self.shape, (0..rows.len()).map(place))
    }

    /// `coords` has a row of indices for each dimension.
    fn stacked_coordinates(&self, arrays: &mut Arrays) -> Result<Entries, ErrorKind> {
        let (header, indices) = reals(arrays, "coords")?;
        let (rank, count) = match *header.shape() {
            [rank @ (1 | 2), count] if count == self.values.len() => (rank, count),
            _ => return Err(MISMATCH),
        };
        let place = |offset| {
            let index = |axis| indices[offset_in(&header, [axis, offset])];
            Place { offset, row: if rank == 2 { index(0) } else { 0.0 }, column: index(rank - 1) }
        };
        self.values.to_coordinate(self.shape, (0..count).map(place))
    }

    /// `data[k, j]` is the entry of column j on the diagonal `offsets[k]`.
    fn diagonals(&self, offsets: &[f64]) -> Result<Entries, ErrorKind> {
        let (rows, columns) = self.shape;
        let length = match *self.header.shape() {
            [count, length] if count == offsets.len() => length.min(columns),
            _ => return Err(MISMATCH),
        };
        let places = offsets.iter().enumerate().flat_map(|(diagonal, above)| {
            (0..length).map(move |column| Place {
                offset: offset_in(&self.header, [diagonal, column]),
                row: column as f64 - above,
                column: column as f64,
            })
        });
        // Diagonals are padded to one length, and SciPy does not count their zeros as entries.
        let entries = places.filter(|place| {
            (0.0..rows as f64).contains(&place.row) && !self.values.is_zero_at(place.offset)
        });
        self.values.to_coordinate(self.shape, entries)
    }

    /// Compressed rows whose entries are dense blocks.
    fn blocks(&self, pointers: &[f64], indices: &[f64]) -> Result<Entries, ErrorKind> {
        let (rows, columns) = self.shape;
        let divides = |block, extent: usize| extent.checked_rem(block) == Some(0);
        let (stored, height, width) = match *self.header.shape() {
            [stored, height, width] if divides(height, rows) && divides(width, columns) => {
                (stored, height, width)
            }
            _ => return Err(MISMATCH),
        };
        let places = by_rows(pointers, indices, rows / height, stored)?.flat_map(|block| {
            (0..height * width).map(move |within| {
                let (row, column) = (within / width, within % width);
                Place {
                    offset: offset_in(&self.header, [block.offset, row, column]),
                    row: block.row * height as f64 + row as f64,
                    column: block.column * width as f64 + column as f64,
                }
            })
        });
        self.values.to_coordinate(self.shape, places)
    }
}
