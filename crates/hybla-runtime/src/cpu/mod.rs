//! The CPU workers.

mod pool;
mod team;

pub(crate) use pool::{Band, Pool, Queues};
