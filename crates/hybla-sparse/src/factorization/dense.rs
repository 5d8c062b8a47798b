//! The dense arithmetic inside a front, as routines of the dense layer.

use std::ops::{Deref, DerefMut};

use hybla_dense::apply::{Apply, Factor};
use hybla_dense::cholesky::Cholesky;
use hybla_dense::lu::Lu;
use hybla_dense::product::{Product, RankUpdate, TrapezoidUpdate};
use hybla_dense::{Computation, MatrixRef, Routine};
use hybla_runtime::{Engine, Usage};
use hybla_tile::{
    Alone, Block, Coefficient, CpuKernels, DeviceError, Kernels, Structure, Triangle,
};

use crate::support::CancelCheck;
use crate::{Error, Result};

const ONE: Coefficient = Coefficient::ONE;

/// A [`Computation`] that looks for a cancellation between its routines.
pub(crate) struct Dense<'e> {
    computation: Computation<'e>,
    /// For the loops that pass it around, as well as for its own routines.
    pub(crate) cancel: CancelCheck,
}

impl<'e> Deref for Dense<'e> {
    type Target = Computation<'e>;

    fn deref(&self) -> &Computation<'e> {
        &self.computation
    }
}

impl DerefMut for Dense<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.computation
    }
}

impl<'e> Dense<'e> {
    /// `None` inside a task, where everything stays on one core.
    pub(crate) fn new(engine: Option<&'e Engine>) -> Self {
        let computation = engine.map_or_else(Computation::on_this_core, Computation::in_bulk);
        Self { computation, cancel: CancelCheck::new() }
    }

    pub(crate) fn on_cpu(engine: &'e Engine) -> Self {
        let mut dense = Self::new(Some(engine));
        dense.cpu_only = true;
        dense
    }

    pub(crate) fn may_use_all_cores(&self) -> bool {
        self.engine().is_some_and(|engine| engine.threads() > 1)
    }

    /// Whether the settings send even the smallest work through the scheduler.
    pub(crate) fn is_forced(&self) -> bool {
        !self.allows_direct_forms()
    }

    /// Of a square's lower triangle. It stops at a pivot that is not positive.
    pub(crate) fn cholesky(&mut self, a: Block) -> Result {
        self.run(&Cholesky::new(MatrixRef::from(a).into(), Triangle::Lower))
    }

    /// With partial pivoting, of a block that is at least as tall as it is wide.
    pub(crate) fn lu<'m>(&mut self, a: Block<'m>, pivots: Block<'m>) -> Result {
        self.run(&Lu { a: MatrixRef::from(a).into(), pivots })
    }

    /// B ← A⁻¹B for a triangular A.
    pub(crate) fn solve<'m>(&mut self, a: Block<'m>, b: Block<'m>) -> Result {
        let chain = [Factor::Triangular { a: a.read_only().into(), inverted: true }];
        self.run(&Apply { chain: &chain, b: b.into() })
    }

    /// C ← C − AB.
    pub(crate) fn subtract<'m>(&mut self, a: Block<'m>, b: Block<'m>, c: Block<'m>) -> Result {
        self.run(&Product::new(-ONE, a.into(), b.into(), ONE, c.into()))
    }

    /// The same for the lower trapezoid of C. What lies above it may be spoilt.
    pub(crate) fn subtract_below<'m>(
        &mut self,
        a: Block<'m>,
        b: Block<'m>,
        c: Block<'m>,
    ) -> Result {
        self.run(&TrapezoidUpdate { a: a.read_only(), b: b.read_only(), c })
    }

    /// C ← C − AAᴴ on the lower triangle.
    pub(crate) fn subtract_square<'m>(&mut self, a: Block<'m>, c: Block<'m>) -> Result {
        let (a, c) = (a.read_only().into(), c.with(Structure::Hermitian(Triangle::Lower)).into());
        self.run(&RankUpdate { alpha: -ONE, a, b: None, beta: ONE, c })
    }

    /// Adds what another graph of the same factorization did.
    pub(crate) fn count(&mut self, usage: Usage) {
        self.usage.add(usage);
    }

    pub(crate) fn into_usage(self) -> Usage {
        self.computation.usage
    }

    fn run<'m>(&mut self, routine: &impl Routine<'m>) -> Result {
        self.cancel.check();
        if routine.operands().any(|operand| operand.is_empty()) {
            return Ok(());
        }
        self.computation.run_blocked(routine).map_err(Error::Runtime)
    }
}

pub(crate) fn on_this_core(
    work: impl FnOnce(&mut dyn Kernels) -> std::result::Result<(), DeviceError>,
) {
    work(&mut CpuKernels::new(&Alone)).expect("CPU kernels never fail");
}
