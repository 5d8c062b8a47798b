//! Arrays that a GPU copies by itself, with no staging by the CPU.

#![allow(unsafe_code, reason = "only this module knows how long pinned memory lives")]

use std::fmt;
use std::ops::{Deref, DerefMut};

use hybla_dense::MatrixRef;
use hybla_runtime::Pin;
use hybla_tile::{Block, Order};
use ndarray::{
    Array, Array2, ArrayBase, ArrayRef, Data, DataMut, Dimension, Ix2, OwnedRepr, RawData,
    ShapeBuilder, s,
};

use crate::allocate::zeros;
use crate::operand::sealed;
use crate::{Error, Operand, OperandMut, Result, Runtime, Scalar};

/// Memory is pinned by whole pages, so an allocation keeps its pages to itself.
const PAGE_BYTES: usize = 4096;

/// An array or view whose memory is page-locked until this is dropped.
///
/// It dereferences to the array, and every routine takes it as an operand. With no GPU, or if the
/// system refuses, it is the same array unpinned, and [`is_pinned`](Self::is_pinned) says so.
/// So it is after a `fork`, in the parent as well as the child.
pub struct Pinned<S: RawData, D> {
    /// Dropped before the memory.
    pin: Option<Pin>,
    array: ArrayBase<S, D>,
}

/// A pinned allocation, from [`pinned_zeros`]. Any view of it goes by direct copy.
pub type PinnedArray<T> = Pinned<OwnedRepr<T>, Ix2>;

/// Allocates a pinned matrix of zeros. The shape is ndarray's: `(m, n)`, or `(m, n).f()`.
///
/// ```
/// let mut a = hybla::pinned_zeros::<f64>((2, 3))?;
/// a.fill(1.0);
/// assert_eq!(hybla::matmul(&a, &a.t())?[[0, 1]], 3.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::OutOfMemory`], or a failure of the runtime.
pub fn pinned_zeros<T: Scalar>(shape: impl ShapeBuilder<Dim = Ix2>) -> Result<PinnedArray<T>> {
    Runtime::global()?.pinned_zeros(shape)
}

/// Pins the memory under an array or view, such as `a.view_mut()` or a view of a file mapping.
///
/// Pass the returned guard itself to the routines: views taken from it are staged as usual.
/// Pinning takes about as long as one transfer, so it pays when the memory is used many times.
///
/// ```
/// use hybla::ndarray::Array2;
///
/// let (a, mut c) = (Array2::<f64>::eye(3), Array2::zeros((3, 3)));
/// let (pinned_a, mut pinned_c) = (hybla::pin(a.view())?, hybla::pin(c.view_mut())?);
/// hybla::gemm(2.0, &pinned_a, &pinned_a, 0.0, &mut pinned_c)?;
/// drop(pinned_c);
/// assert_eq!(c[[1, 1]], 2.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::ShapeMismatch`] unless it has one or two axes, or a failure of the runtime.
pub fn pin<T: Scalar, S: Data<Elem = T>, D: Dimension>(
    array: ArrayBase<S, D>,
) -> Result<Pinned<S, D>> {
    Runtime::global()?.pin(array)
}

impl Runtime {
    /// [`pinned_zeros`] on this runtime.
    pub fn pinned_zeros<T: Scalar>(
        &self,
        shape: impl ShapeBuilder<Dim = Ix2>,
    ) -> Result<PinnedArray<T>> {
        let shape = shape.into_shape_with_order();
        let ((rows, cols), page) = (shape.raw_dim().into_pattern(), PAGE_BYTES / size_of::<T>());
        let refused = || Error::OutOfMemory { shape: vec![rows, cols] };
        let len = rows.checked_mul(cols).ok_or_else(refused)?;
        let padded = zeros::<T>([len.saturating_add(2 * page), 1], Order::ColumnMajor)
            .map_err(|_| refused())?;
        let start = (padded.as_ptr() as usize).wrapping_neg() % PAGE_BYTES / size_of::<T>();

        // ndarray tells a shape's order only through an array, and one of `()` takes no memory.
        let is_row_major = Array2::from_shape_vec(shape, vec![(); len])
            .map_err(|_| refused())?
            .is_standard_layout();
        let order =
            if is_row_major { ndarray::Order::RowMajor } else { ndarray::Order::ColumnMajor };
        let array = padded
            .slice_move(s![start..start + len, 0])
            .into_shape_with_order(((rows, cols), order));
        let mut pinned = self.pin(array.map_err(|_| refused())?)?;
        if let Some(pin) = &mut pinned.pin {
            // SAFETY: the array is ours and never replaced, the pin is dropped before it, and
            // borrowing its entries borrows the pin too.
            unsafe { pin.publish() };
        }
        Ok(pinned)
    }

    /// [`pin`] on this runtime.
    pub fn pin<T: Scalar, S: Data<Elem = T>, D: Dimension>(
        &self,
        array: ArrayBase<S, D>,
    ) -> Result<Pinned<S, D>> {
        let block = array.source()?.block;
        let pin = if block.is_empty() { None } else { self.engine.pin(block)? };
        Ok(Pinned { pin, array })
    }
}

impl<S: RawData, D> Pinned<S, D> {
    /// Whether the memory really is pinned.
    pub fn is_pinned(&self) -> bool {
        self.pin.as_ref().is_some_and(Pin::is_in_force)
    }

    /// Unpins the memory and returns the array.
    pub fn into_inner(self) -> ArrayBase<S, D> {
        self.array
    }
}

fn marked<'a>(pin: &'a Option<Pin>, source: MatrixRef<'a>) -> MatrixRef<'a> {
    // SAFETY: the guard has held the array, and so its memory, since the pin was made.
    source.map(|block: Block| pin.as_ref().map_or(block, |pin| unsafe { pin.mark(block) }))
}

impl<S: Data, D> Deref for Pinned<S, D> {
    type Target = ArrayRef<S::Elem, D>;

    fn deref(&self) -> &Self::Target {
        &self.array
    }
}

impl<S: DataMut, D: Dimension> Pinned<S, D> {
    /// Shared storage moves when it is first written, and leaves the pinned memory to others.
    fn array_mut(&mut self) -> (&Option<Pin>, &mut ArrayRef<S::Elem, D>) {
        let before = self.array.as_ptr();
        let array: &mut ArrayRef<S::Elem, D> = &mut self.array;
        if array.as_ptr() != before {
            self.pin = None;
        }
        (&self.pin, array)
    }
}

impl<S: DataMut, D: Dimension> DerefMut for Pinned<S, D> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.array_mut().1
    }
}

impl<S: Data<Elem: fmt::Debug>, D: Dimension> fmt::Debug for Pinned<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pinned")
            .field("is_pinned", &self.is_pinned())
            .field("array", &self.array)
            .finish()
    }
}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> sealed::Sealed for Pinned<S, D> {}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> Operand for Pinned<S, D> {
    type Elem = T;
    type Owned = Array<T, D>;

    fn source(&self) -> Result<MatrixRef<'_>> {
        Ok(marked(&self.pin, self.array.source()?))
    }

    fn wrap(&self, matrix: Array2<T>) -> Array<T, D> {
        self.array.wrap(matrix)
    }
}

impl<T: Scalar, S: DataMut<Elem = T>, D: Dimension> OperandMut for Pinned<S, D> {
    fn target(&mut self) -> Result<MatrixRef<'_>> {
        let (pin, array) = self.array_mut();
        Ok(marked(pin, array.target()?))
    }
}
