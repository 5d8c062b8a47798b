//! The CPU workers.

mod pool;
mod team;

pub(crate) use pool::{
    Band, Pool, Queues, acting_as_worker, is_worker, mark_as_worker, worker_index,
};
