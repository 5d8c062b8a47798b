//! [`FactorizationKernels`] on the CPU.

use super::simd::with_vectors;
use super::{CpuKernels, Outcome, cholesky, ldl, lu, qr, swap};
use crate::indefinite::check_panel;
use crate::scalar::with_scalar;
use crate::{Block, FactorizationKernels, Leaf};

const TRIANGLE_LEAF_WIDTH: usize = 96;

impl FactorizationKernels for CpuKernels<'_> {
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

    fn ldl_panel(&mut self, a: Block, pivots: Block, workspace: Block) -> Outcome {
        check_panel(&a, &pivots, &workspace);
        with_vectors!(a.element(), ldl::factor_panel(self.team, a, pivots, workspace));
        Ok(())
    }

    fn qr_leaf(&mut self, a: Block, t: Block) -> Outcome {
        assert!(a.rows() >= a.cols() && (t.rows(), t.cols()) == (a.cols(), a.cols()));
        with_vectors!(a.element(), qr::qr_leaf(a, t));
        Ok(())
    }
}
