//! Writes bare numbers, one row on each line.

use std::io::{self, Write};

use ndarray::ArrayView2;

use crate::Element;

pub(crate) fn write<T: Element>(
    output: &mut impl Write,
    matrix: ArrayView2<'_, T>,
    separator: char,
) -> io::Result<()> {
    for ((_, column), value) in matrix.indexed_iter() {
        // These are the fewest digits that read back to the same bits. They always have a point or
        // an exponent, so they cannot be taken for row numbers or for decimal commas.
        write!(output, "{:?}", value.re())?;
        if T::IS_COMPLEX {
            write!(output, "{:+?}j", value.im())?;
        }
        write!(output, "{}", if column + 1 == matrix.ncols() { '\n' } else { separator })?;
    }
    Ok(())
}
