//! Where each tile has a valid copy, within a call and between calls.
//!
//! The directory describes the state *after* everything dispatched so far, whether or not that has
//! run. Dependencies are inferred per copy: a reader follows the last writer, and a writer follows
//! the last writer and the readers since. A tile's *home* is its place in host memory.

mod cache;
mod directory;
mod entry;
mod mirrored;
mod resident;

pub(crate) use cache::{Cache, Reservation, could_hold};
pub(crate) use directory::{Directory, WriteBack};
pub(crate) use entry::{Entry, Origin, Replica};
pub(crate) use resident::{Attachment, Copies};
pub use resident::{Intent, Resident, ResidentUse};
