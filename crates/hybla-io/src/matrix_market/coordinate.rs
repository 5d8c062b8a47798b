//! The coordinate format: one entry a line, with its row and column.

use std::io::{self, Write};

use super::header::{Field, Header};
use super::values::{ValueReader, write_value};
use crate::text::index::parse_index;
use crate::text::lines::Lines;
use crate::text::triangles::{Triangles, move_to_lower_triangle};
use crate::{Element, ErrorKind, Symmetry, Triplet, memory};

pub(super) fn read<T: Element>(
    lines: &mut Lines,
    header: &Header,
    values: &mut ValueReader,
) -> Result<Vec<Triplet<T>>, ErrorKind> {
    memory::ensure_available::<Triplet<T>>(header.stored_entries as u64)?;

    let form = match header.field {
        Field::Pattern => "ROW COLUMN",
        Field::Real | Field::Integer => "ROW COLUMN VALUE",
        Field::Complex => "ROW COLUMN REAL IMAGINARY",
    };
    let mut triplets = Vec::new();
    let mut triangles = Triangles::Neither;
    while triplets.len() < header.stored_entries {
        if !lines.advance_to_data()? {
            return Err(header.wrong_count(triplets.len() as u64));
        }
        let [row, column, real, imaginary] = lines.items(form)?;
        let (row, column) =
            (parse_index(row, 0, header.shape)?, parse_index(column, 1, header.shape)?);
        let value = values.read([real, imaginary], (row, column))?;
        triangles.admit((row, column), &triplets, header.symmetry)?;
        memory::grow(&mut triplets, 1, header.stored_entries)?;
        triplets.push(Triplet { row, column, value });
    }
    move_to_lower_triangle(&mut triplets, header.symmetry);
    Ok(triplets)
}

pub(crate) fn write<T: Element>(
    output: &mut impl Write,
    (rows, columns): (usize, usize),
    symmetry: Symmetry,
    triplets: &[Triplet<T>],
) -> io::Result<()> {
    let field = if T::IS_COMPLEX { "complex" } else { "real" };
    // Other readers take `hermitian` only with complex values.
    let symmetry = match symmetry {
        Symmetry::Hermitian if !T::IS_COMPLEX => Symmetry::Symmetric,
        other => other,
    };
    writeln!(output, "%%MatrixMarket matrix coordinate {field} {symmetry}")?;
    writeln!(output, "{rows} {columns} {}", triplets.len())?;
    for Triplet { row, column, value } in triplets {
        write!(output, "{} {} ", row + 1, column + 1)?;
        write_value(output, *value)?;
    }
    Ok(())
}
