//! Sums, copies and conversions.

use hybla_kernels::{Combination, Form, Kernel};
use hybla_tile::Element::{C32, C64, F32, F64};
use hybla_tile::{Block, Coefficient, Diagonal, ElementwiseKernels, Structure, Triangle};

use super::CudaKernels;
use super::launch::{Grid, launch, matrix, writable_matrix};
use crate::Result;

impl ElementwiseKernels for CudaKernels<'_> {
    fn combine(&mut self, alpha: Coefficient, a: Block, beta: Coefficient, b: Block) -> Result {
        assert_eq!((a.rows(), a.cols()), (b.rows(), b.cols()));
        assert!(a.starts_on_diagonal() && b.starts_on_diagonal());
        let converts =
            matches!((a.element(), b.element()), (F32, F64) | (F64, F32) | (C32, C64) | (C64, C32));
        assert!(converts || a.element() == b.element());
        let kernel = if converts { Kernel::Convert } else { Kernel::Combine };
        if b.is_empty() {
            return Ok(());
        }
        let is_upper = |block: &Block| block.structure().triangle() == Some(Triangle::Upper);
        let (a, b) = if is_upper(&b) { (a.t(), b.t()) } else { (a, b) };
        let how = Combination {
            alpha: [alpha.re, alpha.im],
            beta: [beta.re, beta.im],
            source: form(a.structure()),
            target: form(b.structure()),
            conjugate_source: a.is_conjugated().into(),
            transpose_source: is_upper(&a).into(),
        };
        let (source, target) = (matrix(if is_upper(&a) { a.t() } else { a })?, writable_matrix(b)?);
        // SAFETY: these are the kernel's arguments, in the precisions that it takes.
        unsafe { launch!(self, kernel, b.element(), Grid::over_entries(&b); source, target, how) }
    }
}

pub(super) fn form(structure: Structure) -> Form {
    match structure {
        Structure::General => Form::General,
        Structure::Triangular(_, Diagonal::NonUnit) => Form::Triangular,
        Structure::Triangular(_, Diagonal::Unit) => Form::UnitTriangular,
        Structure::Symmetric(_) => Form::Symmetric,
        Structure::Hermitian(_) => Form::Hermitian,
    }
}
