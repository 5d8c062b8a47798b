//! The multifrontal sparse direct solver.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise.
//!
//! A [`Plan`] holds all that follows from the pattern. Factoring walks its tree: each *front* is a
//! dense matrix that sums some of A's entries and its children's *contributions*, eliminates the
//! unknowns that are then fully summed, and leaves a contribution of its own.

#![deny(unsafe_code)]
#![warn(unreachable_pub)]

mod analysis;
mod driver;
mod error;
mod factorization;
mod matrix;
mod solve;
mod support;

pub use analysis::{Choices, Method, Ordering, Plan, Statistics};
pub use error::Error;
pub use factorization::Progress;
pub use matrix::{Form, Matrix};
pub use solve::{Factors, Refined};
pub use support::{guarded, with_threads};

type Result<T = ()> = std::result::Result<T, Error>;
