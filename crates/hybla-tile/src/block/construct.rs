//! Blocks of arrays, slices and raw memory. This is where their invariants are established.

use std::marker::PhantomData;

use ndarray::{ArrayRef, Dimension};

use super::{Block, Pinning};
use crate::{Element, Stored, Structure};

impl<'a> Block<'a> {
    /// A read-only view of a matrix, or of a vector as one column. Panics on other ranks.
    pub fn of<T: Stored, D: Dimension>(array: &'a ArrayRef<T, D>) -> Self {
        let (shape, strides) = match (array.shape(), array.strides()) {
            (&[rows], &[stride]) => ([rows, 1], [stride, 0]),
            (&[rows, cols], &[row_stride, col_stride]) => ([rows, cols], [row_stride, col_stride]),
            _ => panic!("a block has one or two axes"),
        };
        // SAFETY: the array is borrowed for `'a`, and is not written through this block.
        unsafe { Self::from_raw(array.as_ptr().cast_mut().cast(), T::ELEMENT, shape, strides) }
            .read_only()
    }

    /// A writable view of an array.
    pub fn of_mut<T: Stored, D: Dimension>(array: &'a mut ArrayRef<T, D>) -> Self {
        let start = array.as_mut_ptr().cast();
        Self { start, writable: true, ..Self::of(array) }
    }

    /// A read-only view of columns that follow each other. Panics unless they fill the slice.
    #[inline]
    pub fn of_columns<T: Stored>(entries: &'a [T], shape @ [rows, cols]: [usize; 2]) -> Self {
        assert_eq!(rows.checked_mul(cols), Some(entries.len()));
        let start = entries.as_ptr().cast_mut().cast();
        // SAFETY: the slice is borrowed for `'a`, and is not written through this block.
        unsafe { Self::from_raw(start, T::ELEMENT, shape, [1, rows as isize]) }.read_only()
    }

    /// A writable view of the same kind.
    pub fn of_columns_mut<T: Stored>(entries: &'a mut [T], shape: [usize; 2]) -> Self {
        let start = entries.as_mut_ptr().cast();
        Self { start, writable: true, ..Self::of_columns(entries, shape) }
    }

    /// A writable view of raw memory.
    ///
    /// # Safety
    ///
    /// The arguments must satisfy the type's invariants.
    pub unsafe fn from_raw(
        start: *mut u8,
        element: Element,
        [rows, cols]: [usize; 2],
        [row_stride, col_stride]: [isize; 2],
    ) -> Self {
        Self {
            start,
            element,
            rows,
            cols,
            row_stride,
            col_stride,
            writable: true,
            conjugated: false,
            structure: Structure::General,
            diagonal: 0,
            pinning: Pinning::Pageable,
            memory: PhantomData,
        }
    }

    /// The same view, for a queue that outlives the borrow.
    ///
    /// # Safety
    ///
    /// Its entries must not be used after `'a` has ended.
    pub unsafe fn detached(self) -> Block<'static> {
        // SAFETY: the caller's promise.
        let copy = unsafe { self.relocated(self.start, [self.row_stride, self.col_stride]) };
        Block { pinning: self.pinning, ..copy }
    }

    /// A view like this one of a copy elsewhere.
    ///
    /// # Safety
    ///
    /// The arguments must satisfy the type's invariants.
    pub unsafe fn relocated<'b>(&self, start: *mut u8, strides: [isize; 2]) -> Block<'b> {
        let Self { element, rows, cols, writable, conjugated, structure, diagonal, .. } = *self;
        // SAFETY: the caller's promise.
        let plain = unsafe { Block::from_raw(start, element, [rows, cols], strides) };
        Block { writable, conjugated, structure, diagonal, ..plain }
    }

    /// The same view, of memory that is pinned.
    ///
    /// # Safety
    ///
    /// It must stay so for `'a`, and allow writing if the block does.
    #[must_use]
    pub unsafe fn pinned(self, pinning: Pinning) -> Self {
        Self { pinning, ..self }
    }
}
