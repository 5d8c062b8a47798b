//! Which entries of a block are stored, and what the others stand for.

/// One half of a square matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// The diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// All ones, whatever the array holds there.
    Unit,
    /// As the array holds it.
    NonUnit,
}

/// What kind of matrix a block holds. Entries that it does not store are never read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// Every entry is stored.
    General,
    /// Zero outside the triangle.
    Triangular(Triangle, Diagonal),
    /// The other triangle mirrors this one.
    Symmetric(Triangle),
    /// The other triangle mirrors and conjugates this one, and the diagonal is real.
    Hermitian(Triangle),
}

impl Structure {
    /// The stored triangle, unless everything is stored.
    pub fn triangle(self) -> Option<Triangle> {
        match self {
            Self::General => None,
            Self::Triangular(triangle, _)
            | Self::Symmetric(triangle)
            | Self::Hermitian(triangle) => Some(triangle),
        }
    }

    /// Whether the diagonal is taken to be all ones.
    pub fn has_unit_diagonal(self) -> bool {
        matches!(self, Self::Triangular(_, Diagonal::Unit))
    }

    /// Whether it is symmetric or Hermitian.
    pub fn is_mirrored(self) -> bool {
        matches!(self, Self::Symmetric(_) | Self::Hermitian(_))
    }

    #[inline]
    pub(crate) fn transposed(self) -> Self {
        let other =
            |triangle| if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
        match self {
            Self::General => Self::General,
            Self::Triangular(triangle, diagonal) => Self::Triangular(other(triangle), diagonal),
            Self::Symmetric(triangle) => Self::Symmetric(other(triangle)),
            Self::Hermitian(triangle) => Self::Hermitian(other(triangle)),
        }
    }
}
