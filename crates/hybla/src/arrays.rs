//! Between ndarray's shapes and the two-dimensional blocks that the algorithms take.

use hybla_tile::{Block, Order, Stored, try_zeros};
use ndarray::{
    Array, Array2, ArrayBase, ArrayRef, ArrayRef2, ArrayView2, ArrayViewMut2, Axis, Dimension, Ix2,
    RawData, ShapeBuilder,
};

use crate::{Error, Result, Runtime, Scalar};

/// A new array of zeros.
pub(crate) fn zeros<T: Stored, D: Dimension>(shape: D, order: Order) -> Result<Array<T, D>> {
    let entries = shape.size_checked().and_then(try_zeros);
    let layout = shape.clone().set_f(order == Order::ColumnMajor);
    let array = entries.and_then(|entries| Array::from_shape_vec(layout, entries).ok());
    array.ok_or_else(|| Error::OutOfMemory { shape: shape.slice().to_vec() })
}

/// A matrix as it is, or a vector as one column. Callers have refused other ranks.
fn two_axes<S: RawData, D: Dimension>(array: ArrayBase<S, D>) -> ArrayBase<S, Ix2> {
    let array = array.into_dyn();
    let array = if array.ndim() == 1 { array.insert_axis(Axis(1)) } else { array };
    array.into_dimensionality().expect("the rank was checked")
}

pub(crate) fn as_matrix<T, D: Dimension>(array: &ArrayRef<T, D>) -> ArrayView2<'_, T> {
    two_axes(array.view())
}

pub(crate) fn as_matrix_mut<T, D: Dimension>(array: &mut ArrayRef<T, D>) -> ArrayViewMut2<'_, T> {
    two_axes(array.view_mut())
}

/// Pivots as the kernels take them, from row numbers.
pub(crate) fn distances(pivots: &[usize]) -> Array2<u64> {
    Array2::from_shape_fn((pivots.len(), 1), |(row, _)| (pivots[row] - row) as u64)
}

/// The reverse of [`distances`].
pub(crate) fn row_numbers(distances: &ArrayRef2<u64>) -> Vec<usize> {
    distances.iter().enumerate().map(|(row, &distance)| row + distance as usize).collect()
}

impl Runtime {
    /// A contiguous copy of a vector or matrix, in the order nearest to its own.
    pub(crate) fn copy_of<T: Scalar, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Array<T, D>> {
        let source = as_matrix(array);
        let mut copy = zeros(array.raw_dim(), Block::of(&source).order())?;
        let mut target = as_matrix_mut(&mut copy);
        self.run_on_cpu(array.len(), |graph| {
            hybla_dense::copy(graph, Block::of(&source), Block::of_mut(&mut target))
        })?;
        Ok(copy)
    }
}
