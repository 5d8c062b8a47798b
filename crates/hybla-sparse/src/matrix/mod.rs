//! A square sparse matrix with checked entries.

mod pattern;
mod residual;
mod rows;
mod symmetry;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hybla_tile::{Scalar, try_zeros};

pub(crate) use self::pattern::Pattern;
pub(crate) use self::rows::Bands;
use crate::support::{CancelCheck, magnitude, memory, modulus, reserve, vector};
use crate::{Error, Result};

const LARGEST_ORDER: usize = i32::MAX as usize;

/// Which matrix a system has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A.
    Plain,
    /// Aᵀ.
    Transposed,
    /// Aᴴ.
    Adjoint,
}

/// Its entries are finite. Both triangles are stored, even if it is symmetric.
#[derive(Debug)]
pub struct Matrix<T> {
    /// Tells it from all others, so that a plan knows the values that it was made for.
    pub(crate) id: u64,
    pub(crate) pattern: Arc<Pattern>,
    pub(crate) values: Vec<T>,
    pub(crate) is_symmetric: bool,
    pub(crate) is_hermitian: bool,
    /// An exactly symmetric or Hermitian matrix, if this one differs from it by rounding.
    pub(crate) symmetric_part: Option<Arc<Self>>,
}

impl<T: Scalar> Matrix<T> {
    /// From (row, column, value) in any order. Duplicates are summed, and zeros are kept.
    pub fn new(
        order: usize,
        entries: impl Iterator<Item = (usize, usize, T)> + Clone,
    ) -> Result<Self> {
        let mut matrix = Self::exact(order, entries)?;
        matrix.symmetric_part = matrix.rounded_to_symmetry()?.map(Arc::new);
        Ok(matrix)
    }

    /// The same, with no search for a symmetric part.
    pub(crate) fn exact(
        order: usize,
        entries: impl Iterator<Item = (usize, usize, T)> + Clone,
    ) -> Result<Self> {
        if order > LARGEST_ORDER {
            return Err(Error::Invalid(format!(
                "its order is {order}, and the limit {LARGEST_ORDER}"
            )));
        }
        memory::forget();
        let mut ends = try_zeros::<u64>(order + 1).ok_or(Error::OutOfMemory([order + 1, 1]))?;
        for (row, col, _) in entries.clone() {
            if row.max(col) >= order {
                let cause =
                    format!("the index pair ({row}, {col}) is outside a matrix of order {order}");
                return Err(Error::Invalid(cause));
            }
            ends[col + 1] += 1;
        }
        (0..order).for_each(|col| ends[col + 1] += ends[col]);
        let (count, mut rows, cancel) = (ends[order] as usize, Vec::new(), CancelCheck::new());
        reserve(&mut rows, count)?;
        rows.resize(count, 0);
        let mut values = vector::<T>(count)?;
        entries.for_each(|(row, col, value)| {
            cancel.check();
            (rows[ends[col] as usize], values[ends[col] as usize]) = (row as u32, value);
            ends[col] += 1;
        });

        // Each column is sorted aside, and written back with its duplicates summed.
        let (mut starts, mut column) = (Vec::new(), Vec::new());
        reserve(&mut starts, order + 1)?;
        let (mut start, mut stored) = (0, 0);
        starts.push(0);
        for (col, &end) in ends[..order].iter().enumerate() {
            let span = std::mem::replace(&mut start, end as usize)..end as usize;
            cancel.check();
            column.clear();
            reserve(&mut column, span.len())?;
            column.extend(span.map(|entry| (rows[entry], values[entry])));
            // A stable sort allocates up to as much again.
            memory::require(size_of_val(&column[..]));
            column.sort_by_key(|entry| entry.0);
            for same in column.chunk_by(|a, b| a.0 == b.0) {
                let sum = same.iter().fold(T::zero(), |sum, entry| sum + entry.1);
                if !sum.is_finite() {
                    return Err(Error::NonFinite { operand: "A", row: same[0].0 as usize, col });
                }
                (rows[stored], values[stored]) = (same[0].0, sum);
                stored += 1;
            }
            starts.push(stored);
        }
        rows.truncate(stored);
        rows.shrink_to_fit();
        values.truncate(stored);
        values.shrink_to_fit();
        let mut matrix = Self::unsymmetric(Pattern { starts, rows }, values);
        matrix.is_symmetric = matrix.equals_transpose(false);
        matrix.is_hermitian = if T::ELEMENT.is_complex() {
            matrix.equals_transpose(true)
        } else {
            matrix.is_symmetric
        };
        Ok(matrix)
    }

    /// From at most `most_entries` finite ones, with each column's in ascending order. It counts as
    /// unsymmetric.
    pub(crate) fn of_columns<C: Iterator<Item = (usize, T)>>(
        order: usize,
        most_entries: usize,
        column: impl Fn(usize) -> C,
    ) -> Result<Self> {
        let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        reserve(&mut starts, order)?;
        reserve(&mut rows, most_entries)?;
        reserve(&mut values, most_entries)?;
        for col in 0..order {
            for (row, value) in column(col) {
                rows.push(row as u32);
                values.push(value);
            }
            starts.push(rows.len());
        }
        Ok(Self::unsymmetric(Pattern { starts, rows }, values))
    }

    fn unsymmetric(pattern: Pattern, values: Vec<T>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (id, pattern) = (MADE.fetch_add(1, Relaxed), Arc::new(pattern));
        Self { id, pattern, values, is_symmetric: false, is_hermitian: false, symmetric_part: None }
    }

    /// The number of rows, and of columns.
    pub fn order(&self) -> usize {
        self.pattern.order()
    }

    /// The number of stored entries.
    pub fn stored(&self) -> usize {
        self.values.len()
    }

    /// Calls `visit` with the row, column and value of each entry of one form.
    pub fn for_each(&self, form: Form, mut visit: impl FnMut(usize, usize, T)) {
        for col in 0..self.order() {
            for (row, value) in self.column(col) {
                match form {
                    Form::Plain => visit(row, col, value),
                    Form::Transposed => visit(col, row, value),
                    Form::Adjoint => visit(col, row, value.conj()),
                }
            }
        }
    }

    /// The row and the value of each of a column's entries.
    #[inline]
    pub(crate) fn column(&self, col: usize) -> impl Iterator<Item = (usize, T)> + Clone {
        let entries = self.pattern.column(col).iter().zip(&self.values[self.pattern.span(col)]);
        entries.map(|(&row, &value)| (row as usize, value))
    }

    /// The same with the values' sizes.
    pub(crate) fn magnitudes(&self, col: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.column(col).map(|(row, value)| (row, magnitude(value)))
    }

    /// The row, the column and the value of each entry.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, usize, T)> + Clone {
        (0..self.order())
            .flat_map(|col| self.column(col).map(move |(row, value)| (row, col, value)))
    }

    /// The largest sum of a column's moduli.
    pub fn one_norm(&self) -> f64 {
        let sum = |col| self.column(col).map(|(_, value)| modulus(value)).sum();
        (0..self.order()).map(sum).fold(0.0, f64::max)
    }

    pub(crate) fn diagonal_size(&self, index: usize) -> f64 {
        self.get(index, index).map_or(0.0, magnitude)
    }

    pub(crate) fn get(&self, row: usize, col: usize) -> Option<T> {
        self.pattern.find(row, col).map(|entry| self.values[entry])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_entry_spoils_the_symmetry_of_a_large_matrix() {
        const ORDER: usize = 100_000;
        let is_symmetric = |extra: &[(usize, usize, f64)]| {
            let chain = (1..ORDER).flat_map(|i| [(i, i - 1, 1.0), (i - 1, i, 1.0)]);
            Matrix::new(ORDER, chain.chain(extra.iter().copied())).unwrap().is_symmetric
        };
        assert!(is_symmetric(&[(9, 70_000, 2.0), (70_000, 9, 1.5), (70_000, 9, 0.5)]));
        assert!(!is_symmetric(&[(ORDER - 1, ORDER - 2, 0.5)]));
        assert!(!is_symmetric(&[(9, 70_000, 0.0)]));
    }
}
