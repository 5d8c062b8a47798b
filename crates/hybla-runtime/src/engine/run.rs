//! Sets a call up on the executors that it gets, runs it, and learns from its time.

use hybla_tile::HeldExceptions;

use super::resources::Engine;
use super::route::{Request, Route};
use crate::coherence::Attachment;
use crate::dispatch::{Dispatcher, Graph, Machine};
use crate::error::Error;
use crate::executors::{Caller, Executors, Submitter};
use crate::observe::{Trace, Usage};
use crate::placement::{Target, Workload};
use crate::settings::Settings;

/// The memory that a device is taken to have until it is up.
const PRESUMED_DEVICE_MEMORY: usize = 6 << 30;

impl Engine {
    /// The executors that a call would get now, with no allowance for its resident operands.
    pub fn machine_for(&self, request: Request) -> Result<Machine, Error> {
        let _exceptions = self.hold_exceptions(&request);
        let route = self.route(&request)?.0;
        Ok(self.machine(route, &self.executors(route), &request.workload, &[]))
    }

    /// Runs the tasks that `submit` gives to a graph.
    pub fn run<'m>(
        &self,
        request: Request,
        submit: impl FnOnce(&mut Graph<'_, 'm>),
    ) -> Result<Usage, Error> {
        let (mut exceptions, team) = (self.hold_exceptions(&request), self.team.record());
        let ((route, is_contested), workload) = (self.route(&request)?, request.workload);
        let began = is_contested.then(|| self.platform.now());
        let pool = if route == Route::Caller { None } else { Some(self.pool()?) };
        // A user's graph may wait for another thread's call, so it takes no turn.
        let takes_turn =
            self.settings.is_reproducible && route == Route::Devices && !request.always_scheduled;
        let _turn = takes_turn.then(|| self.turn.lock());
        let executors = Executors { won_the_call: is_contested, ..self.executors(route) };
        let attachments = Attachment::all(request.residents, &executors.devices)?;
        let machine = self.machine(route, &executors, &workload, &attachments);
        let trace = self.settings.trace.as_ref().map(|file| Trace::begin(file, workload.routine));
        let (mut stop, mut was_held) = (None, false);
        let mut graph = match pool {
            Some(pool) if route != Route::CallerWithHelpers => {
                let scope = pool.queues.calls.begin(workload.routine, trace.clone());
                stop = Some(scope.call.stop.clone());
                let submitter = Submitter::new(scope, executors, pool, &self.settings);
                Graph::scheduled(machine, Dispatcher::new(submitter, &attachments, workload))
            }
            helpers => {
                // What the caller computes itself raises its flags, as in any BLAS.
                was_held = exceptions.take().is_some();
                let (platform, trace) = (&*self.platform, trace.as_deref());
                Graph::inline(machine, Caller { platform, helpers, trace })
            }
        };
        submit(&mut graph);
        let outcome = graph.finish();
        let _exceptions = was_held.then(HeldExceptions::new);
        attachments.into_iter().for_each(|attachment| attachment.conclude(outcome.as_ref().err()));
        let is_typical = self.settings.learns()
            && stop.is_none_or(|stop| !stop.is_raised())
            && outcome.as_ref().is_ok_and(|usage| usage.fallback.is_none());
        if let (Some(began), true) = (began, is_typical) {
            let target = if route == Route::Devices { Target::Devices } else { Target::Cpu };
            team.history.record(&workload, target, self.platform.now() - began);
        }
        trace.inspect(|trace| trace.end());

        let mut usage = outcome?;
        if self.may_use_devices(&request) {
            let done = Workload { flops: usage.cpu.flops, ..workload };
            match self.startup.started() {
                Some(_) => usage.fallback = usage.fallback.or_else(|| self.fallback()),
                None => self.startup.note_work_without_devices(self.seconds_on_team(&done)),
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
            Route::CallerWithHelpers => Machine { threads, ..Machine::INLINE },
            Route::Workers => on_cpu,
            Route::WorkersUntilDevices => Machine {
                devices: 1,
                device_memory: PRESUMED_DEVICE_MEMORY.min(device_memory.unwrap_or(usize::MAX)),
                team_computes: true,
                ..on_cpu
            },
            Route::Devices => {
                // A matrix that goes both ways counts twice in the workload's bytes.
                let wanted =
                    if self.settings.is_reproducible { 0 } else { workload.bytes as usize / 2 };
                let caps = executors.devices.iter().map(|it| it.memory.cap_within_reach(wanted));
                let mirrored = attachments.iter().map(Attachment::mirrored_bytes).sum();
                let estimate = || executors.estimate(*workload, self.platform.now());
                let forced_split = share.is_some_and(|share| share < 1.0);
                Machine {
                    devices: executors.devices.len(),
                    device_memory: caps.min().unwrap_or(usize::MAX).saturating_sub(mirrored),
                    forced_split,
                    team_computes: forced_split || share.is_none() && estimate().team_computes(),
                    ..on_cpu
                }
            }
        }
    }
}
