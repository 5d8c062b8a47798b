//! What a call leaves for others to see: its time, its trace, its usage, and what the workers do.

mod activity;
mod clock;
mod trace;
mod trace_file;
mod usage;

pub(crate) use activity::{Activity, ActivityCell, acting_as_worker, is_worker, mark_as_worker};
pub(crate) use clock::{Clock, wall_time};
pub(crate) use trace::{Trace, TracedTeam};
pub use trace_file::TraceFile;
pub(crate) use trace_file::{Category, Track};
pub use usage::{Tally, Usage};
