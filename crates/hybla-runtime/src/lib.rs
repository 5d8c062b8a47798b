//! The task runtime.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise.
//!
//! An algorithm submits [`Task`]s to a [`Graph`]. The calling thread places them one by one, in
//! the order of submission, and turns each into *operations*: the transfers it needs and the task
//! itself. Operations then run as their predecessors allow. So all decisions are sequential code,
//! and an operation only ever waits for earlier ones, which rules out deadlock.

mod call;
mod cpu;
mod directory;
mod dispatch;
mod engine;
mod error;
mod gpu;
mod graph;
mod operation;
mod pinning;
mod placement;
mod rates;
mod resident;
mod task;
mod tiling;
mod usage;

pub use engine::{Devices, Engine, Request, Settings};
pub use error::Error;
pub use graph::{Graph, Machine};
pub use pinning::Pin;
pub use resident::{Intent, Resident, ResidentUse};
pub use task::{Access, Cost, Task, Tile};
pub use tiling::Tiling;
pub use usage::{Tally, Usage};
