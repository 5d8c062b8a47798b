//! The steps of the sparse solver.

use crate::DeviceError;
use crate::fronts::{Batch, SolveStep, Step, Sweep};

/// The family of [`Kernels`](super::Kernels) that works on batches of sparse fronts.
pub trait FrontKernels {
    /// One step in the factorization of some sparse fronts. From `ChoosePivots` to a `Far` update,
    /// each must have the step's first pivot.
    ///
    /// # Safety
    ///
    /// The executor's records must equal the host's. What they describe must be consistent, lie in
    /// its memory, and be left alone until the step has run.
    unsafe fn factor_fronts(&mut self, batch: &Batch, step: Step) -> Result<(), DeviceError>;

    /// One step in a substitution through factored fronts. If it names pivots, each front must have
    /// the first of them.
    ///
    /// # Safety
    ///
    /// As for [`factor_fronts`](Self::factor_fronts).
    unsafe fn solve_fronts(&mut self, sweep: &Sweep, step: &SolveStep) -> Result<(), DeviceError>;
}
