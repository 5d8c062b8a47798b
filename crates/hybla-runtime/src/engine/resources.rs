//! The engine, which owns the workers and devices, and starts them when they are first needed.

use std::sync::{Arc, OnceLock};

use hybla_device::sync::Mutex;
use hybla_tile::Block;

use super::status::describe_status;
use super::team_size::TeamSize;
use super::watchdog::Watchdog;
use crate::error::Error;
use crate::executors::{DeviceStartup, Pin, Pool, StartedDevices, open_devices};
use crate::graph::Platform;
use crate::observe::Usage;
use crate::settings::{Devices, Settings};

/// Runs graphs, from any number of threads at once.
pub struct Engine {
    pub(super) settings: Settings,
    /// Declared before the pool, whose workers may hold the last references to the links.
    pub(super) startup: DeviceStartup,
    pool: OnceLock<(Pool, Option<Watchdog>)>,
    starting_pool: Mutex<()>,
    pub(super) platform: Arc<dyn Platform>,
    pub(super) team: TeamSize,
    /// Held by a reproducible call on the devices, so that no other pushes its tasks onto the CPU.
    pub(super) turn: Mutex<()>,
}

impl Engine {
    /// Starts no thread and creates no context, but checks that the GPUs it must use exist.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        if let (Devices::Cuda(_), false) = (&settings.devices, settings.devices_are_optional) {
            let mut devices = open_devices(&settings).into_iter();
            devices.try_for_each(|device| device.map(drop)).map_err(Error::Unavailable)?;
        }
        let platform = settings.platform();
        Ok(Self {
            startup: DeviceStartup::new(&settings),
            pool: OnceLock::new(),
            starting_pool: Mutex::default(),
            team: TeamSize::new(settings.threads, settings.cores, platform.core_rate()),
            platform,
            turn: Mutex::default(),
            settings,
        })
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of CPU workers now.
    pub fn threads(&self) -> usize {
        self.team.get()
    }

    /// For the calls that begin from now on. It is capped by the cores, or by a larger first number.
    pub fn set_threads(&self, threads: usize) {
        self.team.set(threads);
    }

    /// The engine that takes this one's place in the child of a fork. It locks nothing of this one.
    pub fn after_fork(&self) -> Self {
        let engine = Self::new(self.settings.after_fork()).expect("it demands no device");
        engine.set_threads(self.threads());
        engine
    }

    /// Starts the workers and devices now, and tells which devices are in service.
    pub fn start(&self) -> Result<Usage, Error> {
        let started = self.wait_for_devices()?;
        let devices = started.in_service().map(|device| device.empty_tally()).collect();
        Ok(Usage { devices, fallback: started.first_failure(), ..Usage::default() })
    }

    /// Why a device that the settings allow is left out, if they have been started.
    pub fn fallback(&self) -> Option<String> {
        self.startup.started().filter(|_| self.settings.allows_devices())?.first_failure()
    }

    /// What each worker and each unfinished operation is doing or waiting for. It starts nothing.
    pub fn status(&self) -> String {
        let status = self.pool.get().map(|(pool, _)| describe_status(&pool.queues));
        status.unwrap_or_else(|| "no worker has been started\n".into())
    }

    /// Page-locks the memory that a block spans. `None` when there is no device, or it refuses.
    pub fn pin(&self, memory: Block) -> Result<Option<Pin>, Error> {
        let started =
            self.settings.allows_devices().then(|| self.wait_for_devices()).transpose()?;
        Ok(started.and_then(|started| Pin::new(&started.in_service().next()?.context, memory)))
    }

    pub(super) fn pool(&self) -> Result<&Pool, Error> {
        // A refusal is not remembered, since it may pass.
        if self.pool.get().is_none() {
            let _starting = self.starting_pool.lock();
            if self.pool.get().is_none() {
                let pool = Pool::new(self.team.most(), Arc::clone(&self.platform));
                let watch = |patience| Watchdog::start(&pool.queues, patience);
                let watchdog = self.settings.watchdog.map(watch).transpose()?;
                drop(self.pool.set((pool, watchdog)));
            }
        }
        let (pool, _) = self.pool.wait();
        pool.resize(self.threads()).map(|()| pool)
    }

    pub(super) fn wait_for_devices(&self) -> Result<&StartedDevices, Error> {
        let started = self.startup.start(&self.settings, &self.pool()?.queues);
        match &started.failure {
            Some(failure) if !self.settings.devices_are_optional => {
                Err(Error::Unavailable(failure.clone()))
            }
            _ => Ok(started),
        }
    }
}
