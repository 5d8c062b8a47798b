//! Everything that serves one device.

mod chunks;
mod courier;
mod escrow;
mod inbox;
mod link;
mod memory;
mod self_test;
mod size_class;
mod slot;
mod stopwatch;
mod worker;

use std::sync::Arc;

use hybla_device::sync::mpsc;
use hybla_device::sync::thread::JoinHandle;
use hybla_device::{Context, fork};

pub(crate) use self::escrow::{Escrow, EscrowPool};
pub(crate) use self::inbox::Inbox;
pub(crate) use self::link::Link;
pub use self::memory::Lease;
pub(crate) use self::memory::{Fit, MemoryPool};
pub(crate) use self::size_class::{class_within, size_class};
use crate::cpu::Queues;
use crate::policy::{Model, Speed};
use crate::{Settings, Tally};

/// cuBLAS and our kernels count rows, columns and pitches in 32 bits, and the kernels round up.
pub(crate) const LARGEST_DEVICE_DIMENSION: usize = 1 << 30;

/// A device in service: its cuBLAS worker, its link and its memory.
pub(crate) struct Station {
    pub(crate) context: Arc<Context>,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) link: Arc<Link>,
    pub(crate) memory: Arc<MemoryPool>,
    pub(crate) escrow: Arc<EscrowPool>,
    pub(crate) speed: Arc<Speed>,
    worker: Option<JoinHandle<()>>,
}

impl Station {
    /// Returns once the worker has its handles and has multiplied two small matrices correctly.
    pub(crate) fn start(
        context: &Arc<Context>,
        workers: &Arc<Queues>,
        settings: &Settings,
    ) -> Result<Self, String> {
        let label = &context.info().label;
        let describe =
            |cause: &dyn std::fmt::Display| format!("{label} could not be started: {cause}");
        let link = Link::new(context, workers, settings).map_err(|error| describe(&error))?;
        let (inbox, memory) = (
            Arc::new(Inbox::new(&link)),
            MemoryPool::new(context, settings.device_memory, settings.device_neighbours),
        );
        let escrow = EscrowPool::new(context);

        let (report, started) = mpsc::channel();
        let shared = (Arc::clone(&inbox), Arc::clone(&memory), Arc::clone(&escrow));
        let run = move || worker::run(&shared.0, &shared.1, &shared.2, report);
        let worker =
            fork::spawn(format!("hybla-{label}"), run).map_err(|error| describe(&error))?;
        let (info, simulation) = (context.info(), settings.simulation.as_ref());
        let single_speedup =
            simulation.map_or(info.single_rate / info.double_rate, |it| it.device_single_speedup());
        let station = Self {
            context: Arc::clone(context),
            inbox,
            link,
            memory,
            escrow,
            speed: Arc::new(Speed::new(Model::device(info.double_rate, single_speedup))),
            worker: Some(worker),
        };
        match started.recv() {
            Ok(outcome) => outcome.map(|()| station).map_err(|error| describe(&error)),
            Err(mpsc::RecvError) => Err(describe(&"its worker panicked")),
        }
    }

    pub(crate) fn empty_tally(&self) -> (Arc<Context>, Tally) {
        (Arc::clone(&self.context), Tally::default())
    }
}

impl Drop for Station {
    fn drop(&mut self) {
        self.memory.tenants().iter().for_each(|tenant| tenant.leave(&self.link));
        // A panic of the worker has already failed the start or the call that caused it.
        fork::join(self.worker.take(), || self.inbox.close());
    }
}
