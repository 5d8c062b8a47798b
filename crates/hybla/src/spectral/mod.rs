//! Eigenvalues and singular values, and what needs them.

mod any_rank;
mod eigen;
mod options;
mod svd;

use hybla_dense::allocate::collected;
use ndarray::Array1;

pub use self::any_rank::{Lstsq, lstsq, lstsq_with_rank, pinv};
pub use self::eigen::{Eigh, eigh, eigh_with, eigvalsh};
pub use self::options::EighOptions;
pub use self::svd::{Svd, svd, svd_full, svdvals, svdvals_with_report};
use crate::{Result, Scalar};

/// The solvers give their values in double precision.
fn rounded<T: Scalar>(values: &[f64]) -> Result<Array1<T::Real>> {
    Ok(collected(values.iter().map(|&value| T::from_coefficient(value.into()).re()))?.into())
}
