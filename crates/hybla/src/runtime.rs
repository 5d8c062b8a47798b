//! The handle on workers and devices that every routine runs through.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use hybla_runtime::fork::{Once, PerProcess};
use hybla_runtime::{Engine, Settings};

use crate::settings::check_threads;
use crate::{Report, Result, RuntimeBuilder};

/// CPU workers and devices, with the routines as methods.
///
/// Clones share them, and they stop when the last clone is dropped. An idle runtime uses no CPU.
///
/// In the child of a `fork` it goes on with new workers, and without its devices and its trace.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) engine: Arc<OwnEngine>,
    pub(crate) log: bool,
    pub(crate) mixed_precision: Option<bool>,
}

/// Dereferences to the engine of the process that asks.
pub(crate) struct OwnEngine(PerProcess<Engine>);

impl Deref for OwnEngine {
    type Target = Engine;

    #[inline]
    fn deref(&self) -> &Engine {
        self.0.get(Engine::after_fork)
    }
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
    #[inline]
    pub fn global() -> Result<&'static Self> {
        static GLOBAL: Once<Result<Runtime>> = Once::new();
        GLOBAL.get_or_init(|| Self::builder().build()).as_ref().map_err(Clone::clone)
    }

    /// The number of CPU workers.
    pub fn threads(&self) -> usize {
        self.engine.threads()
    }

    /// Changes the number of CPU workers for the calls that begin from now on, on all clones. It is
    /// capped by the usable cores, or by the number that the runtime was built with if that is more.
    ///
    /// ```
    /// let runtime = hybla::Runtime::builder().threads(4).build()?;
    /// runtime.set_threads(1)?;
    /// assert_eq!(runtime.threads(), 1);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`](crate::Error::InvalidSetting) for a number that [`RuntimeBuilder::threads`] would refuse.
    pub fn set_threads(&self, threads: usize) -> Result<()> {
        check_threads(threads).map(|()| self.engine.set_threads(threads))
    }

    /// Starts the workers and devices now, so that no later call pays for it. The report lists the
    /// devices in service, and says why any other is not.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceUnavailable`](crate::Error::DeviceUnavailable) or [`Error::ThreadRefused`](crate::Error::ThreadRefused).
    pub fn warm_up(&self) -> Result<Report> {
        let started = Instant::now();
        let usage = self.engine.start()?;
        Ok(Report::new(started.elapsed(), usage))
    }

    /// A description, for people, of what each worker, running call and waiting task is doing or
    /// waiting for. Any thread may ask at any time. Its wording may change between releases.
    pub fn status(&self) -> String {
        self.engine.status()
    }

    pub(crate) fn new(
        settings: Settings,
        log: bool,
        mixed_precision: Option<bool>,
    ) -> Result<Self> {
        let engine = Engine::new(settings)?;
        Ok(Self { engine: Arc::new(OwnEngine(PerProcess::new(engine))), log, mixed_precision })
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Runtime").field(self.engine.settings()).finish()
    }
}
