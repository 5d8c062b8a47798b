//! New arrays and vectors, for which a lack of memory is an error.

use hybla_tile::{Order, Stored, advise_huge_pages, try_with_capacity, try_zeros};
use ndarray::{Array2, ShapeBuilder};

use crate::error::require_shapes;
use crate::{Error, Operand, Result};

/// A new array of zeros.
pub(crate) fn zeros<T: Stored>([rows, cols]: [usize; 2], order: Order) -> Result<Array2<T>> {
    let entries = rows.checked_mul(cols).and_then(try_zeros);
    let array = entries.and_then(|mut entries| {
        advise_huge_pages(&mut entries);
        Array2::from_shape_vec((rows, cols).set_f(order == Order::ColumnMajor), entries).ok()
    });
    array.ok_or_else(|| Error::OutOfMemory { shape: vec![rows, cols] })
}

/// An empty vector with room for so many items.
pub(crate) fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    try_with_capacity(len).ok_or_else(|| Error::OutOfMemory { shape: vec![len] })
}

/// A new vector of these items.
pub(crate) fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = with_capacity(items.len())?;
    vector.extend(items);
    Ok(vector)
}

/// Zeros of `like`'s kind and order.
pub(crate) fn zeros_like<O: Operand + ?Sized>(like: &O, shape: [usize; 2]) -> Result<O::Owned> {
    let result = like.wrap(zeros(shape, like.source()?.block.order())?);
    // A transposed vector is a row, and a result with several columns cannot be a vector again.
    let requirement = "a result with several columns needs an operand with two axes";
    require_shapes(
        result.source()?.shape() == shape,
        "a vector",
        requirement,
        &[("the result", &shape)],
    )?;
    Ok(result)
}
