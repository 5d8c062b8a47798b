//! Tasks, their tiles, and the dependencies between the operations that they become.

mod call;
mod external;
mod operation;
mod platform;
mod pruning;
mod scope;
mod task;
mod tiling;
mod work;

pub(crate) use call::Call;
pub use call::StopFlag;
pub use external::ExternalTask;
pub(crate) use operation::{Executor, Operation, Operations};
pub(crate) use platform::{Native, Platform};
pub(crate) use pruning::push_pruning;
pub(crate) use scope::{CallLog, Registry, Scope};
pub(crate) use task::Body;
pub use task::{Access, Task, Tile};
pub use tiling::Tiling;
pub(crate) use work::{BoundTask, Transfer, Work};
