//! The multifrontal sparse direct solver.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise.

pub mod analysis;
pub mod matching;
mod pattern;

pub use pattern::Pattern;
