//! The dense arithmetic inside a front, on this thread or with the tiled algorithms.

use hybla_dense::Factor;
use hybla_runtime::{Engine, Graph, Request, Steps, Usage, Workload};
use hybla_tile::{
    Alone, Block, Coefficient, CpuKernels, DeviceError, Kernels, Structure, Triangle, spans,
};

use crate::support::CancelCheck;
use crate::{Error, Result};

const ONE: Coefficient = Coefficient::ONE;
/// Smaller operations than this gain nothing from the workers.
const SMALLEST_SHARED_MULTIPLY_ADDS: f64 = 5e5;
/// A triangle goes to the tiled product in this many strips, each with a square at its top.
const STRIPS: usize = 12;
const NARROWEST_STRIP: usize = 192;

/// Runs operations, and counts what ran where.
pub(crate) struct Dense<'e> {
    /// `None` inside a task, where everything stays on one core.
    engine: Option<&'e Engine>,
    /// Whether tiled calls stay off the devices.
    pub(crate) cpu_only: bool,
    pub(crate) usage: Usage,
    /// For the loops that pass it around, as well as for its own operations.
    pub(crate) cancel: CancelCheck,
}

impl<'e> Dense<'e> {
    pub(crate) fn new(engine: Option<&'e Engine>) -> Self {
        Self { engine, cpu_only: false, usage: Usage::default(), cancel: CancelCheck::new() }
    }

    pub(crate) fn on_cpu(engine: &'e Engine) -> Self {
        Self { cpu_only: true, ..Self::new(Some(engine)) }
    }

    pub(crate) fn may_use_all_cores(&self) -> bool {
        self.engine.is_some_and(|engine| engine.threads() > 1)
    }

    /// Whether the settings send even the smallest work through the scheduler.
    pub(crate) fn is_forced(&self) -> bool {
        self.engine.is_some_and(|engine| engine.settings().tile.is_some())
    }

    /// Of a square's lower triangle. It stops at a pivot that is not positive.
    pub(crate) fn cholesky(&mut self, a: Block) -> Result {
        let (a, cost) = (
            a.with(Structure::Hermitian(Triangle::Lower)),
            hybla_dense::cholesky_multiply_adds(a.rows()),
        );
        let work = workload("front cholesky", cost, &[a], Steps::Plain(a.rows()));
        self.run(
            work,
            |kernels| kernels.cholesky_leaf(a),
            |graph| hybla_dense::cholesky(graph, a.into()),
        )
    }

    /// With partial pivoting, of a block that is at least as tall as it is wide.
    pub(crate) fn lu<'m>(&mut self, a: Block<'m>, pivots: Block<'m>) -> Result {
        let cost = hybla_dense::lu_multiply_adds(a.rows(), a.cols());
        let work = workload("front lu", cost, &[a, a], Steps::Searched(a.cols()));
        self.run(
            work,
            |kernels| kernels.lu_leaf(a, pivots),
            |graph| hybla_dense::lu_factor(graph, a.into(), pivots),
        )
    }

    /// B ← A⁻¹B for a triangular A.
    pub(crate) fn solve<'m>(&mut self, a: Block<'m>, b: Block<'m>) -> Result {
        let factor = Factor::Triangular { a: a.read_only(), inverted: true };
        let work = workload(
            "front solve",
            factor.multiply_adds() * b.cols() as f64,
            &[a, b, b],
            Steps::None,
        );
        self.run(
            work,
            |kernels| kernels.trsm(a, b),
            |graph| hybla_dense::apply(graph, &[factor], b),
        )
    }

    /// C ← C − AB.
    pub(crate) fn subtract<'m>(&mut self, a: Block<'m>, b: Block<'m>, c: Block<'m>) -> Result {
        let (a, b) = (a.read_only(), b.read_only());
        let work = workload("front product", product_cost(a, c), &[a, b, c, c], Steps::None);
        self.run(
            work,
            |kernels| kernels.subtract_product(a, b, c),
            |graph| hybla_dense::gemm(graph, -ONE, a, b, ONE, c),
        )
    }

    /// The same for the lower trapezoid of C. What lies above it may be spoilt.
    pub(crate) fn subtract_below<'m>(
        &mut self,
        a: Block<'m>,
        b: Block<'m>,
        c: Block<'m>,
    ) -> Result {
        let (a, b, lower) =
            (a.read_only(), b.read_only(), c.with(Structure::Symmetric(Triangle::Lower)));
        let cost = product_cost(a, c) * (1.0 - c.cols() as f64 / c.rows().max(1) as f64 / 2.0);
        let in_strips = |graph: &mut Graph<'_, 'm>| {
            for cols in spans(c.cols(), c.cols().div_ceil(STRIPS).max(NARROWEST_STRIP)) {
                let (a, b, c) = (
                    a.part(cols.start.., ..),
                    b.part(.., cols.clone()),
                    c.part(cols.start.., cols),
                );
                hybla_dense::gemm(graph, -ONE, a, b, ONE, c);
            }
        };
        let work = workload("front strips", cost, &[a, b, c], Steps::None);
        self.run(work, |kernels| kernels.gemm(-ONE, a, b, ONE, lower), in_strips)
    }

    /// C ← C − AAᴴ on the lower triangle.
    pub(crate) fn subtract_square<'m>(&mut self, a: Block<'m>, c: Block<'m>) -> Result {
        let (a, c) = (a.read_only(), c.with(Structure::Hermitian(Triangle::Lower)));
        let work = workload("front square", product_cost(a, c) / 2.0, &[a, c], Steps::None);
        self.run(
            work,
            |kernels| kernels.gemm(-ONE, a, a.h(), ONE, c),
            |graph| hybla_dense::rank_update(graph, -ONE, a, None, ONE, c),
        )
    }

    /// Adds what another graph of the same factorization did.
    pub(crate) fn count(&mut self, usage: Usage) {
        self.usage.add(usage);
    }

    fn run<'m>(
        &mut self,
        workload: Workload,
        here: impl FnOnce(&mut dyn Kernels) -> std::result::Result<(), DeviceError>,
        tiled: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result {
        self.cancel.check();
        if workload.flops == 0.0 {
            return Ok(());
        }
        let is_large = workload.flops
            >= SMALLEST_SHARED_MULTIPLY_ADDS * workload.element.flops_per_multiply_add();
        match self.engine.filter(|_| is_large || self.is_forced()) {
            Some(engine) => {
                let request = Request { workload, cpu_only: self.cpu_only, ..Request::default() };
                let usage = engine.run(request, tiled);
                self.count(usage.map_err(Error::Runtime)?);
            }
            None => {
                on_this_core(here);
                self.usage.cpu.flops += workload.flops;
            }
        }
        Ok(())
    }
}

pub(crate) fn on_this_core(
    work: impl FnOnce(&mut dyn Kernels) -> std::result::Result<(), DeviceError>,
) {
    work(&mut CpuKernels::new(&Alone)).expect("CPU kernels never fail");
}

fn product_cost(a: Block, c: Block) -> f64 {
    c.rows() as f64 * c.cols() as f64 * a.cols() as f64
}

/// `crossing` names a block once for each time that it would cross the link.
fn workload(
    routine: &'static str,
    multiply_adds: f64,
    crossing: &[Block],
    steps: Steps,
) -> Workload {
    let (element, bytes) =
        (crossing[0].element(), crossing.iter().map(|block| block.bytes() as f64).sum());
    Workload {
        routine,
        element,
        flops: multiply_adds * element.flops_per_multiply_add(),
        bytes,
        steps,
    }
}
