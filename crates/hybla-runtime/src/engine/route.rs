//! Decides who works on a call, and when the devices are started.

use super::{Engine, Request};
use crate::cpu::is_worker;
use crate::policy::{DEVICE_CALL_LATENCY, Side};
use crate::{Devices, Error, Intent, ResidentUse, Workload};

/// Below this, waking a worker costs more than it saves.
const INLINE_FLOPS: f64 = 1e6;
/// Below this, the calling thread runs the tasks in order, and the workers only help with kernels.
const SCHEDULED_FLOPS: f64 = 2e8;
/// Below this, no device can make up for its latency.
const DEVICE_FLOPS: f64 = 4e6;
/// About how long CUDA takes to start. A shorter call is over before a GPU could join it.
pub(super) const START_SECONDS: f64 = 0.6;
/// A call this long loses little by waiting for the start, and is then cut to fit the real devices.
const SECONDS_WORTH_WAITING: f64 = 20.0 * START_SECONDS;

/// Who works on a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Caller,
    /// The caller, with the workers as its helpers.
    Led,
    Workers,
    /// The workers, and the devices once they are up.
    Expecting,
    Devices,
}

pub(super) struct Routing {
    pub(super) route: Route,
    /// Whether it was weighed against the other side, so that its time tells of its side's speed.
    pub(super) is_contested: bool,
}

impl Route {
    fn uncontested(self) -> Routing {
        Routing { route: self, is_contested: false }
    }
}

impl Engine {
    /// Whether a call this small on ordinary memory may skip the graph and call its kernel.
    #[inline]
    pub fn is_immediate(&self, flops: f64) -> bool {
        let is_watched = self.settings.trace.is_some() || self.settings.simulation.is_some();
        flops < INLINE_FLOPS && !self.is_forced() && !is_watched
    }

    pub(super) fn route(&self, request: &Request) -> Result<Routing, Error> {
        let on_cpu = self.route_on_cpu(request);
        if !self.may_use_devices(request) {
            return Ok(on_cpu.uncontested());
        }
        let (is_plain, were_up) = (self.is_plain(request), self.fleet.roster().is_some());
        let is_too_brief = is_plain && self.is_brief(&request.workload);
        if is_too_brief && self.settings.is_reproducible {
            return Ok(on_cpu.uncontested());
        }
        if !were_up && let Some(route) = self.route_ahead_of_devices(request, on_cpu)? {
            return Ok(route.uncontested());
        }
        if self.roster()?.in_service().next().is_none() || is_too_brief {
            return Ok(on_cpu.uncontested());
        }
        if !is_plain {
            return Ok(Route::Devices.uncontested());
        }
        let outlook = self.executors(Route::Devices).outlook(request.workload, self.clock.now());
        let modelled = [self.seconds_on_team(&request.workload), outlook.seconds_with_devices()];
        let route = match self.team.record().history.choose(&request.workload, modelled) {
            Side::Cpu => on_cpu,
            Side::Devices => Route::Devices,
        };
        // The call that started the devices finds them cold.
        Ok(Routing { route, is_contested: were_up })
    }

    pub(super) fn route_on_cpu(&self, request: &Request) -> Route {
        let flops = request.workload.flops;
        match () {
            // A task's body that waited for other tasks could leave no worker to run them.
            () if is_worker() => Route::Caller,
            () if request.always_scheduled || self.settings.tile.is_some() => Route::Workers,
            // Only operations take virtual time.
            () if flops >= SCHEDULED_FLOPS || self.settings.simulation.is_some() => Route::Workers,
            () if flops >= INLINE_FLOPS && self.threads() > 1 => Route::Led,
            () => Route::Caller,
        }
    }

    /// For a call that finds the devices not yet up. `None` if it is to wait for them.
    fn route_ahead_of_devices(
        &self,
        request: &Request,
        on_cpu: Route,
    ) -> Result<Option<Route>, Error> {
        if !self.may_go_without_devices() {
            return Ok(None);
        }
        if request.always_scheduled {
            // Its tasks will tell whether the devices are worth starting.
            return Ok(Some(Route::Expecting));
        }
        let seconds = self.seconds_on_team(&request.workload);
        if self.fleet.is_worth_starting(seconds) {
            self.fleet.start_in_background(&self.settings, &self.pool()?.queues);
        }
        let goes_ahead = self.fleet.roster().is_none() && seconds < SECONDS_WORTH_WAITING;
        Ok(goes_ahead.then_some(if seconds < START_SECONDS { on_cpu } else { Route::Expecting }))
    }

    /// A forced or reproducible call waits even for optional devices.
    fn may_go_without_devices(&self) -> bool {
        self.settings.devices_are_optional && !self.is_forced() && !self.settings.is_reproducible
    }

    pub(super) fn goes_ahead_of_devices(&self) -> bool {
        self.may_go_without_devices() && self.fleet.roster().is_none()
    }

    pub(super) fn may_use_devices(&self, request: &Request) -> bool {
        let is_large = request.always_scheduled || request.workload.flops >= DEVICE_FLOPS;
        (is_large || self.is_forced()) && self.allows_devices() && !request.cpu_only && !is_worker()
    }

    /// Whether it may be judged as a whole. A call on resident matrices is placed task by task,
    /// since what it leaves on a device serves later calls, unless it is a first factorization.
    fn is_plain(&self, request: &Request) -> bool {
        let goes_home = |(resident, intent): &ResidentUse| {
            *intent == Intent::WriteThrough
                && (self.settings.is_reproducible || resident.bytes_on_device() == 0)
        };
        !(self.is_forced() || request.always_scheduled) && request.residents.iter().all(goes_home)
    }

    /// Whether the team would be done before a device had begun, so that choosing only costs time.
    fn is_brief(&self, workload: &Workload) -> bool {
        workload.seconds_on_team(self.team.record().speed.claimed()) < DEVICE_CALL_LATENCY / 2.0
    }

    pub(super) fn seconds_on_team(&self, workload: &Workload) -> f64 {
        workload.seconds_on_team(self.team.record().speed.model(workload.element, self.clock.now()))
    }

    #[inline]
    pub(super) fn is_forced(&self) -> bool {
        self.settings.tile.is_some() || self.settings.share.is_some()
    }

    pub(super) fn allows_devices(&self) -> bool {
        !matches!(self.settings.devices, Devices::None) && self.settings.share != Some(0.0)
    }
}
