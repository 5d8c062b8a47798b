//! The coordinate format: one entry a line, with its row and column.

use std::collections::HashSet;

use super::header::{Field, Header};
use super::lines::Lines;
use super::number::parse_count;
use super::values::ValueReader;
use crate::error::excerpt;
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
        let (row, column) = parse_position(row, column, header.shape)?;
        let value = values.read([real, imaginary], (row, column))?;
        if header.symmetry != Symmetry::General && row != column {
            triangles.admit((row, column), &triplets, header)?;
        }
        memory::grow(&mut triplets, 1, header.stored_entries)?;
        triplets.push(Triplet { row, column, value });
    }
    if header.symmetry != Symmetry::General {
        move_to_lower_triangle(&mut triplets, header.symmetry);
    }
    Ok(triplets)
}

fn parse_position(
    row: &str,
    column: &str,
    (rows, columns): (usize, usize),
) -> Result<(usize, usize), ErrorKind> {
    let parse_index = |text, axis, expected, extent: usize| match parse_count(text, expected)? {
        0 => Err(ErrorKind::ZeroIndex),
        index if index <= extent as u64 => Ok(index as usize - 1),
        _ => Err(ErrorKind::IndexOutOfRange { axis, index: excerpt(text), rows, columns }),
    };
    Ok((
        parse_index(row, "row", "a row index", rows)?,
        parse_index(column, "column", "a column index", columns)?,
    ))
}

fn move_to_lower_triangle<T: Element>(triplets: &mut [Triplet<T>], symmetry: Symmetry) {
    for entry in triplets.iter_mut().filter(|entry| entry.row < entry.column) {
        *entry =
            Triplet { row: entry.column, column: entry.row, value: symmetry.mirror(entry.value) };
    }
}

/// Which sides of the diagonal a file with a symmetry has used.
///
/// An entry given along with its mirror image could be meant once or as a sum, so it is refused.
/// Nearly all files keep to one side, and need no record of their positions.
enum Triangles {
    Neither,
    One { lower: bool },
    Both(HashSet<(usize, usize)>),
}

impl Triangles {
    fn admit<T>(
        &mut self,
        (row, column): (usize, usize),
        earlier: &[Triplet<T>],
        header: &Header,
    ) -> Result<(), ErrorKind> {
        match *self {
            Self::Neither => *self = Self::One { lower: row > column },
            Self::One { lower } if lower != (row > column) => {
                let mut positions = HashSet::new();
                reserve_positions(&mut positions, earlier.len())?;
                positions.extend(earlier.iter().map(|entry| (entry.row, entry.column)));
                *self = Self::Both(positions);
            }
            _ => {}
        }
        if let Self::Both(positions) = self {
            if positions.contains(&(column, row)) {
                return Err(ErrorKind::BothTriangles {
                    symmetry: header.symmetry,
                    row: row + 1,
                    column: column + 1,
                });
            }
            reserve_positions(positions, 1)?;
            positions.insert((row, column));
        }
        Ok(())
    }
}

fn reserve_positions(
    positions: &mut HashSet<(usize, usize)>,
    additional: usize,
) -> Result<(), ErrorKind> {
    let wanted = positions.len() + additional;
    if wanted <= positions.capacity() {
        return Ok(());
    }
    // A table that has just grown has up to about two and a half slots for each position.
    let slots = wanted as u64 * 5 / 2;
    memory::ensure_available::<(usize, usize)>(slots)?;
    positions.try_reserve(additional).map_err(|_| memory::refused::<(usize, usize)>(slots))
}
