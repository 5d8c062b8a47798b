//! A device for an algorithm that lays out its own data there, instead of naming tiles.
//!
//! Its kernels still go through the cuBLAS worker and its memory comes from the device's pool. The
//! algorithm orders its own steps: all but a [`PendingDownload`] are over when they return.

use std::sync::Arc;

use hybla_device::sync::Mutex;
use hybla_device::{Context, Direction};
use hybla_tile::{Block, DeviceError, Element, Kernels};

use crate::call::Call;
use crate::clock::Clock;
use crate::cpu::is_worker;
use crate::gpu::{Fit, Inbox, Lease, Link, MemoryPool, Station};
use crate::operation::Operation;
use crate::policy::{Demand, Place};
use crate::trace::Trace;
use crate::work::{BoundTask, Transfer, Work};
use crate::{Cost, Error, Tally, TraceFile, Usage};

/// One device of an engine, which must outlive it.
#[derive(Clone)]
pub struct DeviceHandle {
    context: Arc<Context>,
    inbox: Arc<Inbox>,
    link: Arc<Link>,
    memory: Arc<MemoryPool>,
    trace_file: Option<Arc<TraceFile>>,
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
pub struct PendingDownload(Arc<Call>);

impl DeviceHandle {
    pub(crate) fn new(station: &Station, trace_file: Option<Arc<TraceFile>>) -> Self {
        Self {
            context: Arc::clone(&station.context),
            inbox: Arc::clone(&station.inbox),
            link: Arc::clone(&station.link),
            memory: Arc::clone(&station.memory),
            trace_file,
        }
    }

    /// The device's name, as errors give it.
    pub fn label(&self) -> &str {
        &self.context.info().label
    }

    /// The failure that put the device out of service, and took all that was on it.
    pub fn fault(&self) -> Option<Error> {
        Error::fault_of(&self.context)
    }

    /// The bytes that could be leased if no others were.
    pub fn cap(&self) -> usize {
        self.memory.cap()
    }

    /// The bytes that could be leased now, without disturbing a resident matrix.
    pub fn room(&self) -> usize {
        self.memory.room()
    }

    /// At least this many bytes, or `None` if there is no room.
    pub fn lease(&self, bytes: usize) -> Option<Lease> {
        self.memory.lease(bytes, Fit::Exact)
    }

    /// What a lease of this many bytes takes from the room.
    pub fn lease_size(bytes: usize) -> usize {
        crate::gpu::size_class(bytes)
    }

    /// The largest lease that takes no more than this from the room.
    pub fn largest_lease_within(bytes: usize) -> usize {
        crate::gpu::class_within(bytes)
    }

    /// Begins a call, which a trace knows by this name.
    pub fn begin_call(&self, routine: &'static str) -> Result<DeviceCall<'_>, Error> {
        if is_worker() {
            return Err(Error::Nested);
        }
        if self.context.is_inherited() {
            return Err(Error::Lost("it was on a device when this process was forked".into()));
        }
        let trace = self.trace_file.as_ref().map(|file| Trace::begin(file, routine));
        Ok(DeviceCall { handle: self, routine, trace, tally: Tally::default() })
    }
}

impl DeviceCall<'_> {
    /// Copies each host block to its device block.
    pub fn upload(&mut self, pairs: &[BlockPair]) -> Result<(), Error> {
        self.carry(Direction::Up, pairs)
    }

    /// Copies each device block to its host block.
    pub fn download(&mut self, pairs: &[BlockPair]) -> Result<(), Error> {
        self.carry(Direction::Down, pairs)
    }

    /// Has the workers download a block while this thread goes on.
    ///
    /// # Safety
    ///
    /// Both blocks must be left alone until the download has been dropped, and it must not leak.
    pub unsafe fn start_download(&mut self, pair: BlockPair) -> PendingDownload {
        let (transfers, call) = (self.transfers(Direction::Down, &[pair]), self.call());
        self.handle.link.start(&call, transfers);
        PendingDownload(call)
    }

    /// Runs kernels on one stream, and waits for them. The body may stop early once the caller's
    /// watch is cancelled, since that is then the outcome.
    pub fn run(
        &mut self,
        name: &'static str,
        body: impl Fn(&mut dyn Kernels) -> Result<(), DeviceError> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let demand = Demand {
            routine: self.routine,
            cost: Cost::memory_bound(),
            element: Element::F64,
            bytes: 0,
        };
        let body =
            Mutex::new(Some(
                Arc::new(move |kernels: &mut dyn Kernels, _: &[Block]| body(kernels)) as _
            ));
        let task = BoundTask { body, blocks: Default::default(), name, demand, urgent: false };
        let (work, call) = (Work::Device(Arc::clone(&self.handle.inbox), task), self.call());
        call.operation_started();
        Operation::start(&call, work, Place::Device(0), None, &[]);
        self.tally.tasks += 1;
        call.wait_briefly_awake();
        if call.is_halted() { call.outcome() } else { Ok(()) }
    }

    /// What it has done, given the flops of the kernels that it ran.
    pub fn usage(&self, flops: f64) -> Usage {
        let tally = Tally { flops, peak_bytes: self.handle.memory.peak() as u64, ..self.tally };
        Usage { devices: vec![(Arc::clone(&self.handle.context), tally)], ..Usage::default() }
    }

    fn carry(&mut self, direction: Direction, pairs: &[BlockPair]) -> Result<(), Error> {
        let (transfers, call) = (self.transfers(direction, pairs), self.call());
        self.handle.link.carry_promptly(&call, transfers)
    }

    fn call(&self) -> Arc<Call> {
        Call::new(Clock::Wall, self.trace.clone())
    }

    /// The blocks are detached, so the transfers must be over before the borrow is.
    fn transfers(&mut self, direction: Direction, pairs: &[BlockPair]) -> Vec<Transfer> {
        let moved = if direction == Direction::Up {
            &mut self.tally.bytes_up
        } else {
            &mut self.tally.bytes_down
        };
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
        self.0.is_idle()
    }

    /// Blocks until the host's block is whole.
    pub fn wait(self) -> Result<(), Error> {
        self.0.wait_for_at_most(0);
        self.0.outcome()
    }
}

impl Drop for PendingDownload {
    fn drop(&mut self) {
        self.0.wait_for_at_most(0);
    }
}
