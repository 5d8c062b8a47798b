//! Decides where work runs.
//!
//! Nothing here reads a clock or waits. Times come in as arguments, so a
//! [`Simulation`](crate::Simulation) gets the decisions that real hardware of its speeds would.

mod backlog;
mod link;
mod model;
mod placement;
mod recent;
mod savings;
mod sides;
mod speed;

pub(crate) use backlog::{Backlog, Charge};
pub(crate) use link::LinkSpeed;
pub use model::Workload;
pub(crate) use model::{DEVICE_CALL_LATENCY, Demand, Model, Outlook, Timing};
pub(crate) use placement::{Offer, Place, Quota, Stance, choose};
pub(crate) use savings::Savings;
pub(crate) use sides::{History, Side};
pub(crate) use speed::{HORIZON_SECONDS, Speed};
