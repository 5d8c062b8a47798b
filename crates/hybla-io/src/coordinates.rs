//! A whole sparse matrix in the form that the solver takes.

use crate::{Element, ErrorKind, Symmetry, Triplet, memory};

/// Three lists of one length. Duplicates stand for their sum.
#[derive(Clone, Debug, PartialEq)]
pub struct Coordinates<T> {
    /// Counted from 0.
    pub rows: Vec<usize>,
    /// Counted from 0.
    pub columns: Vec<usize>,
    /// Always finite.
    pub values: Vec<T>,
}

impl<T: Element> Coordinates<T> {
    pub(crate) fn mirrored(stored: &[Triplet<T>], symmetry: Symmetry) -> Result<Self, ErrorKind> {
        let has_mirror =
            |entry: &&Triplet<T>| symmetry != Symmetry::General && entry.row != entry.column;
        let mirrors = stored.iter().filter(has_mirror).map(|entry| Triplet {
            row: entry.column,
            column: entry.row,
            value: symmetry.mirror(entry.value),
        });
        let count = (stored.len() + mirrors.clone().count()) as u64;
        memory::ensure_available::<Triplet<T>>(count)?;
        let mut lists = (memory::reserve(count)?, memory::reserve(count)?, memory::reserve(count)?);
        let entries = stored.iter().copied().chain(mirrors);
        lists.extend(entries.map(|Triplet { row, column, value }| (row, column, value)));
        let (rows, columns, values) = lists;
        Ok(Self { rows, columns, values })
    }
}
