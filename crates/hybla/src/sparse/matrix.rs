//! Sparse input.

use std::fmt;
use std::sync::Arc;

use hybla_sparse::{Matrix, Solver, Unsorted};
use hybla_tile::Order;
use ndarray::{ArrayView2, CowArray, Ix2};
use num_complex::ComplexFloat;

use super::{Outcome, enter_without_runtime};
use crate::allocate::zeros;
use crate::error::require_shapes;
use crate::{Error, Operand, Result, Scalar, Triangle};

/// A square sparse matrix of order below 2³¹. Clones share its entries.
///
/// Indices start at 0 and may come in any order. Duplicates are summed, and stored zeros keep
/// their place in the pattern. A symmetric or Hermitian matrix is recognised by its values, which
/// may differ by rounding. If you have only one triangle, [mirror](Self::hermitian_from) it.
///
/// Its constructors fail with [`Error::InvalidSparse`] or [`Error::NonFinite`], and like every
/// phase with [`Error::OutOfMemory`] or [`Error::Cancelled`].
#[derive(Clone)]
pub struct SparseMatrix<T>(pub(super) Arc<Matrix<T>>);

impl<T: Scalar> fmt::Debug for SparseMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseMatrix")
            .field("order", &self.order())
            .field("entries", &self.entries())
            .finish_non_exhaustive()
    }
}

impl<T: Scalar> SparseMatrix<T> {
    /// From the row, the column and the value of each entry.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::SparseMatrix;
    /// let a = SparseMatrix::from_triplets(2, &[0, 0, 1], &[0, 1, 1], &[2.0, 1.0, 4.0])?;
    /// assert_eq!(a.multiply(&array![1.0, 2.0])?, array![4.0, 8.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn from_triplets(
        order: usize,
        rows: &[usize],
        cols: &[usize],
        values: &[T],
    ) -> Result<Self> {
        let lengths = [rows.len(), cols.len(), values.len()];
        require(lengths == [values.len(); 3], || {
            format!("its rows, columns and values number {lengths:?}")
        })?;
        Self::new(order, (0..values.len()).map(|entry| (rows[entry], cols[entry], values[entry])))
    }

    /// From compressed columns: column `j` has the entries `starts[j]..starts[j + 1]`.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::SparseMatrix;
    /// let a = SparseMatrix::from_csc(2, &[0, 1, 3], &[0, 0, 1], &[2.0, 1.0, 4.0])?;
    /// assert_eq!(a.multiply(&array![1.0, 2.0])?, array![4.0, 8.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn from_csc(order: usize, starts: &[usize], rows: &[usize], values: &[T]) -> Result<Self> {
        Self::new(order, expand(order, starts, rows, values)?)
    }

    /// From compressed rows, in the same way.
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::SparseMatrix;
    /// let a = SparseMatrix::from_csr(2, &[0, 2, 3], &[0, 1, 1], &[2.0, 1.0, 4.0])?;
    /// assert_eq!(a.multiply(&array![1.0, 2.0])?, array![4.0, 8.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn from_csr(order: usize, starts: &[usize], cols: &[usize], values: &[T]) -> Result<Self> {
        Self::new(
            order,
            expand(order, starts, cols, values)?.map(|(col, row, value)| (row, col, value)),
        )
    }

    /// The real symmetric or Hermitian matrix of which this one holds a triangle. The other
    /// triangle is ignored.
    ///
    /// ```
    /// # use hybla::{Triangle, ndarray::array, sparse::SparseMatrix};
    /// let lower = SparseMatrix::from_triplets(2, &[0, 1, 1], &[0, 0, 1], &[2.0, 1.0, 4.0])?;
    /// let a = lower.hermitian_from(Triangle::Lower)?;
    /// assert_eq!(a.multiply(&array![1.0, 2.0])?, array![4.0, 9.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSparse`] if only the other triangle has nonzeros, or the diagonal is not real.
    pub fn hermitian_from(&self, triangle: Triangle) -> Result<Self> {
        Self::made_by(|solver| (solver.mirrored)(&self.0, triangle, true))
    }

    /// The same without conjugation, for a complex symmetric matrix.
    ///
    /// ```
    /// # use hybla::{Triangle, ndarray::array, num_complex::c64, sparse::SparseMatrix};
    /// let (one, i) = (c64(1.0, 0.0), c64(0.0, 1.0));
    /// let a = SparseMatrix::from_triplets(2, &[0], &[1], &[i])?.symmetric_from(Triangle::Upper)?;
    /// assert_eq!(a.multiply(&array![one, one])?, array![i, i]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn symmetric_from(&self, triangle: Triangle) -> Result<Self> {
        Self::made_by(|solver| (solver.mirrored)(&self.0, triangle, false))
    }

    /// The number of rows, and of columns.
    ///
    /// ```
    /// # use hybla::sparse::SparseMatrix;
    /// assert_eq!(SparseMatrix::from_triplets(3, &[0], &[1], &[1.0])?.order(), 3);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn order(&self) -> usize {
        self.0.order()
    }

    /// The number of stored entries, with duplicates counted once.
    ///
    /// ```
    /// # use hybla::sparse::SparseMatrix;
    /// let a = SparseMatrix::from_triplets(2, &[0, 0, 1], &[0, 0, 1], &[1.0, 2.0, 0.0])?;
    /// assert_eq!(a.entries(), 2);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn entries(&self) -> usize {
        self.0.stored()
    }

    /// AX, for a vector or a matrix. It fails with [`Error::ShapeMismatch`].
    ///
    /// ```
    /// # use hybla::ndarray::array;
    /// # use hybla::sparse::SparseMatrix;
    /// let a = SparseMatrix::from_triplets(2, &[0, 0, 1], &[0, 1, 1], &[2.0, 1.0, 4.0])?;
    /// assert_eq!(a.multiply(&array![[1.0, 0.0], [0.0, 1.0]])?, array![[2.0, 1.0], [0.0, 4.0]]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn multiply<X: Operand<Elem = T> + ?Sized>(&self, x: &X) -> Result<X::Owned> {
        let columns = self.columns_of("multiply", x)?;
        let mut product = zeros::<T>(columns.dim().into(), Order::ColumnMajor)?;
        for (mut product, x) in product.columns_mut().into_iter().zip(columns.columns()) {
            self.0.entries().for_each(|(row, col, value)| product[row] += value * x[col]);
        }
        Ok(x.wrap(product))
    }

    /// The columns of an operand that must have a row for each unknown.
    pub(super) fn columns_of<'x, X: Operand<Elem = T> + ?Sized>(
        &self,
        routine: &'static str,
        x: &'x X,
    ) -> Result<CowArray<'x, T, Ix2>> {
        let shapes = [("A", &[self.order(); 2][..]), ("B", &x.lengths()?)];
        let fits = x.source()?.block.rows() == self.order();
        require_shapes(fits, routine, "B must have as many rows as A", &shapes)?;
        column_major(x)
    }

    fn new(order: usize, entries: impl Iterator<Item = (usize, usize, T)> + Clone) -> Result<Self> {
        Self::made_by(|solver| (solver.matrix)(Unsorted::new(order, entries)?))
    }

    fn made_by(make: impl FnOnce(&Solver<T>) -> Outcome<Matrix<T>>) -> Result<Self> {
        enter_without_runtime(|| make(Solver::get())).map(|matrix| Self(Arc::new(matrix)))
    }
}

/// From a square matrix of the `sprs` crate, with the feature of that name.
///
/// ```
/// # use hybla::sparse::SparseMatrix;
/// let a: SparseMatrix<f64> = sprs::CsMat::<f64>::eye(3).view().try_into()?;
/// assert_eq!((a.order(), a.entries()), (3, 3));
/// # Ok::<(), hybla::Error>(())
/// ```
#[cfg(feature = "sprs")]
impl<T: Scalar, I: sprs::SpIndex, P: sprs::SpIndex> TryFrom<sprs::CsMatViewI<'_, T, I, P>>
    for SparseMatrix<T>
{
    type Error = Error;

    fn try_from(matrix: sprs::CsMatViewI<T, I, P>) -> Result<Self> {
        let (rows, cols) = matrix.shape();
        require(rows == cols, || format!("it is {rows}×{cols}, and must be square"))?;
        let mut entries = hybla_dense::allocate::with_capacity(matrix.nnz())?;
        entries.extend(matrix.iter().map(|(&value, (row, col))| (row.index(), col.index(), value)));
        Self::new(rows, entries.iter().copied())
    }
}

/// The operand itself if its columns follow each other in host memory, and else a copy.
pub(super) fn column_major<X: Operand + ?Sized>(x: &X) -> Result<CowArray<'_, X::Elem, Ix2>> {
    let source = x.source()?;
    source.resident.map_or(Ok(()), |resident| resident.fetch(source.block))?;
    let (view, is_conjugated): (ArrayView2<X::Elem>, _) =
        (source.block.view(), source.block.is_conjugated());
    if view.t().is_standard_layout() && !is_conjugated {
        return Ok(view.into());
    }
    let mut copy = zeros(source.shape(), Order::ColumnMajor)?;
    copy.zip_mut_with(&view, |copy, &entry| {
        *copy = if is_conjugated { entry.conj() } else { entry }
    });
    Ok(copy.into())
}

/// Each entry's inner index, outer index and value.
fn expand<T: Scalar>(
    order: usize,
    starts: &[usize],
    indices: &[usize],
    values: &[T],
) -> Result<impl Iterator<Item = (usize, usize, T)> + Clone> {
    let count = values.len();
    require(indices.len() == count, || {
        format!("it has {} indices for {count} values", indices.len())
    })?;
    let is_valid = starts.len().checked_sub(1) == Some(order)
        && starts[0] == 0
        && starts[order] == count
        && starts.is_sorted();
    require(is_valid, || {
        format!("it needs one start more than its order of {order}, rising from 0 to {count}")
    })?;
    Ok((0..order).flat_map(move |outer| {
        (starts[outer]..starts[outer + 1]).map(move |entry| (indices[entry], outer, values[entry]))
    }))
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidSparse { cause: cause() }) }
}
