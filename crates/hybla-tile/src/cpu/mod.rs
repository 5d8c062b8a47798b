//! [`Kernels`] on the CPU: sequential kernels, and how each is cut into pieces for a team.

mod cholesky;
mod combine;
mod crew;
mod fronts;
mod gemm;
mod look_ahead;
mod lu;
mod pack;
mod qr;
mod scratch;
mod simd;
mod swap;
mod team;
#[cfg(test)]
mod testing;
mod trsm;

pub use team::{Alone, Team};

use self::gemm::Product;
use self::simd::with_vectors;
use self::trsm::Pivots;
use crate::fronts::{Batch, SolveStep, Step, Sweep};
use crate::scalar::with_scalar;
use crate::unblocked::mend_padded_product;
use crate::{Block, Coefficient, CustomKernel, DeviceError, Kernels, Leaf, Structure};

type Outcome = Result<(), DeviceError>;

const TRIANGLE_LEAF_WIDTH: usize = 96;

/// Kernels on host memory, run by a team. They have finished when they return.
///
/// They return no error. When they are cancelled or lack memory, they unwind with an
/// [`Interruption`](crate::Interruption), after all helpers have let go of their blocks.
pub struct CpuKernels<'t> {
    team: &'t dyn Team,
}

impl<'t> CpuKernels<'t> {
    /// Kernels that share their work among `team`.
    pub fn new(team: &'t dyn Team) -> Self {
        Self { team }
    }
}

impl Kernels for CpuKernels<'_> {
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

    fn combine(&mut self, alpha: Coefficient, a: Block, beta: Coefficient, b: Block) -> Outcome {
        assert_eq!((a.rows(), a.cols()), (b.rows(), b.cols()));
        assert!(a.starts_on_diagonal() && b.starts_on_diagonal());
        with_scalar!(b.element(), combine::combine(self.team, alpha, a, beta, b));
        Ok(())
    }

    fn swap_rows(&mut self, a: Block, pivots: Block) -> Outcome {
        with_scalar!(a.element(), swap::swap_rows(self.team, a, pivots));
        Ok(())
    }

    fn leaf_width(&self, leaf: Leaf, _a: &Block) -> usize {
        match leaf {
            // These kernels cut their blocks themselves, to suit the caches and the team.
            Leaf::Lu | Leaf::Cholesky => usize::MAX,
            Leaf::Qr => qr::LEAF_WIDTH,
            Leaf::Triangle => TRIANGLE_LEAF_WIDTH,
        }
    }

    fn lu_leaf(&mut self, a: Block, pivots: Block) -> Outcome {
        assert!(a.rows() >= a.cols() && pivots.rows() == a.cols());
        with_vectors!(a.element(), lu::factor(self.team, a, pivots));
        Ok(())
    }

    fn cholesky_leaf(&mut self, a: Block) -> Outcome {
        assert_eq!(a.rows(), a.cols());
        with_vectors!(a.element(), cholesky::factor(self.team, a));
        Ok(())
    }

    fn cholesky_below(&mut self, square: Block, below: Block) -> Outcome {
        assert_eq!((square.rows(), square.cols()), (below.cols(), below.cols()));
        with_vectors!(square.element(), cholesky::finish_below(self.team, square, below));
        Ok(())
    }

    fn qr_leaf(&mut self, a: Block, t: Block) -> Outcome {
        assert!(a.rows() >= a.cols() && (t.rows(), t.cols()) == (a.cols(), a.cols()));
        with_vectors!(a.element(), qr::qr_leaf(a, t));
        Ok(())
    }

    unsafe fn factor_fronts(&mut self, batch: &Batch, step: Step) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { with_scalar!(batch.element, fronts::factor_step(self, batch, step)) };
        Ok(())
    }

    unsafe fn solve_fronts(&mut self, sweep: &Sweep, step: &SolveStep) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { with_scalar!(sweep.element(), fronts::solve_step(self, sweep, step)) };
        Ok(())
    }

    fn custom(&mut self, kernel: &dyn CustomKernel, blocks: &[Block]) -> Outcome {
        kernel.on_cpu(blocks);
        Ok(())
    }
}
