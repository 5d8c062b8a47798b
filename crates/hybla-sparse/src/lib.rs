//! The multifrontal sparse direct solver.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise.
//!
//! A [`Plan`] holds all that follows from the pattern. Factoring walks its tree: each *front* is a
//! dense matrix that sums some of A's entries and its children's *contributions*, eliminates the
//! unknowns that are then fully summed, and leaves a contribution of its own.

#![deny(unsafe_code)]
#![warn(unreachable_pub)]

mod address_space;
mod analysis;
mod assembly;
mod attempts;
mod backward_error;
mod balancing;
mod blocks;
mod bulk;
mod dense;
mod determinant;
mod device;
mod diagonal;
mod error;
mod factors;
mod front;
mod headroom;
mod interrupt;
mod matching;
mod matrix;
mod numeric;
mod pattern;
mod plan;
mod pool;
mod probe;
mod progress;
mod rank;
mod refine;
mod renewal;
mod residual;
mod rows;
mod scalar;
mod scaling;
mod schedule;
mod schur;
mod setbacks;
mod shelf;
mod singular;
mod solve;
mod statistics;
mod storage;
mod symmetry;
mod work;

pub use analysis::Ordering;
pub use error::Error;
pub use factors::Factors;
pub use interrupt::guarded;
pub use matrix::{Form, Matrix};
use pattern::Pattern;
pub use plan::{Choices, Method, Plan};
pub use pool::with_threads;
pub use progress::Progress;
pub use refine::Refined;
pub use statistics::Statistics;

type Result<T = ()> = std::result::Result<T, Error>;
