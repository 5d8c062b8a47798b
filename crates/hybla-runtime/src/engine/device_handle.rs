//! A device for an algorithm that lays out its own data there, instead of naming tiles.
//!
//! Its kernels still go through the cuBLAS worker and its memory comes from the device's pool. The
//! algorithm orders its own work: all but a [`PendingDownload`] are over when they return.

use std::sync::Arc;

use hybla_device::Direction;
use hybla_tile::{Block, DeviceError, Kernels};
use smallvec::SmallVec;

use crate::error::Error;
use crate::executors::{DeviceState, Fit, Lease, class_within, size_class};
use crate::graph::{BoundTask, Scope, Task, Transfer, Work};
use crate::observe::{Tally, Trace, TraceFile, Usage, is_worker};
use crate::placement::{Cost, TaskProfile};

/// One device of an engine, which must outlive it.
#[derive(Clone)]
pub struct DeviceHandle {
    pub(super) device: Arc<DeviceState>,
    pub(super) trace_file: Option<Arc<TraceFile>>,
}

/// One call's use of a device.
pub struct DeviceCall<'o> {
    handle: &'o DeviceHandle,
    routine: &'static str,
    trace: Option<Arc<Trace>>,
    tally: Tally,
}

/// A block of the host's, and one of the same shape on the device.
pub type BlockPair<'a> = (Block<'a>, Block<'a>);

/// Downloads that are under way. Dropping it waits for them.
pub struct PendingDownload(Scope);

impl DeviceHandle {
    /// The device's name, as errors give it.
    pub fn label(&self) -> &str {
        self.device.label()
    }

    /// The failure that put the device out of service, and took all that was on it.
    pub fn fault(&self) -> Option<Error> {
        Error::fault_of(&self.device.context)
    }

    /// The bytes that could be leased if no others were.
    pub fn cap(&self) -> usize {
        self.device.memory.cap()
    }

    /// The bytes that could be leased now, without disturbing a resident matrix.
    pub fn room(&self) -> usize {
        self.device.memory.room()
    }

    /// At least this many bytes, or `None` if there is no room.
    pub fn lease(&self, bytes: usize) -> Option<Lease> {
        self.device.memory.lease(bytes, Fit::Exact)
    }

    /// What a lease of this many bytes takes from the room.
    pub fn lease_size(bytes: usize) -> usize {
        size_class(bytes)
    }

    /// The largest lease that takes no more than this from the room.
    pub fn largest_lease_within(bytes: usize) -> usize {
        class_within(bytes)
    }

    /// Begins a call, which a trace knows by this name.
    pub fn begin_call(&self, routine: &'static str) -> Result<DeviceCall<'_>, Error> {
        if is_worker() {
            return Err(Error::Nested);
        }
        if self.device.context.is_inherited() {
            return Err(Error::Lost("it was on a device when this process was forked".into()));
        }
        let trace = self.trace_file.as_ref().map(|file| Trace::begin(file, routine));
        Ok(DeviceCall { handle: self, routine, trace, tally: Tally::default() })
    }
}

impl DeviceCall<'_> {
    /// Copies each host block to its device block.
    pub fn upload(&mut self, pairs: &[BlockPair]) -> Result<(), Error> {
        self.copy(Direction::Up, pairs)
    }

    /// Copies each device block to its host block.
    pub fn download(&mut self, pairs: &[BlockPair]) -> Result<(), Error> {
        self.copy(Direction::Down, pairs)
    }

    /// Has the workers download a block while this thread goes on.
    ///
    /// # Safety
    ///
    /// Both blocks must be left alone until the download has been dropped, and it must not leak.
    pub unsafe fn start_download(&mut self, pair: BlockPair) -> PendingDownload {
        let (transfers, scope) = (self.transfers(Direction::Down, &[pair]), self.scope());
        self.handle.device.start_copies(&scope, transfers);
        PendingDownload(scope)
    }

    /// Runs kernels on one stream, and waits for them. The body may stop early once the caller's
    /// watch is cancelled, since that is then the outcome.
    pub fn run(
        &mut self,
        name: &'static str,
        body: impl Fn(&mut dyn Kernels) -> Result<(), DeviceError> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let task =
            Task::new(Cost::memory_bound(), [], move |kernels, []| body(kernels)).named(name);
        let profile = TaskProfile::new(self.routine, task.cost, std::iter::empty());
        let (work, scope) =
            (Work::Task(BoundTask::new(&task, SmallVec::new(), profile)), self.scope());
        let call = &scope.call;
        scope.start(self.handle.device.clone(), work, None, &[]);
        self.tally.tasks += 1;
        call.wait_briefly_awake();
        if call.is_halted() { call.outcome() } else { Ok(()) }
    }

    /// What it has done, given the flops of the kernels that it ran.
    pub fn usage(&self, flops: f64) -> Usage {
        let tally =
            Tally { flops, peak_bytes: self.handle.device.memory.peak() as u64, ..self.tally };
        Usage {
            devices: vec![(Arc::clone(&self.handle.device.context), tally)],
            ..Usage::default()
        }
    }

    fn copy(&mut self, direction: Direction, pairs: &[BlockPair]) -> Result<(), Error> {
        let (transfers, scope, device) =
            (self.transfers(direction, pairs), self.scope(), &self.handle.device);
        let bytes: usize = transfers.iter().map(|transfer| transfer.host.bytes()).sum();
        if bytes > device.context.info().chunk_bytes {
            return device.copy(scope, transfers);
        }
        device.link.copy_express(&scope.call, &transfers);
        self.handle.fault().map_or_else(|| scope.call.outcome(), Err)
    }

    fn scope(&self) -> Scope {
        self.handle.device.link.workers.calls.begin(self.routine, self.trace.clone())
    }

    /// The blocks are detached, so the transfers must be over before the borrow is.
    fn transfers(&mut self, direction: Direction, pairs: &[BlockPair]) -> Vec<Transfer> {
        let Tally { bytes_up, bytes_down, .. } = &mut self.tally;
        let moved = if direction == Direction::Up { bytes_up } else { bytes_down };
        let transfer = |&(host, device): &BlockPair| {
            assert_eq!(
                (host.rows(), host.cols(), host.element()),
                (device.rows(), device.cols(), device.element())
            );
            *moved += host.bytes() as u64;
            // SAFETY: each caller waits for the transfers, or has its own caller promise to.
            unsafe { Transfer { direction, host: host.detached(), device: device.detached() } }
        };
        pairs.iter().filter(|pair| !pair.0.is_empty()).map(transfer).collect()
    }
}

impl Drop for DeviceCall<'_> {
    fn drop(&mut self) {
        self.trace.iter().for_each(|trace| trace.end());
    }
}

impl PendingDownload {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_complete(&self) -> bool {
        self.0.call.is_idle()
    }

    /// Blocks until the host's block is whole.
    pub fn wait(self) -> Result<(), Error> {
        self.0.call.wait_for_all();
        self.0.call.outcome()
    }
}
