//! The task runtime.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise.
//!
//! An algorithm submits [`Task`]s to a [`Graph`]. The calling thread places them one by one, in
//! the order of submission, and turns each into *operations*: the transfers it needs and the task
//! itself. Operations then run as their predecessors allow. So all decisions are sequential code,
//! and an operation only ever waits for earlier ones, which rules out deadlock.

mod call;
mod clock;
mod cpu;
mod device_handle;
mod directory;
mod dispatch;
mod engine;
mod error;
mod external;
mod fleet;
mod gpu;
mod graph;
mod host;
mod journal;
mod operation;
mod pinning;
mod policy;
mod pruning;
mod resident;
mod settings;
mod simulation;
mod status;
mod stop_flag;
mod task;
mod tiling;
mod trace;
mod usage;
mod work;

pub use device_handle::{BlockPair, DeviceCall, DeviceHandle, PendingDownload};
pub use engine::{Engine, Forecast, Rates, Request};
pub use error::Error;
pub use external::ExternalTask;
pub use gpu::Lease;
pub use graph::{Graph, Machine};
pub use hybla_device::{fork, sync};
pub use pinning::Pin;
pub use policy::Workload;
pub use resident::{Intent, Resident, ResidentUse};
pub use settings::{Devices, Settings};
pub use simulation::{Hardware, Simulation};
pub use stop_flag::StopFlag;
pub use task::{Access, Cost, Steps, Task, Tile};
pub use tiling::Tiling;
pub use trace::TraceFile;
pub use usage::{Tally, Usage};
