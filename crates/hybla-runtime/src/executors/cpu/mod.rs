//! The CPU workers.

mod pool;
mod tasks;
mod team;

pub(crate) use pool::{Band, Pool, Queues, Worker};
pub(crate) use tasks::Caller;
