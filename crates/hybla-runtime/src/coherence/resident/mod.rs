//! Matrices that keep a copy on a device between calls.
//!
//! The copy, or *mirror*, is one allocation with the host's strides. So any tile of any view lies
//! at the same offset in both, and algorithms need not know that an operand is resident.

mod attachment;
mod coverage;
mod matrix;
mod state;

pub(crate) use attachment::Attachment;
pub use attachment::{Intent, ResidentUse};
pub(crate) use coverage::{Area, Copies};
pub use matrix::Resident;
