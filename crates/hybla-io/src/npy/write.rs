//! Writes a view as `.npy` without copying it.

use std::io::{self, Write};

use ndarray::ArrayView2;
use ndarray_npy::npy::header::{Header, Layout};

use crate::Element;

/// `shape` is the one to record: for a vector, it has one dimension fewer than `matrix`.
pub(crate) fn write<T: Element>(
    output: &mut impl Write,
    matrix: ArrayView2<'_, T>,
    shape: &[usize],
) -> io::Result<()> {
    let (layout, in_file_order) = if !matrix.is_standard_layout() && matrix.t().is_standard_layout()
    {
        (Layout::Fortran, matrix.reversed_axes())
    } else {
        (Layout::Standard, matrix)
    };
    let header = Header { type_descriptor: T::type_descriptor(), layout, shape: shape.to_vec() };
    output.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
    // The descriptor names this machine's byte order.
    for value in in_file_order {
        output.write_all(&value.re().to_ne_bytes())?;
        if T::IS_COMPLEX {
            output.write_all(&value.im().to_ne_bytes())?;
        }
    }
    Ok(())
}
