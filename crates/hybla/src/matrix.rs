//! A matrix that stays on the device between calls.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use hybla_dense::MatrixRef;
use hybla_runtime::Resident;
use hybla_tile::{Order, OwnedBlock};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2};

use crate::allocate::zeros;
use crate::compact::compacted;
use crate::error::require_shapes;
use crate::operand::sealed;
use crate::{Operand, OperandMut, Result, Runtime, Scalar};

/// A matrix that Hybla owns, and so can keep on a device between calls.
///
/// Every routine takes it in place of an array. Only the first call uploads it, results stay where
/// they were computed, and entries come home when they are read. If the device needs the room, or
/// its runtime is dropped, the whole matrix comes home by itself. With no GPU it is a plain array.
///
/// ```
/// use hybla::{Matrix, ndarray::array};
///
/// let a = Matrix::from(array![[1.0, 1.0], [1.0, 0.0]]);
/// let square = hybla::matmul(&a, &a)?;
/// let fourth = hybla::matmul(&square, &square)?;
/// assert_eq!(fourth.read(0..1, 0..2)?, array![[5.0, 3.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Arithmetic
///
/// References take `+`, `-`, and `*` with a scalar. Each gives a `Result` with a new matrix, which is
/// computed on the device if an operand is there. Like the free functions they use the global runtime;
/// another one has [`linear_combination`](Runtime::linear_combination).
///
/// ```
/// use hybla::{Matrix, ndarray::array};
///
/// let a = Matrix::from(array![[1.0f64, 2.0], [3.0, 4.0]]);
/// let b = (&(&a * 3.0)? - &hybla::transpose(&a))?;
/// assert_eq!(b.view()?, array![[2.0, 3.0], [7.0, 8.0]]);
/// assert_eq!((-&b)?.trace()?, -10.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Clones
///
/// `clone` copies nothing, and so cannot fail. Clones share their entries until one is written, and
/// that call first makes a copy, as [`try_clone`](Self::try_clone) does. If memory is refused, it
/// fails and changes nothing. The clone of a lost matrix is lost too.
///
/// # Errors
///
/// Reading or using it gives [`Error::DataLost`](crate::Error::DataLost) if the device that had its only copy has failed,
/// or if a call that was writing it did not complete. The child of a `fork` gets the same error
/// unless all entries were on the host, as they are after [`view`](Self::view).
#[derive(Clone)]
pub struct Matrix<T> {
    resident: Arc<Resident>,
    element: PhantomData<T>,
}

impl<T: Scalar> Matrix<T> {
    /// A matrix of zeros, with rows contiguous as in ndarray.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        Ok(zeros([rows, cols], Order::RowMajor)?.into())
    }

    /// Its rows and columns.
    pub fn dim(&self) -> (usize, usize) {
        (self.resident.block().rows(), self.resident.block().cols())
    }

    /// All its entries, after fetching those that are only on a device.
    pub fn view(&self) -> Result<ArrayView2<'_, T>> {
        self.read(0..self.dim().0, 0..self.dim().1)
    }

    /// A rectangle of it. Only the 128×128 squares that this touches are fetched.
    ///
    /// Any thread may call it, also while other calls are reading the matrix.
    pub fn read(&self, rows: Range<usize>, cols: Range<usize>) -> Result<ArrayView2<'_, T>> {
        let (m, n) = self.dim();
        let is_inside =
            rows.start <= rows.end && rows.end <= m && cols.start <= cols.end && cols.end <= n;
        let corners: [(_, &[usize]); 3] = [
            ("the matrix", &[m, n]),
            ("the start", &[rows.start, cols.start]),
            ("the end", &[rows.end, cols.end]),
        ];
        require_shapes(
            is_inside,
            "read",
            "the ranges must run forwards, inside the matrix",
            &corners,
        )?;

        let part = self.resident.block().part(rows, cols);
        self.resident.fetch(part)?;
        Ok(part.view())
    }

    /// All its entries, for changing them. The device's copy is given up.
    pub fn view_mut(&mut self) -> Result<ArrayViewMut2<'_, T>> {
        Ok(self.unshared()?.recall()?.view_mut())
    }

    /// Brings it home and returns its array, which is a copy only if a clone shares it.
    pub fn into_array(mut self) -> Result<Array2<T>> {
        self.unshared()?;
        let resident = Arc::into_inner(self.resident).expect("no clone shares it");
        Ok(resident.into_storage()?.into_array())
    }

    /// A copy that shares nothing. The global runtime makes it, on the device if the matrix is there.
    pub fn try_clone(&self) -> Result<Self> {
        Runtime::global()?.copy(self)
    }

    /// Its entries (i, i). Only these are fetched.
    pub fn diagonal(&self) -> Result<Array1<T>> {
        Runtime::global()?.diagonal(self)
    }

    /// The sum of its [`diagonal`](Self::diagonal), formed in double precision.
    pub fn trace(&self) -> Result<T> {
        Runtime::global()?.trace(self)
    }

    /// How many bytes of its entries a device has now.
    pub fn bytes_on_device(&self) -> usize {
        self.resident.bytes_on_device()
    }

    fn unshared(&mut self) -> Result<&mut Resident> {
        if Arc::get_mut(&mut self.resident).is_none() {
            *self = self.try_clone()?;
        }
        Ok(Arc::get_mut(&mut self.resident).expect("a new copy has no clone"))
    }
}

impl<T: Scalar> From<Array2<T>> for Matrix<T> {
    /// Takes a row-major or column-major array as it is, and rearranges any other in its own memory.
    fn from(array: Array2<T>) -> Self {
        let resident = Arc::new(Resident::new(OwnedBlock::new(compacted(array))));
        Self { resident, element: PhantomData }
    }
}

impl<T: Scalar> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Matrix").field("dim", &self.dim()).finish_non_exhaustive()
    }
}

impl<T: Scalar> sealed::Sealed for Matrix<T> {}

impl<T: Scalar> Operand for Matrix<T> {
    type Elem = T;
    type Owned = Self;

    fn source(&self) -> Result<MatrixRef<'_>> {
        Ok(MatrixRef { block: self.resident.block(), resident: Some(&self.resident) })
    }

    fn wrap(&self, matrix: Array2<T>) -> Self {
        matrix.into()
    }
}

impl<T: Scalar> OperandMut for Matrix<T> {
    fn target(&mut self) -> Result<MatrixRef<'_>> {
        let (block, resident) = self.unshared()?.block_mut();
        Ok(MatrixRef { block, resident: Some(resident) })
    }
}
