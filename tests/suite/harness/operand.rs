//! A matrix in a chosen layout, with guard cells around it and in its gaps.

use hybla::ndarray::{ArrayView2, ArrayViewMut2, Ix2, ShapeBuilder, StrideShape};
use hybla::num_complex::Complex64;

use super::{Matrix, Number, widen};

/// Finite and of moderate size, so that adding to it or scaling it shows, and so does reading it.
const GUARD: Complex64 = Complex64::new(-777.25, 333.5);
const MARGIN: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    RowMajor,
    ColumnMajor,
    PaddedRows,
    PaddedColumns,
    /// Neither stride is one.
    Strided,
    /// Both strides are negative.
    Reversed,
    /// Contiguous columns, from right to left.
    Mirrored,
    /// All rows are the same memory.
    RepeatedRow,
    /// All columns are the same memory.
    RepeatedColumn,
    /// All entries are the same memory.
    RepeatedEntry,
}

impl Layout {
    pub const ORDERS: [Self; 2] = [Self::RowMajor, Self::ColumnMajor];
    pub const WRITABLE: &[Self] = Self::ALL.split_at(7).0;
    pub const ALL: &[Self] = &[
        Self::RowMajor,
        Self::ColumnMajor,
        Self::PaddedRows,
        Self::PaddedColumns,
        Self::Strided,
        Self::Reversed,
        Self::Mirrored,
        Self::RepeatedRow,
        Self::RepeatedColumn,
        Self::RepeatedEntry,
    ];

    fn strides(self, (rows, cols): (usize, usize)) -> [isize; 2] {
        let (rows, cols) = (rows.max(1) as isize, cols.max(1) as isize);
        match self {
            Self::RowMajor => [cols, 1],
            Self::ColumnMajor => [1, rows],
            Self::PaddedRows => [cols + 3, 1],
            Self::PaddedColumns => [1, rows + 5],
            Self::Strided => [2, 2 * rows + 3],
            Self::Reversed => [-(cols + 1), -1],
            Self::Mirrored => [1, -(rows + 2)],
            Self::RepeatedRow => [0, 1],
            Self::RepeatedColumn => [1, 0],
            Self::RepeatedEntry => [0, 0],
        }
    }
}

#[derive(Clone)]
pub struct Operand<T> {
    cells: Vec<T>,
    shape: (usize, usize),
    strides: [isize; 2],
}

impl<T: Number> Operand<T> {
    /// Rounding and repeating layouts change the values, so references start from [`Self::values`].
    pub fn new(values: &Matrix, layout: Layout) -> Self {
        let (shape, strides) = (values.dim(), layout.strides(values.dim()));
        let span = shape.0 * strides[0].unsigned_abs() + shape.1 * strides[1].unsigned_abs();
        let mut cells = vec![T::narrow(GUARD); span + 2 * MARGIN];
        for (position, &value) in positions(shape, strides).into_iter().zip(values) {
            cells[position] = T::narrow(value);
        }
        Self { cells, shape, strides }
    }

    pub fn view(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape(self.stride_shape(), &self.cells[MARGIN..]).unwrap()
    }

    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, T> {
        ArrayViewMut2::from_shape(self.stride_shape(), &mut self.cells[MARGIN..]).unwrap()
    }

    /// The entries as they are now. Panics if anything outside the view was written.
    #[track_caller]
    pub fn values(&self) -> Matrix {
        let (guard, mut outside) = (T::narrow(GUARD), self.cells.clone());
        positions(self.shape, self.strides).into_iter().for_each(|cell| outside[cell] = guard);
        let damaged = outside.iter().position(|&cell| cell != guard);
        assert_eq!(damaged, None, "a cell outside the view was written");
        widen(&self.view())
    }

    fn stride_shape(&self) -> StrideShape<Ix2> {
        self.shape.strides((self.strides[0] as usize, self.strides[1] as usize))
    }
}

/// The cell of each entry, row after row.
fn positions((rows, cols): (usize, usize), strides: [isize; 2]) -> Vec<usize> {
    let offset = |index: usize, len: usize, stride: isize| {
        stride.unsigned_abs() * if stride < 0 { len - 1 - index } else { index }
    };
    let row = |i| {
        (0..cols).map(move |j| MARGIN + offset(i, rows, strides[0]) + offset(j, cols, strides[1]))
    };
    (0..rows).flat_map(row).collect()
}
