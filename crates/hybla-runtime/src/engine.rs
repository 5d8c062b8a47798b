//! Owns the workers and devices, and starts each only when a call needs it.

use std::sync::{Arc, OnceLock};

use hybla_device::Context;
use hybla_device::cuda::{self, CudaDevice};
use hybla_device::emulated::{EmulatedDevice, Emulation};

use crate::cpu::{Pool, is_worker};
use crate::dispatch::Dispatcher;
use crate::gpu::Station;
use crate::graph::Crew;
use crate::rates::Backlog;
use crate::resident::Attachment;
use crate::{Error, Graph, Machine, Pin, ResidentUse, Usage};
use hybla_tile::Block;

/// Below this, waking a worker costs more than it saves.
const INLINE_FLOPS: f64 = 1e6;
/// Below this, the calling thread runs the tasks in order, and the workers only help with kernels.
const SCHEDULED_FLOPS: f64 = 2e8;
/// Below this, no device can make up for its latency.
const DEVICE_FLOPS: f64 = 4e6;
/// Starting CUDA takes most of a second, so `Auto` waits until the calls add up to this.
const SECONDS_OF_CPU_WORK_BEFORE_CUDA: f64 = 0.05;

/// Which devices to use.
#[derive(Clone, Debug)]
pub enum Devices {
    /// Every GPU that works, or else the CPU alone.
    Auto,
    /// The CPU alone.
    None,
    /// These GPUs, or all if the list is empty. A failure to start one is an error.
    Cuda(Vec<usize>),
    /// One emulated device for each entry.
    Emulated(Vec<Emulation>),
}

/// Settings that have been checked.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The devices.
    pub devices: Devices,
    /// CPU workers; at least one.
    pub threads: usize,
    /// The fraction of the flops to force onto the devices.
    pub share: Option<f64>,
    /// The tile width to force. It also turns the inline path off.
    pub tile: Option<usize>,
    /// The most memory for tiles on each device.
    pub device_memory: Option<usize>,
}

/// What the engine must know about a call before it sees the tasks.
#[derive(Clone, Copy, Default)]
pub struct Request<'r> {
    /// Their rough total.
    pub flops: f64,
    /// The resident matrices that the graph's blocks lie in.
    pub residents: &'r [ResidentUse<'r>],
    /// Whether the work is no reason to start a device, as with a copy.
    pub cpu_only: bool,
    /// Whether it goes to the workers however few its flops, since they may not tell its size.
    pub always_scheduled: bool,
}

/// The devices in service, and the first reason why another is not.
struct Fleet {
    stations: Vec<Station>,
    failure: Option<String>,
}

/// Runs graphs, from any number of threads at once.
pub struct Engine {
    settings: Settings,
    /// Declared before the pool, whose workers may hold the last references to the links.
    fleet: OnceLock<Fleet>,
    pool: OnceLock<Result<Pool, Error>>,
    work_before_cuda: Backlog,
}

impl Engine {
    /// Starts no thread and creates no context, but checks that the GPUs it must use exist.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        if let Devices::Cuda(_) = settings.devices {
            open(&settings.devices)
                .into_iter()
                .try_for_each(|device| device.map(drop))
                .map_err(Error::Unavailable)?;
        }
        Ok(Self {
            settings,
            fleet: OnceLock::new(),
            pool: OnceLock::new(),
            work_before_cuda: Backlog::default(),
        })
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Starts the workers and devices now, and tells which devices are in service.
    pub fn start(&self) -> Result<Usage, Error> {
        self.run_on(Some(self.pool()?), Some(self.fleet()?), true, &[], |_| {})
    }

    /// Page-locks the memory that a block spans. `None` when there is no device, or it refuses.
    pub fn pin(&self, memory: Block) -> Result<Option<Pin>, Error> {
        let station = if self.allows_devices() { self.fleet()?.in_service().next() } else { None };
        Ok(station.and_then(|station| Pin::new(&station.context, memory)))
    }

    /// Runs the tasks that `submit` gives to a graph.
    pub fn run<'m>(
        &self,
        request: Request,
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result<Usage, Error> {
        let Settings { share, tile, .. } = self.settings;
        // A task's body that waited for other tasks could leave no worker to run them.
        let may_wait = !is_worker();
        let is_large = request.always_scheduled || request.flops >= DEVICE_FLOPS;
        let uses_devices = may_wait
            && !request.cpu_only
            && self.allows_devices()
            && (tile.is_some()
                || share.is_some()
                || (is_large && self.has_earned_devices(request.flops)));
        let fleet = uses_devices.then(|| self.fleet()).transpose()?;
        let is_scheduled = uses_devices
            || request.always_scheduled
            || tile.is_some()
            || request.flops >= SCHEDULED_FLOPS;
        let is_shared = request.flops >= INLINE_FLOPS && self.settings.threads > 1;
        let pool = (may_wait && (is_scheduled || is_shared)).then(|| self.pool()).transpose()?;
        self.run_on(pool, fleet, is_scheduled, request.residents, submit)
    }

    fn run_on<'m>(
        &self,
        pool: Option<&Pool>,
        fleet: Option<&Fleet>,
        is_scheduled: bool,
        residents: &[ResidentUse],
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result<Usage, Error> {
        let stations: Vec<&Station> = fleet.into_iter().flat_map(Fleet::in_service).collect();
        let attachments = Attachment::all(residents, &stations)?;
        let mut graph = match pool {
            Some(pool) if is_scheduled => Graph::new(
                self.machine(&stations, &attachments),
                Crew::Scheduler(Box::new(Dispatcher::new(
                    pool,
                    stations,
                    &attachments,
                    self.settings.share,
                ))),
            ),
            _ => Graph::new(
                Machine { threads: pool.map_or(1, Pool::size), ..Machine::INLINE },
                Crew::Caller(pool),
            ),
        };
        submit(&mut graph);
        let outcome = graph.finish();
        attachments.into_iter().for_each(|attachment| attachment.conclude(outcome.as_ref().err()));
        Ok(Usage { fallback: fleet.and_then(Fleet::first_failure), ..outcome? })
    }

    fn machine(&self, stations: &[&Station], attachments: &[Attachment]) -> Machine {
        let smallest_cap =
            stations.iter().map(|station| station.memory.cap()).min().unwrap_or(usize::MAX);
        Machine {
            threads: self.settings.threads,
            runs_in_order: false,
            devices: stations.len(),
            device_memory: smallest_cap
                .saturating_sub(attachments.iter().map(Attachment::mirrored_bytes).sum()),
            forced_tile: self.settings.tile,
            forced_split: !stations.is_empty()
                && self.settings.share.is_some_and(|share| share < 1.0),
        }
    }

    fn allows_devices(&self) -> bool {
        !matches!(self.settings.devices, Devices::None) && self.settings.share != Some(0.0)
    }

    fn has_earned_devices(&self, flops: f64) -> bool {
        if !matches!(self.settings.devices, Devices::Auto) || self.fleet.get().is_some() {
            return true;
        }
        let rate =
            crate::rates::Rates::new(self.settings.threads).team_rate(hybla_tile::Element::F64);
        self.work_before_cuda.charge(flops / rate);
        self.work_before_cuda.seconds() >= SECONDS_OF_CPU_WORK_BEFORE_CUDA
    }

    fn pool(&self) -> Result<&Pool, Error> {
        self.pool.get_or_init(|| Pool::start(self.settings.threads)).as_ref().map_err(Clone::clone)
    }

    fn fleet(&self) -> Result<&Fleet, Error> {
        let pool = self.pool()?;
        let fleet = self.fleet.get_or_init(|| Fleet::start(&self.settings, pool));
        match (&fleet.failure, &self.settings.devices) {
            (Some(failure), Devices::Cuda(_) | Devices::Emulated(_)) => {
                Err(Error::Unavailable(failure.clone()))
            }
            _ => Ok(fleet),
        }
    }
}

impl Fleet {
    fn start(settings: &Settings, pool: &Pool) -> Self {
        let mut fleet = Self { stations: Vec::new(), failure: None };
        for context in open(&settings.devices) {
            match context.and_then(|context| Station::start(&context, pool, settings.device_memory))
            {
                Ok(station) => fleet.stations.push(station),
                Err(failure) => drop(fleet.failure.get_or_insert(failure)),
            }
        }
        fleet
    }

    fn in_service(&self) -> impl Iterator<Item = &Station> {
        self.stations.iter().filter(|station| station.context.fault().is_none())
    }

    fn first_failure(&self) -> Option<String> {
        let fault = |station: &Station| {
            Some(Error::device(station.context.info(), station.context.fault()?).to_string())
        };
        self.failure.clone().or_else(|| self.stations.iter().find_map(fault))
    }
}

fn open(devices: &Devices) -> Vec<Result<Arc<Context>, String>> {
    let gpu =
        |ordinal| CudaDevice::open(ordinal).map(Context::new).map_err(|cause| cause.to_string());
    let emulated = |(ordinal, emulation)| Ok(Context::new(EmulatedDevice::new(ordinal, emulation)));
    match devices {
        Devices::None => Vec::new(),
        Devices::Emulated(emulations) => {
            emulations.iter().cloned().enumerate().map(emulated).collect()
        }
        Devices::Cuda(ordinals) if !ordinals.is_empty() => {
            ordinals.iter().copied().map(gpu).collect()
        }
        Devices::Auto | Devices::Cuda(_) => match cuda::installation() {
            Ok(found) => (0..found.device_count).map(gpu).collect(),
            Err(cause) => vec![Err(cause.to_string())],
        },
    }
}
