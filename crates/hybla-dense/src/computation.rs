//! One call by a user, of any number of routines.

use hybla_runtime::{
    Engine, Error, Graph, INLINE_FLOPS, Intent, Machine, Request, ResidentUse, Usage,
};
use hybla_tile::{Alone, CpuKernels, Element, Interruption, Scalar};
use smallvec::SmallVec;

use crate::drivers::MixedPrecision;
use crate::routine::{crossing_bytes, first_operand, workload, workload_of};
use crate::{MatrixRef, Result, Routine};

/// Runs routines, each in the form that suits its size, and adds up what they did.
///
/// It is the only caller of the engine for dense work. The routines and drivers are its methods.
#[derive(Default)]
pub struct Computation<'e> {
    engine: Option<&'e Engine>,
    /// A routine with fewer flops skips the graph.
    direct_flops: f64,
    /// Whether its routines stay off the devices.
    pub cpu_only: bool,
    /// Whether it goes on, on the calling thread, if the system refuses to start the workers.
    pub does_without_workers: bool,
    /// Whether a solve first tries single precision. `None` leaves that to the learnt rates.
    pub allows_mixed_precision: Option<bool>,
    /// What has run where.
    pub usage: Usage,
    /// What became of single precision, if it was tried.
    pub mixed_precision: Option<MixedPrecision>,
}

impl<'e> Computation<'e> {
    /// Settings that force tiles or devices, or record a trace, send every routine through a graph.
    #[inline(always)]
    pub fn new(engine: &'e Engine) -> Self {
        Self::with_limit(
            Some(engine),
            if engine.allows_direct_calls() { INLINE_FLOPS } else { 0.0 },
        )
    }

    /// For thousands of small routines, which only a forced tile sends through graphs.
    pub fn in_bulk(engine: &'e Engine) -> Self {
        let is_forced = engine.settings().tile.is_some();
        Self::with_limit(Some(engine), if is_forced { 0.0 } else { INLINE_FLOPS })
    }

    /// For the inside of a task. It takes only routines that have a direct form.
    pub fn on_this_core() -> Self {
        Self::with_limit(None, f64::INFINITY)
    }

    #[inline(always)]
    fn with_limit(engine: Option<&'e Engine>, direct_flops: f64) -> Self {
        Self { engine, direct_flops, ..Self::default() }
    }

    /// Its engine, unless it is [on one core](Self::on_this_core).
    pub fn engine(&self) -> Option<&'e Engine> {
        self.engine
    }

    /// Runs a routine on entries of type `T`. It is inlined, since a tiny one takes nanoseconds.
    #[inline(always)]
    pub fn run<'m, T: Scalar>(&mut self, routine: &impl Routine<'m>) -> Result {
        if self.allows_direct_forms() && routine.is_all_on_host() {
            // The loops may run other routines, whose padding is no part of this one's work.
            let before = (self.usage.cpu.flops, self.usage.cpu.tasks);
            if let Some(outcome) = routine.in_loops::<T>(self) {
                (self.usage.cpu.flops, self.usage.cpu.tasks) = before;
                self.count(routine.multiply_adds() * T::ELEMENT.flops_per_multiply_add());
                return outcome;
            }
        }
        self.run_blocked(routine)
    }

    /// The same without the plain loops, so that it is compiled once for all precisions.
    #[inline]
    pub fn run_blocked<'m>(&mut self, routine: &impl Routine<'m>) -> Result {
        let first = first_operand(routine);
        let flops = routine.multiply_adds() * first.element().flops_per_multiply_add();
        let size = if routine.is_memory_bound() { workload_of(routine).flops } else { flops };
        if size < self.direct_flops && routine.is_all_on_host() {
            let direct = Interruption::catch(|| routine.direct(&mut CpuKernels::new(&Alone)))?;
            if let Some(outcome) = direct {
                outcome.expect("CPU kernels never fail");
                self.count(flops);
                return Ok(());
            }
        }
        self.run_tiled(routine)
    }

    #[inline(never)]
    fn run_tiled<'m>(&mut self, routine: &impl Routine<'m>) -> Result {
        let usage = self.ask_engine(routine, |engine, request| {
            engine.run(request, |graph| routine.tiled(graph))
        })?;
        self.usage.add(usage);
        Ok(())
    }

    /// Runs a user's own tasks on these matrices.
    pub fn run_tasks<'m>(
        &mut self,
        element: Element,
        multiply_adds: f64,
        operands: &[MatrixRef<'m>],
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result {
        let bytes = crossing_bytes(operands.iter().copied(), true);
        let request = Request {
            workload: workload("tasks", element, multiply_adds, bytes),
            residents: &residents_among(operands.iter().copied(), Intent::Write),
            cpu_only: self.cpu_only,
            always_scheduled: true,
        };
        let usage = self.required_engine().run(request, submit)?;
        self.usage.add(usage);
        Ok(())
    }

    /// The executors that a routine would get now.
    pub(crate) fn machine_for<'m>(&mut self, routine: &impl Routine<'m>) -> Result<Machine> {
        self.ask_engine(routine, Engine::machine_for)
    }

    /// Whether the settings let small routines skip the graph.
    #[inline(always)]
    pub fn allows_direct_forms(&self) -> bool {
        self.direct_flops > 0.0
    }

    pub(crate) fn required_engine(&self) -> &'e Engine {
        self.engine.expect("a task's routines have direct forms")
    }

    /// Whether work of this size skips the graph.
    #[inline(always)]
    pub(crate) fn is_direct(&self, flops: f64) -> bool {
        flops < self.direct_flops
    }

    /// Keeps some of its routines off the devices.
    #[inline]
    pub(crate) fn without_devices<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let before = std::mem::replace(&mut self.cpu_only, true);
        let outcome = work(self);
        self.cpu_only = before;
        outcome
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, flops: f64) {
        self.usage.cpu.flops += flops;
        self.usage.cpu.tasks += 1;
    }

    fn ask_engine<'m, R>(
        &mut self,
        routine: &impl Routine<'m>,
        ask: impl Fn(&Engine, Request) -> Result<R>,
    ) -> Result<R> {
        let is_there = first_operand(routine).is_on_a_device();
        let may_go = routine.prefers_device() && routine.operands().all(|x| x.resident.is_some());
        let stays_home = routine.is_memory_bound() && !is_there && !may_go;
        let mut request = Request {
            workload: workload_of(routine),
            residents: &residents_among(routine.operands(), routine.writing()),
            cpu_only: self.cpu_only || stays_home,
            always_scheduled: routine.prefers_device() && is_there,
        };
        match ask(self.required_engine(), request) {
            Err(Error::Thread(cause)) if self.does_without_workers => {
                let cause = format!("a worker thread could not be started: {cause}");
                self.usage.fallback.get_or_insert(cause);
                // The engine leaves a request without flops to the calling thread.
                (request.workload.flops, request.cpu_only) = (0.0, true);
                ask(self.required_engine(), request)
            }
            answer => answer,
        }
    }
}

/// The engine takes the first use of each, so those that write come first.
fn residents_among<'m>(
    operands: impl Iterator<Item = MatrixRef<'m>>,
    writing: Intent,
) -> SmallVec<[ResidentUse<'m>; 4]> {
    let intent = |operand: MatrixRef| if operand.is_writable() { writing } else { Intent::Read };
    let mut uses: SmallVec<[_; 4]> =
        operands.filter_map(|operand| Some((operand.resident?, intent(operand)))).collect();
    uses.sort_by_key(|(_, intent)| *intent == Intent::Read);
    uses
}
