//! Tasks that the calling thread runs itself, because handing them over would only cost time.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hybla_device::sync::thread;

use super::Dispatcher;
use crate::clock::{Clock, wall_time};
use crate::cpu::{Pool, acting_as_worker};
use crate::directory::Origin;
use crate::host::run_on_caller;
use crate::task::Kind;
use crate::{Error, Task};

/// While short tasks are running, the next one to finish should do so within this time.
const PATIENCE_SECONDS: f64 = 50e-6;
/// A task that declares more than this is not short, whatever those before it were.
const MOST_SHORT_MULTIPLY_ADDS: f64 = 1e4;

impl Dispatcher<'_> {
    /// For the only task in the window. If it has nothing to wait for and nowhere else to go, runs
    /// it with the workers as helpers.
    pub(super) fn try_leading(&mut self) {
        let is_free = self.executors.is_team_alone()
            && matches!(self.call.clock, Clock::Wall)
            && self.call.is_idle()
            && !self.call.is_halted();
        if let Some(task) = self.window.pop_front_if(|task| {
            is_free && task.cost.kind() != Kind::Custom && task.handler.is_none()
        }) {
            self.run_here(&task, Some(self.pool));
        }
    }

    /// Runs a user's task, and returns true, if those before it were shorter than a hand-over.
    pub(super) fn try_running_short(&mut self, task: &Task) -> bool {
        let is_only_at_home = |access: crate::Access| {
            let entry = &self.tiles[access.tile.0];
            matches!(entry.origin, Origin::Plain) && entry.cached.iter().all(Option::is_none)
        };
        let is_short = task.cost.kind() == Kind::Custom
            && task.cost.multiply_adds <= MOST_SHORT_MULTIPLY_ADDS
            && (task.host_only || self.executors.is_team_alone())
            && self.call.savings.favour_caller()
            && task.distinct_accesses().all(is_only_at_home)
            && self.await_predecessors(task)
            && self.depends_only_on_durable_tasks(task);
        if is_short {
            let start = wall_time();
            acting_as_worker(|| self.run_here(task, None));
            self.call.savings.record(wall_time() - start);
        }
        is_short
    }

    /// Gives up once the workers stop making progress, since one of them may have a long task.
    fn await_predecessors(&self, task: &Task) -> bool {
        let is_blocked = |access: crate::Access| {
            self.tiles[access.tile.0].home.conflicts(access.writes).next().is_some()
        };
        let mut last_progress = None;
        while task.distinct_accesses().any(is_blocked) {
            let (unfinished, now) = (self.call.unfinished(), wall_time());
            match last_progress {
                Some((seen, at)) if seen == unfinished && now - at > PATIENCE_SECONDS => {
                    self.call.savings.forfeit();
                    return false;
                }
                Some((seen, _)) if seen == unfinished => thread::yield_now(),
                _ => last_progress = Some((unfinished, now)),
            }
        }
        !self.call.is_halted()
    }

    fn run_here(&mut self, task: &Task, helpers: Option<&Pool>) {
        let (blocks, trace) =
            (task.bind(|tile| self.tiles[tile.0].block), self.call.trace.as_deref());
        let run = || run_on_caller(task, &blocks, helpers, trace, &mut self.usage.cpu);
        catch_unwind(AssertUnwindSafe(run))
            .unwrap_or_else(|payload| self.call.fail(Error::panic(payload)));
        self.agenda.move_on();
        for access in task.distinct_accesses() {
            let entry = &mut self.tiles[access.tile.0];
            entry.uses.pop_front();
            entry.writes_left -= usize::from(access.writes);
        }
    }
}
