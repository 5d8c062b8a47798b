//! The handle on workers and devices that every routine runs through.

use std::fmt;
use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hybla_runtime::{Engine, Graph, Settings, Usage};
use hybla_tile::Element;

use crate::{Error, Report, Result, RuntimeBuilder};

/// CPU workers and devices, with the routines as methods.
///
/// Clones share them, and they stop when the last clone is dropped. An idle runtime uses no CPU.
#[derive(Clone)]
pub struct Runtime {
    engine: Arc<Engine>,
    log: bool,
}

/// One call of a routine, for its log line and to judge what it is worth starting.
pub(crate) struct Invocation<'s> {
    pub(crate) routine: &'static str,
    pub(crate) element: Element,
    pub(crate) sizes: &'s [(&'static str, usize)],
    pub(crate) multiply_adds: f64,
    pub(crate) started: Instant,
}

impl Runtime {
    /// Starts describing a runtime with settings of its own.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// The runtime behind the free functions. It reads the environment once, on first use.
    ///
    /// # Errors
    ///
    /// As [`RuntimeBuilder::build`].
    pub fn global() -> Result<&'static Self> {
        static GLOBAL: OnceLock<Result<Runtime>> = OnceLock::new();
        GLOBAL.get_or_init(|| Self::builder().build()).as_ref().map_err(Clone::clone)
    }

    /// The number of CPU workers.
    pub fn threads(&self) -> usize {
        self.engine.settings().threads
    }

    /// Starts the workers and devices now, so that no later call pays for it. The report lists the
    /// devices in service, and says why any other is not.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceUnavailable`] or [`Error::ThreadRefused`].
    pub fn warm_up(&self) -> Result<Report> {
        let started = Instant::now();
        let usage = self.engine.start().map_err(Error::from_runtime)?;
        Ok(Report::new(started.elapsed(), usage))
    }

    pub(crate) fn new(settings: Settings, log: bool) -> Result<Self> {
        Ok(Self { engine: Arc::new(Engine::new(settings).map_err(Error::from_runtime)?), log })
    }

    pub(crate) fn run<'m>(
        &self,
        call: Invocation,
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result<Report> {
        let usage =
            self.engine.run(call.multiply_adds * call.element.flops_per_multiply_add(), submit);
        self.conclude(call, usage)
    }

    /// For work on `entries` entries that is bound by memory, and so never goes to a device.
    pub(crate) fn run_on_cpu<'m>(
        &self,
        entries: usize,
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result<()> {
        const FLOPS_AS_SLOW_AS_AN_ENTRY: f64 = 16.0;
        self.engine
            .run_on_cpu(entries as f64 * FLOPS_AS_SLOW_AS_AN_ENTRY, submit)
            .map(drop)
            .map_err(Error::from_runtime)
    }

    fn conclude(
        &self,
        call: Invocation,
        usage: std::result::Result<Usage, hybla_runtime::Error>,
    ) -> Result<Report> {
        let outcome = usage
            .map(|usage| Report::new(call.started.elapsed(), usage))
            .map_err(Error::from_runtime);
        if self.log {
            // A closed standard error must not fail the call, as `eprintln!` would.
            drop(std::io::stderr().write_all(log_line(&call, &outcome).as_bytes()));
        }
        outcome
    }
}

fn log_line(call: &Invocation, outcome: &Result<Report>) -> String {
    let sizes: String = call.sizes.iter().map(|(name, size)| format!(" {name}={size}")).collect();
    let result = match outcome {
        Ok(report) => {
            let fallback =
                report.fallback().map_or_else(String::new, |cause| format!(" ({cause})"));
            format!("seconds={:.6} gpu_share={:.2}{fallback}", report.seconds(), report.gpu_share())
        }
        Err(error) => format!("failed: {error}"),
    };
    format!("hybla: {} {}{sizes} {result}\n", call.routine, call.element.name())
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Runtime").field(self.engine.settings()).finish()
    }
}
