//! The symmetry a file declares, and what it implies for the entries left out.

use std::fmt;

use crate::{Element, ErrorKind};

/// The symmetry a file declares. It is never inferred from the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symmetry {
    /// None is declared, as in every `.npy` file.
    General,
    /// A = Aᵀ, without conjugation even when A is complex.
    Symmetric,
    /// A = −Aᵀ.
    SkewSymmetric,
    /// A = Aᴴ.
    Hermitian,
}

impl Symmetry {
    /// The entry across the diagonal from `value`. General matrices have no use for it.
    pub(crate) fn mirror<T: Element>(self, value: T) -> T {
        match self {
            Self::General | Self::Symmetric => value,
            Self::SkewSymmetric => -value,
            Self::Hermitian => value.conj(),
        }
    }

    /// Whether `value` may stand on the diagonal, at the 0-based `position`.
    pub(crate) fn check_diagonal<T: Element>(
        self,
        position: usize,
        value: T,
    ) -> Result<(), ErrorKind> {
        let index = position + 1;
        match self {
            Self::SkewSymmetric if value != T::zero() => Err(ErrorKind::SkewDiagonal { index }),
            Self::Hermitian if value.im() != 0.0 => Err(ErrorKind::HermitianDiagonal { index }),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Symmetry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::General => "general",
            Self::Symmetric => "symmetric",
            Self::SkewSymmetric => "skew-symmetric",
            Self::Hermitian => "hermitian",
        })
    }
}
