//! Entries on either side of the diagonal, in a file that declares a symmetry.

use std::collections::HashSet;

use crate::{Element, ErrorKind, Symmetry, Triplet, memory};

pub(crate) fn move_to_lower_triangle<T: Element>(triplets: &mut [Triplet<T>], symmetry: Symmetry) {
    if symmetry == Symmetry::General {
        return;
    }
    for entry in triplets.iter_mut().filter(|entry| entry.row < entry.column) {
        *entry =
            Triplet { row: entry.column, column: entry.row, value: symmetry.mirror(entry.value) };
    }
}

/// Which sides of the diagonal a file with a symmetry has used.
///
/// An entry given along with its mirror image could be meant once or as a sum, so it is refused.
/// Nearly all files keep to one side, and need no record of their positions.
pub(crate) enum Triangles {
    Neither,
    One { lower: bool },
    Both(HashSet<(usize, usize)>),
}

impl Triangles {
    pub(crate) fn admit<T>(
        &mut self,
        (row, column): (usize, usize),
        earlier: &[Triplet<T>],
        symmetry: Symmetry,
    ) -> Result<(), ErrorKind> {
        if symmetry == Symmetry::General || row == column {
            return Ok(());
        }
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
                    symmetry,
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
