//! A = UΣVᴴ.
#![allow(unused, clippy::extra_unused_type_parameters)]

use hybla_tile::Scalar;

use crate::{Computation, MatrixRef, Result};

impl Computation<'_> {
    /// In descending order. `None` if A holds NaN or infinity.
    pub fn singular_values<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<Vec<f64>>> {
        self.svd::<T>(a, None, None)
    }

    /// The same, with thin or square U and Vᴴ. Either may be A's own memory.
    pub fn svd<T: Scalar>(
        &mut self,
        a: MatrixRef,
        u: Option<MatrixRef>,
        vt: Option<MatrixRef>,
    ) -> Result<Option<Vec<f64>>> {
        todo!()
    }
}
