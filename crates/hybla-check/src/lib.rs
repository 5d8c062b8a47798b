//! Random matrices, and residuals cheap enough to check every timed result.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. The checks are plain
//! loops in double precision that share no arithmetic with the routines they check.

mod product;
mod random;
mod residual;

pub use random::{fill_random, random_matrix};
pub use residual::{FACTOR_BOUND, PRODUCT_BOUND, backward_error, gemm_residual, lu_residual};
