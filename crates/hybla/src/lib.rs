//! BLAS/LAPACK-style routines for matrices in ordinary host memory.
//!
//! One call uses the GPUs and every CPU core, and hides the transfers behind the arithmetic. With
//! no GPU, or no CUDA at all, the same program runs on the CPU.
//!
//! ```
//! use hybla::ndarray::{Array2, array};
//!
//! let a = array![[2.0, 1.0], [4.0, 3.0]];
//! let mut c = Array2::zeros((2, 2));
//! hybla::gemm(1.0, &a, &a.t(), 0.0, &mut c)?;
//! assert_eq!(c, array![[5.0, 11.0], [11.0, 25.0]]);
//!
//! let x = hybla::lu_factor(&a)?.solve(&array![3.0, 7.0])?;
//! assert_eq!(x, array![1.0, 1.0]);
//! # Ok::<(), hybla::Error>(())
//! ```
//!
//! Operands are [`ndarray`] arrays or views of any [`Scalar`] and any layout. The free functions
//! share one [`Runtime`] that takes its settings from the environment; [`RuntimeBuilder`] lists
//! them. Any number of threads may call at once. Arguments are checked before any output is touched.

#![forbid(unsafe_code)]

mod arrays;
mod error;
mod gemm;
mod lu;
mod report;
mod runtime;
mod settings;

pub use error::{Error, Result};
pub use gemm::gemm;
pub use hybla_tile::Scalar;
pub use lu::{Lu, lu_factor, lu_factor_in_place};
pub use report::{Executor, ExecutorKind, Report};
pub use runtime::Runtime;
pub use settings::{Devices, RuntimeBuilder};
pub use {ndarray, num_complex};
