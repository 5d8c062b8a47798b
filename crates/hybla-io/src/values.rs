//! A file's numbers in the order that they came, before they are checked and placed in a matrix.

use num_complex::Complex64;

use crate::matrix_file::Entries;
use crate::storage::{Storage, array_from, check_finite};
use crate::{Element, ErrorKind, Triplet, memory};

pub(crate) enum Values {
    Real(Vec<f64>),
    Complex(Vec<Complex64>),
}

/// Where one value of a sparse matrix belongs. The indices count from 0, and are not checked yet.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// The value's position in its list.
    pub(crate) offset: usize,
    pub(crate) row: f64,
    pub(crate) column: f64,
}

impl Values {
    /// Imaginary parts that are missing at the end are zero.
    pub(crate) fn from_parts(
        real: Vec<f64>,
        imaginary: Option<Vec<f64>>,
    ) -> Result<Self, ErrorKind> {
        let Some(imaginary) = imaginary else { return Ok(Self::Real(real)) };
        let imaginary = imaginary.into_iter().chain(std::iter::repeat(0.0));
        let values = real.iter().zip(imaginary).map(|(&re, im)| Complex64::new(re, im));
        memory::collect(real.len(), values).map(Self::Complex)
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Real(values) => values.len(),
            Self::Complex(values) => values.len(),
        }
    }

    pub(crate) fn is_zero_at(&self, offset: usize) -> bool {
        match self {
            Self::Real(values) => values[offset] == 0.0,
            Self::Complex(values) => values[offset] == Complex64::ZERO,
        }
    }

    /// There must be one value for each entry.
    pub(crate) fn into_dense(
        self,
        shape: (usize, usize),
        column_major: bool,
    ) -> Result<Entries, ErrorKind> {
        match self {
            Self::Real(values) => dense(values, shape, column_major).map(Entries::Real),
            Self::Complex(values) => dense(values, shape, column_major).map(Entries::Complex),
        }
    }

    /// Each offset must be below [`len`](Self::len).
    pub(crate) fn to_coordinate(
        &self,
        shape: (usize, usize),
        places: impl Iterator<Item = Place> + Clone,
    ) -> Result<Entries, ErrorKind> {
        match self {
            Self::Real(values) => coordinate(values, shape, places).map(Entries::Real),
            Self::Complex(values) => coordinate(values, shape, places).map(Entries::Complex),
        }
    }
}

fn dense<T: Element>(
    values: Vec<T>,
    shape: (usize, usize),
    column_major: bool,
) -> Result<Storage<T>, ErrorKind> {
    let matrix = array_from(values, shape, column_major);
    check_finite(matrix.view())?;
    Ok(Storage::Dense(matrix))
}

fn coordinate<T: Element>(
    values: &[T],
    (rows, columns): (usize, usize),
    places: impl Iterator<Item = Place> + Clone,
) -> Result<Storage<T>, ErrorKind> {
    let index = |axis, index: f64, extent| match as_count(index) {
        Some(index) if index < extent as u64 => Ok(index as usize),
        Some(index) => {
            let index = (u128::from(index) + 1).to_string();
            Err(ErrorKind::IndexOutOfRange { axis, index, rows, columns })
        }
        None => Err(ErrorKind::SparseLists("an index is negative or not whole")),
    };
    let mut triplets = memory::reserve(places.clone().count() as u64)?;
    for place in places {
        let (row, column) =
            (index("row", place.row, rows)?, index("column", place.column, columns)?);
        let value = values[place.offset];
        if !value.is_finite() {
            return Err(ErrorKind::NonFinite { row: row + 1, column: column + 1 });
        }
        triplets.push(Triplet { row, column, value });
    }
    Ok(Storage::Coordinate(triplets))
}

/// A size or an index that was read as a double. One too large for `u64` saturates.
pub(crate) fn as_count(number: f64) -> Option<u64> {
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}
