//! [`ProductKernels`] on the CPU.

use super::gemm::{self, Product};
use super::simd::with_vectors;
use super::trsm::{self, Pivots};
use super::{CpuKernels, Outcome};
use crate::scalar::with_scalar;
use crate::unblocked::mend_padded_product;
use crate::{Block, Coefficient, ProductKernels, Structure};

impl ProductKernels for CpuKernels<'_> {
    fn gemm(
        &mut self,
        alpha: Coefficient,
        a: Block,
        b: Block,
        beta: Coefficient,
        c: Block,
    ) -> Outcome {
        assert_eq!((a.rows(), a.cols(), b.cols()), (c.rows(), b.rows(), c.cols()));
        assert!(a.structure() == Structure::General && b.structure() == Structure::General);
        assert!(c.starts_on_diagonal() && !c.structure().has_unit_diagonal());
        with_vectors!(c.element(), gemm::gemm(self.team, &Product { alpha, a, b, beta, c }));
        Ok(())
    }

    fn multiplies_into_triangles(&self) -> bool {
        true
    }

    fn trsm(&mut self, a: Block, b: Block) -> Outcome {
        assert_eq!((a.rows(), a.cols()), (b.rows(), b.rows()));
        assert!(
            a.is_empty()
                || matches!(a.structure(), Structure::Triangular(..)) && a.starts_on_diagonal()
        );
        with_vectors!(b.element(), trsm::trsm(self.team, a, b, Pivots::Any));
        Ok(())
    }

    fn mend_padded_product(&mut self, a: Block, b: Block, product: Block) -> Outcome {
        with_scalar!(b.element(), mend_padded_product(num_traits::one(), &a, &b, &product));
        Ok(())
    }
}
