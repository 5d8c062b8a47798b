//! The caller's arrays as blocks. No reference ever spans the gap between two columns, so inputs may
//! be the same array, and an output may lie between the columns of an input.

use hybla::Scalar;
use hybla::internal::{Block, Order};

use crate::call::{Outcome, require};
use crate::flag::Form;

/// Checks the leading dimension, which is the argument at `position`.
///
/// # Safety
///
/// If it is valid, the matrix must exist for `'a`, and nothing else may use its entries.
#[inline]
pub(crate) unsafe fn output<'a, T: Scalar>(
    order: Order,
    start: *mut T,
    shape @ [rows, cols]: [usize; 2],
    leading: i64,
    position: u8,
) -> Outcome<Block<'a>> {
    let (line, strides) = match order {
        Order::ColumnMajor => (rows, [1, leading as isize]),
        Order::RowMajor => (cols, [leading as isize, 1]),
    };
    // The reference wants at least 1 even for empty lines, but SciPy passes 0, and OpenBLAS takes it.
    require(leading >= line as i64, position)?;
    // SAFETY: the caller's promise, and the check has shown that the entries are distinct.
    Ok(unsafe { Block::from_raw(start.cast(), T::ELEMENT, shape, strides) })
}

/// # Safety
///
/// As for [`output`], except that others may read the entries.
#[inline]
pub(crate) unsafe fn input<'a, T: Scalar>(
    order: Order,
    start: *const T,
    shape: [usize; 2],
    leading: i64,
    position: u8,
) -> Outcome<Block<'a>> {
    // SAFETY: the caller's promise, and nothing is written through the block.
    unsafe { output(order, start.cast_mut(), shape, leading, position) }.map(Block::read_only)
}

/// op(A), which has this shape. Reading A in the other order is faster than transposing a block.
///
/// # Safety
///
/// As for [`input`].
#[inline(always)]
pub(crate) unsafe fn input_in_form<'a, T: Scalar>(
    form: Form,
    order: Order,
    start: *const T,
    shape: [usize; 2],
    leading: i64,
    position: u8,
) -> Outcome<Block<'a>> {
    // SAFETY: the caller's promise.
    let a =
        unsafe { input(transposed_if(form.transposes(), order), start, shape, leading, position) }?;
    Ok(if T::ELEMENT.is_complex() && form.conjugates() { a.conj() } else { a })
}

/// The order in which an array holds its matrix, or else the transpose.
#[inline(always)]
pub(crate) fn transposed_if(is_transposed: bool, order: Order) -> Order {
    if is_transposed == (order == Order::RowMajor) { Order::ColumnMajor } else { Order::RowMajor }
}

/// The address of an entry of a block of `T`. Panics if it has no such entry.
#[inline]
pub(crate) fn address<T: Scalar>(block: &Block, row: usize, col: usize) -> *mut T {
    assert!(block.element() == T::ELEMENT && row < block.rows() && col < block.cols());
    let offset = row as isize * block.row_stride() + col as isize * block.col_stride();
    block.start().cast::<T>().wrapping_offset(offset)
}

/// LAPACK's `info`: the place of the first such diagonal entry, counted from 1, or else 0.
#[inline]
pub(crate) fn first_on_diagonal<T: Scalar>(a: &Block, is_bad: impl Fn(T) -> bool) -> usize {
    // SAFETY: the entry is in the block.
    let entry = |index| unsafe { address::<T>(a, index, index).read() };
    (0..a.rows().min(a.cols())).position(|index| is_bad(entry(index))).map_or(0, |index| index + 1)
}
