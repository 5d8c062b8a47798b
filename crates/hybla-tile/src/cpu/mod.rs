//! [`Kernels`] on the CPU: sequential kernels, and how each is cut into pieces for a team.

mod copy;
mod factor;
mod gemm;
mod swap;
mod team;
mod trsm;

pub use team::{Alone, Team};

use crate::scalar::with_scalar;
use crate::{Block, Coefficient, DeviceError, Diagonal, Kernels, Triangle};

/// Kernels on host memory, run by a team. They have finished when they return, and never fail.
pub struct CpuKernels<'t> {
    team: &'t dyn Team,
}

impl<'t> CpuKernels<'t> {
    /// Kernels that share their work among `team`.
    pub fn new(team: &'t dyn Team) -> Self {
        Self { team }
    }

    /// Copies one block into another of the same shape.
    pub fn copy(&self, source: Block, target: Block) {
        assert_eq!((source.rows(), source.cols()), (target.rows(), target.cols()));
        with_scalar!(target.element(), copy::copy(self.team, source, target));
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
    ) -> Result<(), DeviceError> {
        assert_eq!((a.rows(), a.cols(), b.cols()), (c.rows(), b.rows(), c.cols()));
        with_scalar!(c.element(), gemm::gemm(self.team, alpha, a, b, beta, c));
        Ok(())
    }

    fn trsm(
        &mut self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: Block,
        b: Block,
    ) -> Result<(), DeviceError> {
        assert_eq!((a.rows(), a.cols()), (b.rows(), b.rows()));
        with_scalar!(b.element(), trsm::trsm(self.team, triangle, diagonal, a, b));
        Ok(())
    }

    fn swap_rows(&mut self, a: Block, pivots: Block) -> Result<(), DeviceError> {
        with_scalar!(a.element(), swap::swap_rows(self.team, a, pivots));
        Ok(())
    }

    fn narrow_width(&self) -> usize {
        factor::NARROW_WIDTH
    }

    fn factor_narrow(&mut self, a: Block, pivots: Block) -> Result<(), DeviceError> {
        assert!(a.rows() >= a.cols() && pivots.rows() == a.cols());
        with_scalar!(a.element(), factor::factor_narrow(a, pivots));
        Ok(())
    }
}
