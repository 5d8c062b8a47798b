//! The devices, and how they are started.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use hybla_device::cuda::{self, CudaDevice, Unavailable};
use hybla_device::emulated::EmulatedDevice;
use hybla_device::sync::thread::JoinHandle;
use hybla_device::sync::{Mutex, mpsc};
use hybla_device::{Context, fork};
use hybla_tile::HeldExceptions;

use super::cpu::Queues;
use super::device::{DeviceState, serve_device};
use crate::error::Error;
use crate::settings::{Devices, Settings};

/// A process that has started CUDA also pays for it when it exits, so optional devices are left
/// alone until its calls add up to this.
const SECONDS_OF_CPU_WORK_BEFORE_START: f64 = 0.25;

/// The devices that were started, and the first reason why another was not.
#[derive(Default)]
pub(crate) struct StartedDevices {
    devices: Vec<RunningDevice>,
    pub(crate) failure: Option<String>,
}

/// Starts the devices once, on the thread that needs them or in the background.
#[derive(Default)]
pub(crate) struct DeviceStartup {
    started: Arc<OnceLock<StartedDevices>>,
    starter: Mutex<Option<JoinHandle<()>>>,
    seconds_without_devices: Mutex<f64>,
}

impl DeviceStartup {
    /// It starts nothing. Where a fork has settled the matter, the start is over at once.
    pub(crate) fn new(settings: &Settings) -> Self {
        let startup = Self::default();
        let is_cuda = matches!(settings.devices, Devices::Cuda(_));
        if matches!(settings.devices, Devices::LeftBehind) || is_cuda && cuda::is_inherited() {
            let failure = Some(Unavailable::Forked.to_string());
            startup.started.get_or_init(|| StartedDevices { failure, ..StartedDevices::default() });
        }
        startup
    }

    /// `None` until the start is over.
    pub(crate) fn started(&self) -> Option<&StartedDevices> {
        self.started.get()
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.starter.lock().is_some() && self.started().is_none()
    }

    /// Adds the modelled length of a finished call that could have used devices.
    pub(crate) fn note_work_without_devices(&self, seconds: f64) {
        *self.seconds_without_devices.lock() += seconds;
    }

    /// For a call that would take the team this long.
    pub(crate) fn is_worth_starting(&self, seconds: f64) -> bool {
        seconds + *self.seconds_without_devices.lock() >= SECONDS_OF_CPU_WORK_BEFORE_START
    }

    pub(crate) fn start(&self, settings: &Settings, workers: &Arc<Queues>) -> &StartedDevices {
        self.started.get_or_init(|| StartedDevices::start(settings, workers))
    }

    /// With no driver, or no thread to spare, the start is over when this returns.
    pub(crate) fn start_in_background(&self, settings: &Settings, workers: &Arc<Queues>) {
        let mut starter = self.starter.lock();
        if starter.is_some() {
            return;
        }
        if !matches!(settings.devices, Devices::Cuda(_)) || cuda::has_driver() {
            let (started, settings, workers) =
                (Arc::clone(&self.started), settings.clone(), Arc::clone(workers));
            let start =
                move || _ = started.get_or_init(|| StartedDevices::start(&settings, &workers));
            *starter = fork::spawn("hybla-start".into(), start).ok();
        }
        if starter.is_none() {
            self.start(settings, workers);
        }
    }
}

impl Drop for DeviceStartup {
    fn drop(&mut self) {
        // If it panicked, there are no devices, and the calls have managed without.
        drop(self.starter.get_mut().take().map(JoinHandle::join));
    }
}

impl StartedDevices {
    fn start(settings: &Settings, workers: &Arc<Queues>) -> Self {
        let (mut started, _exceptions) = (Self::default(), HeldExceptions::new());
        for context in open_devices(settings) {
            match context.and_then(|context| RunningDevice::start(&context, workers, settings)) {
                Ok(device) => started.devices.push(device),
                Err(failure) => drop(started.failure.get_or_insert(failure)),
            }
        }
        started
    }

    pub(crate) fn in_service(&self) -> impl Iterator<Item = &Arc<DeviceState>> {
        self.devices
            .iter()
            .map(|device| &device.state)
            .filter(|device| device.context.fault().is_none())
    }

    pub(crate) fn first_failure(&self) -> Option<String> {
        let fault =
            |device: &RunningDevice| Some(Error::fault_of(&device.state.context)?.to_string());
        self.failure.clone().or_else(|| self.devices.iter().find_map(fault))
    }
}

/// A device with its cuBLAS worker, which ends when this is dropped.
struct RunningDevice {
    state: Arc<DeviceState>,
    worker: Option<JoinHandle<()>>,
}

impl RunningDevice {
    /// Returns once the worker has its handles and has multiplied two small matrices correctly.
    fn start(
        context: &Arc<Context>,
        workers: &Arc<Queues>,
        settings: &Settings,
    ) -> Result<Self, String> {
        let label = &context.info().label;
        let describe = |cause: &dyn Display| format!("{label} could not be started: {cause}");
        let state =
            DeviceState::new(context, workers, settings).map_err(|error| describe(&error))?;
        let (shared, (report, started)) = (Arc::clone(&state), mpsc::channel());
        let worker = fork::spawn(format!("hybla-{label}"), move || serve_device(&shared, report));
        let device = Self { state, worker: Some(worker.map_err(|error| describe(&error))?) };
        match started.recv() {
            Ok(outcome) => outcome.map(|()| device).map_err(|error| describe(&error)),
            Err(mpsc::RecvError) => Err(describe(&"its worker panicked")),
        }
    }
}

impl Drop for RunningDevice {
    fn drop(&mut self) {
        self.state.memory.evict_all();
        // A panic of the worker has already failed the start or the call that caused it.
        fork::join(self.worker.take(), || self.state.inbox.close());
        // A handle may keep the state alive, even in the child of a fork, which lacks this memory.
        self.state.host_buffers.trim();
    }
}

/// Describes the devices that the settings name, and creates no context.
pub(crate) fn open_devices(settings: &Settings) -> Vec<Result<Arc<Context>, String>> {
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
