//! A strided rectangle of host or device memory.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use ndarray::ArrayRef2;

use crate::{Element, Stored};

/// Which entries of a matrix lie next to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Those of a column.
    ColumnMajor,
    /// Those of a row.
    RowMajor,
}

/// A view of a matrix with any strides, which are counted in entries.
///
/// # Invariants
///
/// - Every entry lies in one allocation that lives for `'a`.
/// - The entries of a writable block are distinct.
/// - Blocks are `Copy`, so the borrow checker cannot keep their uses apart. Whoever hands them to
///   kernels does: no entry is written while another kernel or operand uses it. The task graph
///   keeps that promise between tasks, and a task's body keeps it by cutting disjoint parts.
/// - A block goes only to the [`Kernels`](crate::Kernels) of the memory it lies in.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    start: *mut u8,
    element: Element,
    rows: usize,
    cols: usize,
    row_stride: isize,
    col_stride: isize,
    writable: bool,
    memory: PhantomData<&'a ()>,
}

// SAFETY: entries are plain data, and the invariants order all uses whichever thread makes them.
unsafe impl Send for Block<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block<'_> {}

impl<'a> Block<'a> {
    /// A read-only view of an array.
    pub fn of<T: Stored>(array: &'a ArrayRef2<T>) -> Self {
        Self {
            start: array.as_ptr().cast_mut().cast(),
            element: T::ELEMENT,
            rows: array.nrows(),
            cols: array.ncols(),
            row_stride: array.strides()[0],
            col_stride: array.strides()[1],
            writable: false,
            memory: PhantomData,
        }
    }

    /// A writable view of an array.
    pub fn of_mut<T: Stored>(array: &'a mut ArrayRef2<T>) -> Self {
        let start = array.as_mut_ptr().cast();
        Self { start, writable: true, ..Self::of(array) }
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
            memory: PhantomData,
        }
    }

    /// The same view, for a queue that outlives the borrow.
    ///
    /// # Safety
    ///
    /// Its entries must not be used after `'a` has ended.
    pub unsafe fn detached(self) -> Block<'static> {
        let Self { start, element, rows, cols, row_stride, col_stride, writable, .. } = self;
        Block { start, element, rows, cols, row_stride, col_stride, writable, memory: PhantomData }
    }

    /// The address of entry (0, 0).
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// The type of the entries.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The step from one row to the next.
    pub fn row_stride(&self) -> isize {
        self.row_stride
    }

    /// The step from one column to the next.
    pub fn col_stride(&self) -> isize {
        self.col_stride
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// Whether kernels may write to it.
    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// The order in which walking it takes the shortest steps.
    pub fn order(&self) -> Order {
        let by_columns = match (self.rows, self.cols) {
            (_, 1) => true,
            (1, _) => false,
            _ => self.row_stride.unsigned_abs() <= self.col_stride.unsigned_abs(),
        };
        if by_columns { Order::ColumnMajor } else { Order::RowMajor }
    }

    /// The same entries, protected from writing.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { writable: false, ..self }
    }

    /// The transpose.
    #[must_use]
    pub fn t(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    /// A rectangle of it. Panics if the rectangle sticks out.
    #[must_use]
    pub fn part(self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Self {
        let (rows, cols) = (resolve(rows, self.rows), resolve(cols, self.cols));
        Self {
            start: self.address(rows.start, cols.start),
            rows: rows.len(),
            cols: cols.len(),
            ..self
        }
    }

    /// The rows before `row`, and the rest.
    pub fn split_rows(self, row: usize) -> (Self, Self) {
        (self.part(..row, ..), self.part(row.., ..))
    }

    /// The columns before `col`, and the rest.
    pub fn split_cols(self, col: usize) -> (Self, Self) {
        (self.part(.., ..col), self.part(.., col..))
    }

    /// Wraps, because an empty part may start outside the allocation.
    #[inline]
    pub(crate) fn address(&self, row: usize, col: usize) -> *mut u8 {
        let offset = (row as isize)
            .wrapping_mul(self.row_stride)
            .wrapping_add((col as isize).wrapping_mul(self.col_stride));
        self.start.wrapping_offset(offset.wrapping_mul(self.element.bytes() as isize))
    }

    /// Typed access for the CPU kernels that only read.
    pub(crate) fn entries<T: Stored>(self) -> Entries<'a, T> {
        assert_eq!(self.element, T::ELEMENT);
        Entries { block: self, element: PhantomData }
    }

    /// Typed access for the CPU kernels that write.
    pub(crate) fn entries_mut<T: Stored>(self) -> Entries<'a, T> {
        assert!(self.writable, "a kernel was asked to write to a read-only block");
        self.entries()
    }
}

fn resolve(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last + 1,
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    assert!(start <= end && end <= len, "{start}..{end} is outside 0..{len}");
    start..end
}

/// A host block whose element type has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a, T> {
    block: Block<'a>,
    element: PhantomData<T>,
}

impl<T: Stored> Entries<'_, T> {
    /// The address of an entry, which is safe to follow when the entry is inside the block.
    #[inline(always)]
    pub(crate) fn at(&self, row: usize, col: usize) -> *mut T {
        let offset = row as isize * self.block.row_stride + col as isize * self.block.col_stride;
        self.block.start.cast::<T>().wrapping_offset(offset)
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, col: usize) -> T {
        assert!(row < self.block.rows && col < self.block.cols);
        // SAFETY: the entry is inside the block.
        unsafe { self.at(row, col).read() }
    }

    #[inline(always)]
    pub(crate) fn set(&self, row: usize, col: usize, value: T) {
        assert!(row < self.block.rows && col < self.block.cols && self.block.writable);
        // SAFETY: the entry is inside the block, which is writable.
        unsafe { self.at(row, col).write(value) }
    }
}
