//! Owns the workers and devices, and sets up each call on those that it gets.

mod forecast;
mod lending;
mod route;
mod team_size;

use std::sync::OnceLock;

use hybla_device::sync::Mutex;
use hybla_tile::{Block, HeldExceptions};

pub use self::forecast::Forecast;
pub use self::lending::Rates;
use self::route::{Route, Routing};
use self::team_size::TeamSize;
use crate::call::Call;
use crate::clock::Clock;
use crate::cpu::Pool;
use crate::dispatch::{Dispatcher, Executors};
use crate::fleet::{self, Fleet, Roster};
use crate::gpu::Station;
use crate::graph::Runner;
use crate::policy::{Model, Side};
use crate::resident::Attachment;
use crate::simulation::CLAIMED_CORE_RATE;
use crate::trace::Trace;
use crate::{Devices, Error, Graph, Machine, Pin, ResidentUse, Settings, Usage, Workload};

/// The memory that a device is taken to have until it is up.
const PRESUMED_DEVICE_MEMORY: usize = 6 << 30;

/// What the engine must know about a call before it sees the tasks.
#[derive(Clone, Copy, Default)]
pub struct Request<'r> {
    /// Its size.
    pub workload: Workload,
    /// The resident matrices that the graph's blocks lie in.
    pub residents: &'r [ResidentUse<'r>],
    /// Whether the work is no reason to start a device, as with a copy.
    pub cpu_only: bool,
    /// Whether it goes to the workers however few its flops, since they may not tell its size.
    pub always_scheduled: bool,
}

/// Runs graphs, from any number of threads at once.
pub struct Engine {
    settings: Settings,
    /// Declared before the pool, whose workers may hold the last references to the links.
    fleet: Fleet,
    pool: OnceLock<Pool>,
    starting_pool: Mutex<()>,
    clock: Clock,
    team: TeamSize,
    /// Held by a reproducible call on the devices, so that no other pushes its tasks onto the CPU.
    turn: Mutex<()>,
}

impl Engine {
    /// Starts no thread and creates no context, but checks that the GPUs it must use exist.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        if let (Devices::Cuda(_), false) = (&settings.devices, settings.devices_are_optional) {
            let mut devices = fleet::open(&settings).into_iter();
            devices.try_for_each(|device| device.map(drop)).map_err(Error::Unavailable)?;
        }
        let (clock, core_rate) = match settings.simulation.clone() {
            Some(simulation) => (Clock::Virtual(simulation), CLAIMED_CORE_RATE),
            None => (Clock::Wall, Model::core_rate()),
        };
        Ok(Self {
            fleet: Fleet::new(&settings),
            pool: OnceLock::new(),
            starting_pool: Mutex::default(),
            clock,
            team: TeamSize::new(settings.threads, settings.cores, core_rate),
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
        let roster = self.roster()?;
        let devices = roster.in_service().map(Station::empty_tally).collect();
        Ok(Usage { devices, fallback: roster.first_failure(), ..Usage::default() })
    }

    /// What each worker and each unfinished operation is doing or waiting for. It starts nothing.
    pub fn status(&self) -> String {
        self.pool.get().map_or_else(
            || "no worker has been started\n".into(),
            |pool| crate::status::describe(&pool.queues),
        )
    }

    /// Page-locks the memory that a block spans. `None` when there is no device, or it refuses.
    pub fn pin(&self, memory: Block) -> Result<Option<Pin>, Error> {
        let station = if self.allows_devices() { self.roster()?.in_service().next() } else { None };
        Ok(station.and_then(|station| Pin::new(&station.context, memory)))
    }

    /// The executors that a call would get now, with no allowance for its resident operands.
    pub fn machine_for(&self, request: Request) -> Result<Machine, Error> {
        let _exceptions = self.hold_exceptions(&request);
        let route = self.route(&request)?.route;
        Ok(self.machine(route, &self.executors(route), &request.workload, &[]))
    }

    /// Runs the tasks that `submit` gives to a graph.
    pub fn run<'m>(
        &self,
        request: Request,
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result<Usage, Error> {
        let (mut exceptions, team) = (self.hold_exceptions(&request), self.team.record());
        let (Routing { route, is_contested }, workload) = (self.route(&request)?, request.workload);
        let started = is_contested.then(|| self.clock.now());
        let pool = if route == Route::Caller { None } else { Some(self.pool()?) };
        // A user's graph may wait for another thread's call, so it takes no turn.
        let takes_turn =
            self.settings.is_reproducible && route == Route::Devices && !request.always_scheduled;
        let _turn = takes_turn.then(|| self.turn.lock());
        let executors = Executors { won_the_call: is_contested, ..self.executors(route) };
        let attachments = Attachment::all(request.residents, &executors.stations)?;
        let machine = self.machine(route, &executors, &workload, &attachments);
        let trace = self.settings.trace.as_ref().map(|file| Trace::begin(file, workload.routine));
        let mut stop = None;
        let runner = match pool {
            Some(pool) if route != Route::Led => {
                let call = Call::new(self.clock.clone(), trace.clone());
                stop = Some(call.stop.clone());
                let dispatcher =
                    Dispatcher::new(call, pool, executors, &attachments, workload, &self.settings);
                Runner::Scheduler(Box::new(dispatcher))
            }
            helpers => Runner::Caller { helpers, trace: trace.as_deref() },
        };

        // What the caller computes itself raises its flags, as in any BLAS.
        let is_computed_here = matches!(runner, Runner::Caller { .. });
        let was_held = exceptions.take_if(|_| is_computed_here).is_some();
        let mut graph = Graph::new(machine, runner);
        submit(&mut graph);
        let outcome = graph.finish();
        let _exceptions = was_held.then(HeldExceptions::new);
        attachments.into_iter().for_each(|attachment| attachment.conclude(outcome.as_ref().err()));
        let is_typical = self.settings.learns()
            && stop.is_none_or(|stop| !stop.is_raised())
            && outcome.as_ref().is_ok_and(|usage| usage.fallback.is_none());
        if let (Some(started), true) = (started, is_typical) {
            let side = if route == Route::Devices { Side::Devices } else { Side::Cpu };
            team.history.record(&workload, side, self.clock.now() - started);
        }
        trace.inspect(|trace| trace.end());

        let mut usage = outcome?;
        if self.may_use_devices(&request) {
            match self.fleet.roster() {
                Some(roster) => usage.fallback = usage.fallback.or_else(|| roster.first_failure()),
                None => self.fleet.note_work_without_it(
                    self.seconds_on_team(&Workload { flops: usage.cpu.flops, ..workload }),
                ),
            }
        }
        Ok(usage)
    }

    /// For a call that meets the cost model or the scheduler. A smaller one could not afford it.
    fn hold_exceptions(&self, request: &Request) -> Option<HeldExceptions> {
        let is_modelled =
            self.may_use_devices(request) || self.route_on_cpu(request) == Route::Workers;
        is_modelled.then(HeldExceptions::new)
    }

    fn executors(&self, route: Route) -> Executors<'_> {
        let roster = self.fleet.roster().filter(|_| route == Route::Devices);
        // Timing would decide which of several devices gets a task, and so how its tiles are aligned.
        let most = if self.settings.is_reproducible { 1 } else { usize::MAX };
        let stations = roster.into_iter().flat_map(Roster::in_service).take(most).collect();
        Executors {
            team: &self.team.record().speed,
            stations,
            expected: (route == Route::Expecting).then_some(&self.fleet),
            won_the_call: false,
        }
    }

    fn machine(
        &self,
        route: Route,
        executors: &Executors,
        workload: &Workload,
        attachments: &[Attachment],
    ) -> Machine {
        let Settings { tile, device_memory, .. } = self.settings;
        let threads = self.threads();
        let share = self.settings.fixed_share();
        let on_cpu =
            Machine { threads, runs_in_order: false, forced_tile: tile, ..Machine::INLINE };
        match route {
            Route::Caller => Machine::INLINE,
            Route::Led => Machine { threads, ..Machine::INLINE },
            Route::Workers => on_cpu,
            Route::Expecting => Machine {
                devices: 1,
                device_memory: PRESUMED_DEVICE_MEMORY.min(device_memory.unwrap_or(usize::MAX)),
                team_computes: true,
                ..on_cpu
            },
            Route::Devices => {
                // A matrix that goes both ways counts twice in the workload's bytes.
                let wanted =
                    if self.settings.is_reproducible { 0 } else { workload.bytes as usize / 2 };
                let caps = executors
                    .stations
                    .iter()
                    .map(|station| station.memory.cap_within_reach(wanted));
                let mirrored = attachments.iter().map(Attachment::mirrored_bytes).sum();
                Machine {
                    devices: executors.stations.len(),
                    device_memory: caps.min().unwrap_or(usize::MAX).saturating_sub(mirrored),
                    forced_split: share.is_some_and(|share| share < 1.0),
                    team_computes: share.map_or_else(
                        || executors.outlook(*workload, self.clock.now()).team_computes(),
                        |share| share < 1.0,
                    ),
                    ..on_cpu
                }
            }
        }
    }

    fn pool(&self) -> Result<&Pool, Error> {
        // A refusal is not remembered, since it may pass.
        if self.pool.get().is_none() {
            let _starting = self.starting_pool.lock();
            if self.pool.get().is_none() {
                drop(self.pool.set(Pool::new(self.team.most(), self.settings.watchdog)?));
            }
        }
        let pool = self.pool.wait();
        pool.resize(self.threads()).map(|()| pool)
    }

    /// Waits for the start.
    fn roster(&self) -> Result<&Roster, Error> {
        let roster = self.fleet.start(&self.settings, &self.pool()?.queues);
        match &roster.failure {
            Some(failure) if !self.settings.devices_are_optional => {
                Err(Error::Unavailable(failure.clone()))
            }
            _ => Ok(roster),
        }
    }
}
