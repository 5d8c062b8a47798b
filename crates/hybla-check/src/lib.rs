//! What all benchmarks share: the catalogue of problems, their checks, the timing loop and the table.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. The checks are plain
//! loops in double precision that share no arithmetic with the routines they check. The problems
//! take their precision as a value, so they are compiled here and not again in each program.

#![expect(missing_docs, reason = "the crate is internal, and many names say it all")]

pub mod dense;
mod figures;
mod precision;
mod random;
mod residual;
pub mod sparse;
mod timing;

pub use figures::{Figures, Row, device_names, device_notes, four_digits, share_in_environment};
pub use precision::Precision;
pub use random::{fill_random, random_matrix, strengthen_diagonal, strong_diagonal};
pub use residual::*;
pub use timing::{Run, Samples, clocked, median};

/// Less than this stays on the calling thread, where it wakes no core beside a short timed call.
const ENTRIES_PER_JOB: usize = 1 << 17;

/// Why a problem gave no figures.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Call(#[from] hybla::Error),
    /// Its result failed the check.
    #[error("{0}")]
    Wrong(String),
    /// The problem cannot be made at this size.
    #[error("{0}")]
    Size(String),
}
