//! Which entries a block stores, wherever its diagonal runs.

use std::ops::Range;

use super::Block;
use crate::{Structure, Triangle};

impl Block<'_> {
    /// What kind of matrix it is. A part that lies inside the stored triangle is general.
    #[inline]
    pub fn structure(&self) -> Structure {
        self.structure
    }

    /// The same memory as another kind of matrix, whose diagonal starts in the top left corner.
    #[must_use]
    pub fn with(self, structure: Structure) -> Self {
        Self { structure, diagonal: 0, ..self }
    }

    /// Whether it is general, or its diagonal starts in its top left corner.
    pub fn starts_on_diagonal(&self) -> bool {
        self.structure == Structure::General || self.diagonal == 0
    }

    /// Whether its structure tells every entry of the matrix that it stands for.
    pub fn is_whole_matrix(&self) -> bool {
        self.starts_on_diagonal() && (self.rows == self.cols || !self.structure.is_mirrored())
    }

    /// Row minus column on the diagonal that its structure refers to.
    #[inline]
    pub(crate) fn diagonal(&self) -> isize {
        self.diagonal
    }

    /// The rows that the diagonal of a structured block passes through.
    pub fn diagonal_rows(&self) -> Range<usize> {
        let clamped = |row: isize| row.clamp(0, self.rows as isize) as usize;
        clamped(self.diagonal)..clamped(self.diagonal + self.cols as isize)
    }

    /// The rows that its structure stores in one column.
    #[inline]
    pub(crate) fn stored_rows(&self, col: usize) -> Range<usize> {
        let (diagonal, unit) =
            (col as isize + self.diagonal, isize::from(self.structure.has_unit_diagonal()));
        let clamped = |row: isize| row.clamp(0, self.rows as isize) as usize;
        match self.structure.triangle() {
            None => 0..self.rows,
            Some(Triangle::Lower) => clamped(diagonal + unit)..self.rows,
            Some(Triangle::Upper) => 0..clamped(diagonal + 1 - unit),
        }
    }

    /// Whether it has entries that its structure stores.
    pub(crate) fn stores_entries(&self) -> bool {
        !self.is_empty() && [0, self.cols - 1].iter().any(|&col| !self.stored_rows(col).is_empty())
    }
}
