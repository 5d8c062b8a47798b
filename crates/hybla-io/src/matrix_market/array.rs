//! The array format: one value a line, column after column.

use std::io::{self, Write};

use ndarray::{Array2, ArrayView2};

use super::header::Header;
use super::values::{ValueReader, write_value};
use crate::storage::array_from;
use crate::text::lines::Lines;
use crate::{Element, ErrorKind, Symmetry, memory};

pub(super) fn read<T: Element>(
    lines: &mut Lines,
    header: &Header,
    values: &mut ValueReader,
) -> Result<Array2<T>, ErrorKind> {
    let (rows, columns) = header.shape;
    let length = rows * columns;
    memory::ensure_available::<T>(length as u64)?;

    // Several values on a line are refused: people type those row by row, which would be read
    // as the transpose.
    let form = if T::IS_COMPLEX { "REAL IMAGINARY" } else { "VALUE" };
    let mut entries: Vec<T> = Vec::new();
    let mut found = 0;
    for offset in 0..length {
        let (row, column) = (offset % rows, offset / rows);
        let value = if header.symmetry != Symmetry::General && row < column {
            header.symmetry.mirror(entries[row * rows + column])
        } else if header.symmetry == Symmetry::SkewSymmetric && row == column {
            T::zero()
        } else if lines.advance_to_data()? {
            found += 1;
            let [real, imaginary, ..] = lines.items(form)?;
            values.read([real, imaginary], (row, column))?
        } else {
            return Err(header.wrong_count(found));
        };
        memory::grow(&mut entries, 1, length)?;
        entries.push(value);
    }
    Ok(array_from(entries, header.shape, true))
}

pub(crate) fn write<T: Element>(
    output: &mut impl Write,
    matrix: ArrayView2<'_, T>,
) -> io::Result<()> {
    let field = if T::IS_COMPLEX { "complex" } else { "real" };
    writeln!(output, "%%MatrixMarket matrix array {field} general")?;
    writeln!(output, "{} {}", matrix.nrows(), matrix.ncols())?;
    for value in matrix.t() {
        write_value(output, *value)?;
    }
    Ok(())
}
