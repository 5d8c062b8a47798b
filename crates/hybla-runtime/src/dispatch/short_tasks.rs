//! Tasks that the calling thread runs itself, because handing them over would only cost time.

use hybla_device::sync::thread;

use crate::coherence::{Directory, Entry, Origin};
use crate::executors::Submitter;
use crate::graph::{Access, Call, Task};
use crate::observe::wall_time;
use crate::placement::Kind;

/// While short tasks are running, the next one to finish should do so within this time.
const PATIENCE_SECONDS: f64 = 50e-6;
/// A task that declares more than this is not short, whatever those before it were.
const MOST_SHORT_MULTIPLY_ADDS: f64 = 1e4;

/// Whether a user's task can run on this thread now, after others that were shorter than a hand-over.
pub(super) fn is_short_and_ready(task: &Task, tiles: &Directory, submitter: &Submitter) -> bool {
    let is_only_at_home = |entry: &Entry| {
        matches!(entry.origin, Origin::Plain) && entry.cached.iter().all(Option::is_none)
    };
    task.cost.kind() == Kind::Custom
        && task.cost.multiply_adds <= MOST_SHORT_MULTIPLY_ADDS
        && (task.host_only || submitter.executors.is_team_alone())
        && submitter.call().savings.favour_caller()
        && task.distinct_accesses().all(|access| is_only_at_home(&tiles[access.tile]))
        && await_predecessors(task, tiles, submitter.call())
}

/// Gives up once the workers stop making progress, since one of them may have a long task.
fn await_predecessors(task: &Task, tiles: &Directory, call: &Call) -> bool {
    let is_blocked = |it: Access| tiles[it.tile].home.conflicts(it.writes).next().is_some();
    let mut last_progress = None;
    while task.distinct_accesses().any(is_blocked) {
        let (unfinished, now) = (call.unfinished(), wall_time());
        match last_progress {
            Some((seen, at)) if seen == unfinished && now - at > PATIENCE_SECONDS => {
                call.savings.forfeit();
                return false;
            }
            Some((seen, _)) if seen == unfinished => thread::yield_now(),
            _ => last_progress = Some((unfinished, now)),
        }
    }
    !call.is_halted()
}
