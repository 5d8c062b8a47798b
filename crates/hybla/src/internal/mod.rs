//! The routines on raw blocks and on factors made elsewhere, for `hybla-blas`, and what `hybla-mpi` needs.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. Callers check shapes,
//! and keep [`Block`]'s invariants.

mod factorizations;
mod level3;
mod node;
mod reflectors;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use hybla_dense::Factor;
use hybla_device::emulated::Emulation;
pub use hybla_runtime::fork::{apart_from_forks, print};
use hybla_runtime::{Graph, Request, Usage, Workload};
pub use hybla_tile::{Block, Coefficient, Element, Order, Stored, Structure, unblocked};
use hybla_tile::{DeviceError, Kernels};

pub use self::node::{NodeShare, gpus_to_share, run_with_external_tasks, sharing_a_node};
pub use self::reflectors::Reflectors;
use crate::cancellation::on_this_thread;
pub use crate::factor::downward_exchanges;
use crate::invocation::{Invocation, log_line};
use crate::{Error, Report, Result, Runtime, RuntimeBuilder};

/// Puts these emulated devices in place of those that the settings name.
pub fn emulating(mut builder: RuntimeBuilder, emulations: Vec<Emulation>) -> RuntimeBuilder {
    builder.emulations = emulations;
    builder
}

/// Lets a device's failure fail a dense call, so that the cost of recovery can be measured.
pub fn without_recovery(mut builder: RuntimeBuilder) -> RuntimeBuilder {
    builder.forgoes_recovery = true;
    builder
}

/// Several steps that count as one call. They print nothing, and their work adds up.
pub struct Job<'r> {
    runtime: &'r Runtime,
    usage: Usage,
}

impl<'r> Job<'r> {
    /// One that has done nothing yet.
    #[inline]
    pub fn new(runtime: &'r Runtime) -> Self {
        Self { runtime, usage: Usage::default() }
    }

    /// Whether the settings ask for a line for each call.
    #[inline]
    pub fn is_logged(&self) -> bool {
        self.runtime.log
    }

    /// That line, for all steps together.
    pub fn log_line(
        &self,
        routine: &str,
        element: Element,
        sizes: &[(&str, usize)],
        time: Duration,
    ) -> String {
        log_line(routine, element, sizes, Ok(&Report::new(time, self.usage.clone())))
    }

    /// Whether a step is so small that it may skip the graph, and be computed by the caller.
    #[inline]
    pub fn is_immediate(&self, element: Element, multiply_adds: f64) -> bool {
        self.runtime.engine.is_immediate(multiply_adds * element.flops_per_multiply_add())
    }

    /// Calls kernels without a graph, which would take as long as a product of order 20.
    #[inline]
    fn run_immediately(
        &mut self,
        element: Element,
        multiply_adds: f64,
        body: impl FnOnce(&mut dyn Kernels) -> std::result::Result<(), DeviceError>,
    ) -> Result<()> {
        on_this_thread(|kernels| body(kernels))?;
        self.usage.cpu.flops += multiply_adds * element.flops_per_multiply_add();
        Ok(())
    }

    /// If the workers cannot be started, it runs on the calling thread.
    fn run<'m>(&mut self, step: &Invocation, submit: impl Fn(&mut Graph<'_, 'm>)) -> Result<()> {
        let attempt =
            |request| self.runtime.engine.run(request, &submit).map_err(Error::from_runtime);
        let usage = match attempt(self.request(step)) {
            Err(error @ Error::ThreadRefused { .. }) => {
                Usage { fallback: Some(error.to_string()), ..attempt(on_caller(step))? }
            }
            outcome => outcome?,
        };
        self.usage.add(usage);
        Ok(())
    }

    fn request(&self, step: &Invocation) -> Request<'static> {
        Request { workload: step.workload(), ..Request::default() }
    }
}

/// The engine leaves a request without flops to the calling thread.
fn on_caller(step: &Invocation) -> Request<'static> {
    let workload = Workload { flops: 0.0, ..step.workload() };
    Request { workload, cpu_only: true, ..Request::default() }
}
