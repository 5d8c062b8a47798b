//! Moves tiles between host memory and a device.
//!
//! A transfer is cut into chunks. Any thread can take a *lane*, push the context and copy chunks
//! in either direction until none is left. A lane has two pinned slots, so that the device copies
//! one while the core fills or empties the other. Chunks in pinned memory bypass the slots.

mod chunks;
mod device_clock;
mod lanes;
mod pinning;
mod slot;
mod traffic;
mod transfers;

pub(crate) use device_clock::EventPair;
pub(crate) use lanes::Link;
pub use pinning::Pin;
pub(crate) use pinning::mark_if_pinned;
