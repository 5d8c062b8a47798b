//! The symmetry that a factorization may rely on.

use std::sync::Arc;

use hybla_tile::Scalar;

use super::Method;
use crate::matrix::Matrix;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symmetry {
    None,
    /// Also a real symmetric matrix.
    Hermitian,
    ComplexSymmetric,
}

impl Symmetry {
    pub(crate) fn of<T: Scalar>(a: &Matrix<T>, demanded: Option<Method>) -> Result<Self> {
        // A tiny imaginary shift of a real matrix is meant, unless Cholesky is asked for.
        let is_rounded = !a.is_symmetric || demanded == Some(Method::Cholesky);
        let a = a.symmetric_part.as_deref().filter(|_| is_rounded).unwrap_or(a);
        let refusal = |cause: &str| Err(Error::Invalid(cause.into()));
        match demanded {
            Some(Method::Lu) => Ok(Self::None),
            _ if a.is_hermitian => Ok(Self::Hermitian),
            Some(Method::Cholesky) => {
                refusal("Cholesky needs a real symmetric or a Hermitian matrix")
            }
            _ if a.is_symmetric => Ok(Self::ComplexSymmetric),
            Some(Method::Ldlt) => refusal("LDLᵀ needs a symmetric or a Hermitian matrix"),
            None => Ok(Self::None),
        }
    }

    /// The matrix that has this symmetry exactly.
    pub(crate) fn part_of<T>(self, a: &Arc<Matrix<T>>) -> &Arc<Matrix<T>> {
        let is_exact = self == Self::None || self == Self::ComplexSymmetric && a.is_symmetric;
        a.symmetric_part.as_ref().filter(|_| !is_exact).unwrap_or(a)
    }
}
