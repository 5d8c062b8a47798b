//! The caller's arrays as blocks. No reference ever spans the gap between two columns, so inputs may
//! be the same array, and an output may lie between the columns of an input.

use hybla::Scalar;
use hybla_dense::{Form, MatrixRef};
use hybla_tile::{Block, Order};

use crate::call::{Outcome, require};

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
) -> Outcome<MatrixRef<'a>> {
    let (line, strides) = match order {
        Order::ColumnMajor => (rows, [1, leading as isize]),
        Order::RowMajor => (cols, [leading as isize, 1]),
    };
    // The reference wants at least 1 even for empty lines, but SciPy passes 0, and OpenBLAS takes it.
    require(leading >= line as i64, position)?;
    // SAFETY: the caller's promise, and the check has shown that the entries are distinct.
    Ok(unsafe { Block::from_raw(start.cast(), T::ELEMENT, shape, strides) }.into())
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
) -> Outcome<MatrixRef<'a>> {
    // SAFETY: the caller's promise, and nothing is written through the block.
    unsafe { output(order, start.cast_mut(), shape, leading, position) }.map(MatrixRef::read_only)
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
) -> Outcome<MatrixRef<'a>> {
    // SAFETY: the caller's promise.
    let a =
        unsafe { input(transposed_if(form.transposes(), order), start, shape, leading, position) }?;
    Ok(if T::ELEMENT.is_complex() && form.conjugates() { a.map(Block::conj) } else { a })
}

/// The order in which an array holds its matrix, or else the transpose.
#[inline(always)]
pub(crate) fn transposed_if(is_transposed: bool, order: Order) -> Order {
    if is_transposed == (order == Order::RowMajor) { Order::ColumnMajor } else { Order::RowMajor }
}
