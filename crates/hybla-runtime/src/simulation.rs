//! Virtual time, for testing the policy on machines that nobody has.
//!
//! The real dispatcher places the real algorithms' tasks, but no operation runs. Each only takes
//! the time that the described hardware would need, and the clock moves whenever the caller waits.
//! The policy is not told that hardware's speeds. It has to learn them, as it does on a real one.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use hybla_device::Direction;
use hybla_device::sync::Mutex;

use crate::operation::Operation;
use crate::policy::{Model, Place};
use crate::work::Work;

/// What each core claims to do, whatever machine the test runs on.
pub(crate) const CLAIMED_CORE_RATE: f64 = 40e9;

/// The true speeds of a simulated machine.
pub struct Hardware {
    /// CPU workers.
    pub threads: usize,
    /// The double-precision flop/s of all of them together.
    pub team_rate: f64,
    /// The same for a device, at a time in seconds. It is asked once for each task.
    pub device_rate: Box<dyn FnMut(f64) -> f64 + Send>,
    /// How many times as fast the workers are in single precision. They claim twice.
    pub team_single_speedup: f64,
    /// The same for a device, which claims it truly: 1 for an H200, and 64 for a desktop card.
    pub device_single_speedup: f64,
    /// The bytes per second of each device's link, in each direction.
    pub link_rate: f64,
    /// The bytes per second that the host stages for all links together.
    pub staging_rate: f64,
}

/// A machine in virtual time. One thread at a time may call an engine that runs on it.
pub struct Simulation(Mutex<World>);

/// Something that serves one operation at a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Server {
    Team,
    Device(usize),
    Up(usize),
    Down(usize),
}

struct World {
    hardware: Hardware,
    now: f64,
    /// Released operations: urgent ones first, and then by sequence.
    ready: BTreeMap<(bool, u64), Arc<Operation>>,
    free_at: BTreeMap<Server, f64>,
    staging_free_at: f64,
    running: Vec<Running>,
}

struct Running {
    operation: Arc<Operation>,
    server: Server,
    start: f64,
    end: f64,
}

impl Simulation {
    /// The time starts at zero.
    pub fn new(hardware: Hardware) -> Arc<Self> {
        Arc::new(Self(Mutex::new(World {
            hardware,
            now: 0.0,
            ready: BTreeMap::new(),
            free_at: BTreeMap::new(),
            staging_free_at: 0.0,
            running: Vec::new(),
        })))
    }

    /// The virtual time, in seconds.
    pub fn now(&self) -> f64 {
        self.0.lock().now
    }

    pub(crate) fn device_single_speedup(&self) -> f64 {
        self.0.lock().hardware.device_single_speedup
    }

    pub(crate) fn release(&self, operation: Arc<Operation>) {
        let is_urgent = operation.work.task().is_some_and(|task| task.urgent);
        self.0.lock().ready.insert((!is_urgent, operation.sequence), operation);
    }

    /// Lets time pass until an operation finishes. One must be unfinished.
    pub(crate) fn advance(&self) {
        let Running { operation, start, end, .. } = self.0.lock().next_to_finish();
        match &operation.work {
            Work::Transfer(link, transfer) => link.speed.moved(transfer.host.bytes(), end),
            _ => operation.end_measurement(Some(start..end)),
        }
        operation.mark_finished();
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Simulation").finish_non_exhaustive()
    }
}

impl World {
    fn next_to_finish(&mut self) -> Running {
        loop {
            for (key, operation) in std::mem::take(&mut self.ready) {
                if self.is_free(server_of(&operation)) {
                    self.start(operation);
                } else {
                    self.ready.insert(key, operation);
                }
            }
            if let Some(index) = self.running.iter().position(|running| running.end <= self.now) {
                return self.running.remove(index);
            }
            let frees = self.free_at.values().copied().filter(|&time| time > self.now);
            let ends = self.running.iter().map(|running| running.end);
            self.now = frees.chain(ends).reduce(f64::min).expect("an operation is unfinished");
        }
    }

    fn is_free(&self, server: Server) -> bool {
        self.free_at.get(&server).is_none_or(|&time| time <= self.now)
    }

    fn start(&mut self, operation: Arc<Operation>) {
        let (server, now) = (server_of(&operation), self.now);
        let (latency, load) = match (&operation.work, server) {
            (Work::Transfer(link, transfer), Server::Up(device) | Server::Down(device)) => {
                let was_idle = [Server::Up(device), Server::Down(device)]
                    .iter()
                    .all(|server| self.free_at.get(server).is_none_or(|&time| time < now));
                if was_idle {
                    link.speed.begin_burst(now);
                }
                let bytes = transfer.host.bytes() as f64;
                let (staging, crossing) =
                    (bytes / self.hardware.staging_rate, bytes / self.hardware.link_rate);
                self.staging_free_at = self.staging_free_at.max(now) + staging;
                self.delay_team(staging.max(crossing * link.speed.team_fraction()));
                let seconds = crossing.max(self.staging_free_at - now);
                (seconds, seconds)
            }
            (work, _) => {
                let demand = work.task().expect("it is no transfer").demand;
                let (hardware, is_single) =
                    (&mut self.hardware, demand.element.is_single_precision());
                let team_rate = hardware.team_rate
                    * if is_single { hardware.team_single_speedup / 2.0 } else { 1.0 };
                let timing = match server {
                    Server::Team => {
                        Model::team(hardware.threads, team_rate / hardware.threads as f64)
                    }
                    _ => Model::device((hardware.device_rate)(now), hardware.device_single_speedup),
                }
                .timing(demand);
                operation.begin_measurement();
                (timing.latency, timing.load)
            }
        };
        self.free_at.insert(server, now + load);
        self.running.push(Running { operation, server, start: now, end: now + latency });
    }

    /// Staging goes ahead of the team's tasks.
    fn delay_team(&mut self, seconds: f64) {
        let on_team = self.running.iter_mut().filter(|running| running.server == Server::Team);
        if on_team.map(|running| running.end += seconds).count() > 0 {
            *self.free_at.entry(Server::Team).or_default() += seconds;
        }
    }
}

fn server_of(operation: &Operation) -> Server {
    match (operation.place, &operation.work) {
        (Place::Host, _) => Server::Team,
        (Place::Device(device), Work::Transfer(_, transfer)) => match transfer.direction {
            Direction::Up => Server::Up(device),
            Direction::Down => Server::Down(device),
        },
        (Place::Device(device), _) => Server::Device(device),
    }
}
