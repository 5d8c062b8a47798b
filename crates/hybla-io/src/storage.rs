//! A matrix's entries in dense or coordinate form, and the conversions between the two.

use std::mem::swap;

use ndarray::{Array2, ArrayView2, ShapeBuilder};
use num_complex::Complex64;

use crate::{Element, ErrorKind, Symmetry, memory};

/// One entry of a sparse matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Triplet<T> {
    /// Counted from 0.
    pub row: usize,
    /// Counted from 0.
    pub column: usize,
    /// Always finite.
    pub value: T,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage<T> {
    /// Every entry, whatever the symmetry, in row-major or column-major order.
    Dense(Array2<T>),
    /// Only the lower triangle, unless the matrix is general.
    Coordinate(Vec<Triplet<T>>),
}

impl<T: Element> Storage<T> {
    pub(crate) fn into_dense(
        self,
        shape: (usize, usize),
        symmetry: Symmetry,
    ) -> Result<Array2<T>, ErrorKind> {
        let triplets = match self {
            Self::Dense(matrix) => return Ok(matrix),
            Self::Coordinate(triplets) => triplets,
        };
        let mut zeros = memory::reserve(shape.0 as u64 * shape.1 as u64)?;
        zeros.resize(shape.0 * shape.1, T::zero());
        let mut matrix = array_from(zeros, shape, true);
        for Triplet { row, column, value } in triplets {
            matrix[(row, column)] += value;
            let sum = matrix[(row, column)];
            if !sum.is_finite() {
                return Err(ErrorKind::Overflow { row: row + 1, column: column + 1 });
            }
            if symmetry != Symmetry::General && row != column {
                matrix[(column, row)] = symmetry.mirror(sum);
            }
        }
        Ok(matrix)
    }

    /// For a general matrix only.
    pub(crate) fn transpose(&mut self) {
        match self {
            Self::Dense(matrix) => matrix.swap_axes(0, 1),
            Self::Coordinate(triplets) => {
                triplets.iter_mut().for_each(|entry| swap(&mut entry.row, &mut entry.column));
            }
        }
    }

    pub(crate) fn into_triplets(self, symmetry: Symmetry) -> Result<Vec<Triplet<T>>, ErrorKind> {
        let matrix = match self {
            Self::Coordinate(triplets) => return Ok(triplets),
            Self::Dense(matrix) => matrix,
        };
        let nonzeros = matrix
            .indexed_iter()
            .map(|((row, column), &value)| Triplet { row, column, value })
            .filter(|entry| entry.value != T::zero())
            .filter(|entry| symmetry == Symmetry::General || entry.row >= entry.column);
        memory::collect(nonzeros.clone().count(), nonzeros)
    }
}

impl Storage<f64> {
    pub(crate) fn into_complex(self) -> Result<Storage<Complex64>, ErrorKind> {
        match self {
            Self::Dense(matrix) => {
                let (shape, column_major) = (matrix.dim(), !matrix.is_standard_layout());
                let (reals, _) = matrix.into_raw_vec_and_offset();
                let values = memory::collect(reals.len(), reals.into_iter().map(Complex64::from))?;
                Ok(Storage::Dense(array_from(values, shape, column_major)))
            }
            Self::Coordinate(reals) => {
                let widen = |Triplet { row, column, value }| Triplet {
                    row,
                    column,
                    value: Complex64::from(value),
                };
                memory::collect(reals.len(), reals.into_iter().map(widen)).map(Storage::Coordinate)
            }
        }
    }
}

pub(crate) fn check_finite<T: Element>(matrix: ArrayView2<'_, T>) -> Result<(), ErrorKind> {
    // Unlike the search, `fold` follows the order in memory.
    if matrix.fold(true, |all, value| all & value.is_finite()) {
        return Ok(());
    }
    match matrix.indexed_iter().find(|(_, value)| !value.is_finite()) {
        Some(((row, column), _)) => Err(ErrorKind::NonFinite { row: row + 1, column: column + 1 }),
        None => Ok(()),
    }
}

/// Shapes `values` without copying them.
pub(crate) fn array_from<T>(
    values: Vec<T>,
    shape: (usize, usize),
    column_major: bool,
) -> Array2<T> {
    Array2::from_shape_vec(shape.set_f(column_major), values)
        .expect("callers supply one value per entry")
}
