//! The devices, and how they are started.

use std::sync::{Arc, OnceLock};

use hybla_device::cuda::{self, CudaDevice, Unavailable};
use hybla_device::emulated::EmulatedDevice;
use hybla_device::sync::Mutex;
use hybla_device::sync::thread::JoinHandle;
use hybla_device::{Context, fork};
use hybla_tile::HeldExceptions;

use crate::cpu::Queues;
use crate::gpu::Station;
use crate::{Devices, Error, Settings};

/// A process that has started CUDA also pays for it when it exits, so optional devices are left
/// alone until its calls add up to this.
const SECONDS_OF_CPU_WORK_BEFORE_START: f64 = 0.25;

/// The devices that were started, and the first reason why another was not.
#[derive(Default)]
pub(crate) struct Roster {
    stations: Vec<Station>,
    pub(crate) failure: Option<String>,
}

/// Starts the devices once, on the thread that needs them or in the background.
#[derive(Default)]
pub(crate) struct Fleet {
    roster: Arc<OnceLock<Roster>>,
    starter: Mutex<Option<JoinHandle<()>>>,
    seconds_without_it: Mutex<f64>,
}

impl Fleet {
    /// It starts nothing. Where a fork has settled the matter, the start is over at once.
    pub(crate) fn new(settings: &Settings) -> Self {
        let fleet = Self::default();
        let is_cuda = matches!(settings.devices, Devices::Cuda(_));
        if matches!(settings.devices, Devices::LeftBehind) || is_cuda && cuda::is_inherited() {
            let failure = Some(Unavailable::Forked.to_string());
            fleet.roster.get_or_init(|| Roster { failure, ..Roster::default() });
        }
        fleet
    }

    /// `None` until the start is over.
    pub(crate) fn roster(&self) -> Option<&Roster> {
        self.roster.get()
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.starter.lock().is_some() && self.roster().is_none()
    }

    /// Adds the modelled length of a finished call that could have used devices.
    pub(crate) fn note_work_without_it(&self, seconds: f64) {
        *self.seconds_without_it.lock() += seconds;
    }

    /// For a call that would take the team this long.
    pub(crate) fn is_worth_starting(&self, seconds: f64) -> bool {
        seconds + *self.seconds_without_it.lock() >= SECONDS_OF_CPU_WORK_BEFORE_START
    }

    pub(crate) fn start(&self, settings: &Settings, workers: &Arc<Queues>) -> &Roster {
        self.roster.get_or_init(|| Roster::start(settings, workers))
    }

    /// With no driver, or no thread to spare, the start is over when this returns.
    pub(crate) fn start_in_background(&self, settings: &Settings, workers: &Arc<Queues>) {
        let mut starter = self.starter.lock();
        if starter.is_some() {
            return;
        }
        if !matches!(settings.devices, Devices::Cuda(_)) || cuda::has_driver() {
            let (roster, settings, workers) =
                (Arc::clone(&self.roster), settings.clone(), Arc::clone(workers));
            let start = move || _ = roster.get_or_init(|| Roster::start(&settings, &workers));
            *starter = fork::spawn("hybla-start".into(), start).ok();
        }
        if starter.is_none() {
            self.start(settings, workers);
        }
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        // If it panicked, there are no devices, and the calls have managed without.
        drop(self.starter.get_mut().take().map(JoinHandle::join));
    }
}

impl Roster {
    fn start(settings: &Settings, workers: &Arc<Queues>) -> Self {
        let (mut roster, _exceptions) = (Self::default(), HeldExceptions::new());
        for context in open(settings) {
            match context.and_then(|context| Station::start(&context, workers, settings)) {
                Ok(station) => roster.stations.push(station),
                Err(failure) => drop(roster.failure.get_or_insert(failure)),
            }
        }
        roster
    }

    pub(crate) fn in_service(&self) -> impl Iterator<Item = &Station> {
        self.stations.iter().filter(|station| station.context.fault().is_none())
    }

    pub(crate) fn first_failure(&self) -> Option<String> {
        let fault = |station: &Station| Some(Error::fault_of(&station.context)?.to_string());
        self.failure.clone().or_else(|| self.stations.iter().find_map(fault))
    }
}

/// Describes the devices that the settings name, and creates no context.
pub(crate) fn open(settings: &Settings) -> Vec<Result<Arc<Context>, String>> {
    let gpu = |ordinal| {
        let device = CudaDevice::open(ordinal, settings.multiprocessors);
        device.map(Context::new).map_err(|cause| cause.to_string())
    };
    let emulated = |(ordinal, emulation)| Ok(Context::new(EmulatedDevice::new(ordinal, emulation)));
    match &settings.devices {
        Devices::None | Devices::LeftBehind => Vec::new(),
        Devices::Emulated(emulations) => {
            emulations.iter().cloned().enumerate().map(emulated).collect()
        }
        Devices::Cuda(ordinals) if !ordinals.is_empty() => {
            ordinals.iter().copied().map(gpu).collect()
        }
        Devices::Cuda(_) => match cuda::installation() {
            Ok(found) => (0..found.device_count).map(gpu).collect(),
            Err(cause) => vec![Err(cause.to_string())],
        },
    }
}
