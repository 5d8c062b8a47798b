//! Typed access to a block in host memory.

use std::marker::PhantomData;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, RawArrayViewMut, ShapeBuilder};

use crate::{Block, Scalar, Stored, Structure};

/// A host block whose element type has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a, T> {
    block: Block<'a>,
    element: PhantomData<T>,
}

impl<'a> Block<'a> {
    /// For the CPU kernels that only read.
    pub(crate) fn entries<T: Stored>(self) -> Entries<'a, T> {
        assert_eq!(self.element(), T::ELEMENT);
        Entries { block: self, element: PhantomData }
    }

    /// For the CPU kernels that write.
    pub(crate) fn entries_mut<T: Stored>(self) -> Entries<'a, T> {
        assert!(self.is_writable(), "a kernel was asked to write to a read-only block");
        self.entries()
    }

    /// Its memory as an array view, which counts as a use of every entry for as long as it lives.
    pub fn view<T: Stored>(self) -> ArrayView2<'a, T> {
        let mut view = if self.is_empty() {
            ArrayView2::from_shape((self.rows(), self.cols()), &[]).expect("the shape is empty")
        } else {
            let (shape, lowest) = self.entries::<T>().layout_from_lowest_address();
            // SAFETY: the block's invariants. The strides are not negative.
            unsafe { ArrayView2::from_shape_ptr(shape, lowest) }
        };
        self.reversed_axes().for_each(|axis| view.invert_axis(axis));
        view
    }

    /// As [`view`](Self::view), for a writable block.
    pub fn view_mut<T: Stored>(self) -> ArrayViewMut2<'a, T> {
        let mut view = if self.is_empty() {
            ArrayViewMut2::from_shape((self.rows(), self.cols()), &mut [])
                .expect("the shape is empty")
        } else {
            let (shape, lowest) = self.entries_mut::<T>().layout_from_lowest_address();
            // SAFETY: the block's invariants. The strides are not negative.
            unsafe { RawArrayViewMut::from_shape_ptr(shape, lowest).deref_into_view_mut() }
        };
        self.reversed_axes().for_each(|axis| view.invert_axis(axis));
        view
    }

    fn reversed_axes(&self) -> impl Iterator<Item = Axis> {
        let strides = [self.row_stride(), self.col_stride()];
        (0..2).filter(move |&axis| strides[axis] < 0).map(Axis)
    }
}

impl<T: Stored> Entries<'_, T> {
    /// The address of an entry, which is safe to follow when the entry is inside the block.
    #[inline(always)]
    pub(crate) fn at(&self, row: usize, col: usize) -> *mut T {
        let offset =
            row as isize * self.block.row_stride() + col as isize * self.block.col_stride();
        self.block.start().cast::<T>().wrapping_offset(offset)
    }

    /// The entry as it lies in memory.
    #[inline(always)]
    pub(crate) fn get(&self, row: usize, col: usize) -> T {
        assert!(row < self.block.rows() && col < self.block.cols());
        // SAFETY: the entry is inside the block.
        unsafe { self.at(row, col).read() }
    }

    #[inline(always)]
    pub(crate) fn set(&self, row: usize, col: usize, value: T) {
        assert!(row < self.block.rows() && col < self.block.cols() && self.block.is_writable());
        // SAFETY: the entry is inside the block, which is writable.
        unsafe { self.at(row, col).write(value) }
    }

    fn layout_from_lowest_address(&self) -> (ndarray::StrideShape<ndarray::Ix2>, *mut T) {
        let block = &self.block;
        let first = |len: usize, stride: isize| if stride < 0 { len - 1 } else { 0 };
        let strides = (block.row_stride().unsigned_abs(), block.col_stride().unsigned_abs());
        let lowest = self
            .at(first(block.rows(), block.row_stride()), first(block.cols(), block.col_stride()));
        ((block.rows(), block.cols()).strides(strides), lowest)
    }
}

impl<T: Scalar> Entries<'_, T> {
    /// The entry, conjugated if the block is.
    #[inline(always)]
    pub(crate) fn value(&self, row: usize, col: usize) -> T {
        if self.block.is_conjugated() { self.get(row, col).conj() } else { self.get(row, col) }
    }

    /// The entry of the matrix that the block stands for, whose diagonal starts in its corner.
    #[inline(always)]
    pub(crate) fn implied(&self, row: usize, col: usize) -> T {
        match self.block.structure() {
            Structure::General => self.value(row, col),
            Structure::Hermitian(_) if row == col => T::from_real(self.get(row, col).re()),
            _ if self.block.stored_rows(col).contains(&row) => self.value(row, col),
            Structure::Symmetric(_) => self.value(col, row),
            Structure::Hermitian(_) => self.value(col, row).conj(),
            _ if row == col => T::one(),
            _ => T::zero(),
        }
    }
}
