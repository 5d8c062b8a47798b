//! For benchmarks: random matrices, residuals cheap enough to check every timed result, and the figures.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. The checks are plain
//! loops in double precision that share no arithmetic with the routines they check.

mod choices;
mod figures;
mod fit;
mod operator;
mod product;
mod random;
mod reset;
mod residual;

pub use choices::{Precision, spelling};
pub use figures::{Figures, four_digits, share_in_environment};
pub use fit::Fit;
pub use operator::Operator;
pub use random::{fill_random, random_matrix, strengthen_diagonal};
pub use reset::{copy_entries, poison};
pub use residual::{
    FACTOR_BOUND, PRODUCT_BOUND, backward_error, cholesky_residual, gemm_residual, lu_residual,
    product_residual, qr_residual,
};

/// Less than this stays on the calling thread, where it wakes no core beside a short timed call.
const ENTRIES_PER_JOB: usize = 1 << 17;
