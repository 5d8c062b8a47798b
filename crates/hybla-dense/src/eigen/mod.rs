//! A = VΛVᴴ for a Hermitian matrix.
#![allow(unused, clippy::extra_unused_type_parameters)]

use hybla_tile::Scalar;

use crate::{Computation, MatrixRef, Result};

/// A's eigenvalues, and what it takes to form any of their vectors.
pub struct Eigensystem<'m> {
    a: MatrixRef<'m>,
    values: Vec<f64>,
}

impl Eigensystem<'_> {
    /// All of them, in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

impl Computation<'_> {
    /// In ascending order. `None` if A holds NaN or infinity.
    pub fn eigenvalues<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<Vec<f64>>> {
        todo!()
    }

    /// `None` if A holds NaN or infinity.
    pub fn eigensystem<'m, T: Scalar>(
        &mut self,
        a: MatrixRef<'m>,
    ) -> Result<Option<Eigensystem<'m>>> {
        todo!()
    }

    /// Fills the columns of `vectors`, which may be A's own memory, from the index `first` on.
    pub fn eigenvectors<T: Scalar>(
        &mut self,
        system: Eigensystem,
        first: usize,
        vectors: MatrixRef,
    ) -> Result {
        todo!()
    }
}
