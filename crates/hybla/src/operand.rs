//! What the routines accept, and how each kind of operand becomes a block.

use hybla_dense::MatrixRef;
use hybla_tile::Block;
use ndarray::{Array, Array2, ArrayBase, ArrayRef, Data, DataMut, Dimension};

use crate::error::require_shapes;
use crate::{Result, Scalar};

/// A matrix, or a vector as one column, that a routine can read: an ndarray array or view of any
/// layout, a [`Matrix`](crate::Matrix), a [`Pinned`](crate::Pinned) array, or a [`View`] of one.
///
/// No other type can implement it.
pub trait Operand: sealed::Sealed {
    /// The type of its entries.
    type Elem: Scalar;
    /// A new result of the same kind: an array with as many axes, or a [`Matrix`](crate::Matrix).
    type Owned: OperandMut<Elem = Self::Elem>;

    #[doc(hidden)]
    fn source(&self) -> Result<MatrixRef<'_>>;

    /// Its shape as the caller knows it, for errors: a vector has one axis.
    #[doc(hidden)]
    fn lengths(&self) -> Result<Vec<usize>> {
        Ok(self.source()?.shape().into())
    }

    #[doc(hidden)]
    fn wrap(&self, matrix: Array2<Self::Elem>) -> Self::Owned;
}

/// An [`Operand`] that a routine can write.
pub trait OperandMut: Operand {
    #[doc(hidden)]
    fn target(&mut self) -> Result<MatrixRef<'_>>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

fn require_rank(shape: &[usize]) -> Result<()> {
    require_shapes(
        matches!(shape.len(), 1 | 2),
        "an operand",
        "it must be a vector or a matrix",
        &[("it", shape)],
    )
}

impl<T: Scalar, D: Dimension> sealed::Sealed for ArrayRef<T, D> {}

impl<T: Scalar, D: Dimension> Operand for ArrayRef<T, D> {
    type Elem = T;
    type Owned = Array<T, D>;

    fn source(&self) -> Result<MatrixRef<'_>> {
        require_rank(self.shape()).map(|()| MatrixRef::from(Block::of(self)))
    }

    fn lengths(&self) -> Result<Vec<usize>> {
        Ok(self.shape().into())
    }

    fn wrap(&self, matrix: Array2<T>) -> Array<T, D> {
        let array = matrix.into_dyn();
        let array = if self.ndim() == 1 {
            ndarray::Array1::from_vec(array.into_raw_vec_and_offset().0).into_dyn()
        } else {
            array
        };
        array.into_dimensionality().expect("the rank was checked")
    }
}

impl<T: Scalar, D: Dimension> OperandMut for ArrayRef<T, D> {
    fn target(&mut self) -> Result<MatrixRef<'_>> {
        require_rank(self.shape()).map(|()| MatrixRef::from(Block::of_mut(self)))
    }
}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> sealed::Sealed for ArrayBase<S, D, T> {}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> Operand for ArrayBase<S, D, T> {
    type Elem = T;
    type Owned = Array<T, D>;

    fn source(&self) -> Result<MatrixRef<'_>> {
        ArrayRef::source(self)
    }

    fn lengths(&self) -> Result<Vec<usize>> {
        ArrayRef::lengths(self)
    }

    fn wrap(&self, matrix: Array2<T>) -> Array<T, D> {
        ArrayRef::wrap(self, matrix)
    }
}

impl<T: Scalar, S: DataMut<Elem = T>, D: Dimension> OperandMut for ArrayBase<S, D, T> {
    fn target(&mut self) -> Result<MatrixRef<'_>> {
        ArrayRef::target(self)
    }
}

impl<O: Operand + ?Sized> sealed::Sealed for &O {}

impl<O: Operand + ?Sized> Operand for &O {
    type Elem = O::Elem;
    type Owned = O::Owned;

    fn source(&self) -> Result<MatrixRef<'_>> {
        O::source(self)
    }

    fn lengths(&self) -> Result<Vec<usize>> {
        O::lengths(self)
    }

    fn wrap(&self, matrix: Array2<O::Elem>) -> O::Owned {
        O::wrap(self, matrix)
    }
}

/// An operand that is read transposed, conjugated, or both. Nothing is copied.
#[derive(Debug)]
pub struct View<'a, O: ?Sized> {
    operand: &'a O,
    transposed: bool,
    conjugated: bool,
}

/// Aᵀ. For an ndarray array, `a.t()` does the same.
///
/// ```
/// use hybla::{Matrix, ndarray::array};
///
/// let a = Matrix::from(array![[1.0], [2.0]]);
/// assert_eq!(hybla::matmul(&hybla::transpose(&a), &a)?.view()?, array![[5.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn transpose<O: Operand + ?Sized>(a: &O) -> View<'_, O> {
    View { operand: a, transposed: true, conjugated: false }
}

/// The conjugate of each entry of A.
///
/// ```
/// use hybla::{ndarray::array, num_complex::c64};
///
/// let a = array![[c64(3.0, 4.0)]];
/// assert_eq!(hybla::matmul(&hybla::conj(&a), &a)?, array![[c64(25.0, 0.0)]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn conj<O: Operand + ?Sized>(a: &O) -> View<'_, O> {
    View { operand: a, transposed: false, conjugated: true }
}

/// Aᴴ, the conjugate transpose.
///
/// ```
/// use hybla::{ndarray::array, num_complex::c64};
///
/// let a = array![[c64(1.0, 2.0)], [c64(0.0, 3.0)]];
/// assert_eq!(hybla::matmul(&hybla::adjoint(&a), &a)?, array![[c64(14.0, 0.0)]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn adjoint<O: Operand + ?Sized>(a: &O) -> View<'_, O> {
    View { operand: a, transposed: true, conjugated: true }
}

impl<O: Operand + ?Sized> sealed::Sealed for View<'_, O> {}

impl<O: Operand + ?Sized> Operand for View<'_, O> {
    type Elem = O::Elem;
    type Owned = O::Owned;

    fn source(&self) -> Result<MatrixRef<'_>> {
        let source = self.operand.source()?;
        let source = if self.transposed { source.map(Block::t) } else { source };
        Ok(if self.conjugated { source.map(Block::conj) } else { source })
    }

    fn wrap(&self, matrix: Array2<O::Elem>) -> O::Owned {
        self.operand.wrap(matrix)
    }
}
