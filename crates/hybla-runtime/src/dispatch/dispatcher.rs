//! Turns tasks into operations, in order, on the calling thread.

mod agenda;
mod cache;
mod commits;
mod escrow_ring;
mod executors;
mod forecasts;
mod hand_over;
mod mirrors;
mod offers;
mod on_caller;
mod recovery;
mod transfers;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hybla_tile::{Block, Element};

use self::agenda::Agenda;
use self::cache::Cache;
pub(crate) use self::executors::Executors;
use crate::call::Call;
use crate::clock::Clock;
use crate::cpu::Pool;
use crate::directory::{Entry, Origin};
use crate::journal::Journal;
use crate::operation::{Operation, Prediction};
use crate::policy::{Demand, Place};
use crate::resident::Attachment;
use crate::work::Work;
use crate::{Error, Settings, StopFlag, Task, Tile, Usage, Workload};

/// Bounds the memory that unfinished operations take.
const MOST_UNFINISHED: usize = 1 << 12;
/// Tasks held back before dispatch. They tell which tiles are needed next, and by how many.
const WINDOW: usize = 1 << 14;

pub(crate) struct Dispatcher<'e> {
    pool: &'e Pool,
    executors: Executors<'e>,
    attachments: &'e [Attachment],
    workload: Workload,
    settings: &'e Settings,
    call: Arc<Call>,
    tiles: Vec<Entry>,
    /// By device.
    caches: Vec<Cache>,
    /// Announced and not yet dispatched.
    window: VecDeque<Task>,
    agenda: Agenda,
    /// `None` if no device takes part, or if the failure of one is to fail the call.
    journal: Option<Journal>,
    /// The first that it has recovered from.
    first_setback: Option<Error>,
    /// Tasks dispatched since finished operations were last forgotten.
    since_tidying: usize,
    usage: Usage,
}

impl<'e> Dispatcher<'e> {
    pub(crate) fn new(
        call: Arc<Call>,
        pool: &'e Pool,
        executors: Executors<'e>,
        attachments: &'e [Attachment],
        workload: Workload,
        settings: &'e Settings,
    ) -> Self {
        let devices = executors.stations.iter().map(|station| station.empty_tally()).collect();
        let can_recover = !executors.is_team_alone()
            && matches!(call.clock, Clock::Wall)
            && !settings.forgoes_recovery;
        pool.queues.calls.enter(&call, workload.routine);
        Self {
            pool,
            attachments,
            workload,
            settings,
            call,
            tiles: Vec::new(),
            caches: executors.stations.iter().map(|_| Cache::default()).collect(),
            executors,
            window: VecDeque::new(),
            agenda: Agenda::default(),
            journal: can_recover.then(Journal::default),
            first_setback: None,
            since_tidying: 0,
            usage: Usage { devices, ..Usage::default() },
        }
    }

    pub(crate) fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    pub(crate) fn add_tile(&mut self, block: Block<'static>, origin: Origin) {
        let block =
            if self.executors.is_team_alone() { block } else { crate::pinning::recognise(block) };
        self.tiles.push(match origin {
            Origin::Plain => self.entry_for(block),
            _ => Entry::new(block, origin, self.executors.stations.len()),
        });
    }

    pub(crate) fn block_of(&self, tile: Tile) -> Block<'static> {
        self.tiles[tile.0].block
    }

    pub(crate) fn submit(&mut self, task: Task) {
        self.announce(&task);
        self.window.push_back(task);
        self.dispatch_all_but(WINDOW);
    }

    /// Notes a task that will be dispatched after those announced before it.
    fn announce(&mut self, task: &Task) {
        let number = self.agenda.announce(self.demand_of(task).flops());
        for access in task.distinct_accesses() {
            let entry = &mut self.tiles[access.tile.0];
            assert!(!access.writes || entry.block.is_writable(), "a task writes a read-only tile");
            entry.uses.push_back(number);
            entry.writes_left += usize::from(access.writes);
        }
    }

    fn dispatch_all_but(&mut self, kept: usize) {
        while self.window.len() > kept {
            self.recover();
            if let Some(task) = self.window.pop_front() {
                self.dispatch(task);
                self.tidy();
            }
        }
    }

    fn dispatch(&mut self, mut task: Task) {
        if self.call.failure().is_some() || self.try_running_short(&task) {
            return self.discard(task);
        }
        match self.choose_places(&mut task) {
            Some((place, repeat)) => self.hand_over(task, place, repeat),
            None => self.window.push_front(task),
        }
    }

    /// This may be the last owner of what a user's body holds, whose panic fails only the call.
    fn discard<T>(&self, tasks: T) {
        let dropped = catch_unwind(AssertUnwindSafe(|| drop(tasks)));
        dropped.unwrap_or_else(|payload| self.call.fail(Error::panic(payload)));
    }

    fn tidy(&mut self) {
        self.bound_journal();
        // A tile that is never named again would otherwise keep its last operations for ever.
        self.since_tidying += 1;
        if self.since_tidying > self.tiles.len().max(4 * MOST_UNFINISHED) {
            self.tiles.iter_mut().for_each(Entry::forget_finished);
            self.since_tidying = 0;
        }
    }

    pub(crate) fn stop_flag(&self) -> StopFlag {
        self.call.stop.clone()
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        self.call.failure().cloned()
    }

    /// Dispatches every task, and waits for them.
    pub(crate) fn settle(&mut self) {
        if self.window.len() == 1 {
            self.try_leading();
        }
        loop {
            self.dispatch_all_but(0);
            self.wait_for_all();
            self.check_results_left_on_devices();
            self.recover();
            if self.window.is_empty() {
                break;
            }
        }
        // Whatever is not home by now stays in a mirror, and is that matrix's only copy.
        let records = self.journal.as_mut().map(Journal::remove_all);
        records.into_iter().flatten().for_each(|record| self.discard(record));
        if self.call.failure().is_none() {
            self.record_mirrors();
        }
    }

    fn wait_for_all(&self) {
        self.call.wait_for_at_most(0);
    }

    pub(crate) fn outcome(mut self) -> Result<Usage, Error> {
        self.wait_for_all();
        for (station, (_, tally)) in self.executors.stations.iter().zip(&mut self.usage.devices) {
            tally.peak_bytes = station.memory.peak() as u64;
        }
        if let Some(cause) = &self.first_setback {
            self.usage.fallback = Some(cause.to_string());
        }
        self.call.outcome().map(|()| std::mem::take(&mut self.usage))
    }

    fn demand_of(&self, task: &Task) -> Demand {
        let entries = task.distinct_accesses().map(|access| &self.tiles[access.tile.0]);
        Demand {
            routine: self.workload.routine,
            cost: task.cost,
            element: entries.clone().next().map_or(Element::F64, |entry| entry.block.element()),
            bytes: entries.map(Entry::bytes).fold(0, usize::saturating_add),
        }
    }

    fn start_operation(
        &self,
        work: Work,
        place: Place,
        forecast: Option<Prediction>,
        predecessors: &[Arc<Operation>],
    ) -> Arc<Operation> {
        let unfinished = self.call.operation_started();
        let operation = Operation::start(&self.call, work, place, forecast, predecessors);
        if unfinished >= MOST_UNFINISHED {
            self.call.wait_for_at_most(MOST_UNFINISHED / 2);
        }
        operation
    }
}

impl Drop for Dispatcher<'_> {
    /// Also when an algorithm panics, the matrices and leases must outlive the operations on them.
    fn drop(&mut self) {
        self.wait_for_all();
    }
}
