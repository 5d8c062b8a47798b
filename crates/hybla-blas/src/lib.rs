//! `libhybla_blas.so`: Hybla under the names of the BLAS, CBLAS and LAPACK.
//!
//! Its interface is the C symbols, which `include/hybla_blas.h` declares and `docs/blas.md`
//! describes. On systems other than 64-bit Linux the library is empty.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]
#![allow(clippy::too_many_arguments, reason = "the signatures are the BLAS's")]

#[macro_use]
mod abi;
#[macro_use]
#[doc(hidden)]
pub mod rebound;
mod call;
mod flag;
mod lapack;
mod level3;
mod matrix;
mod process;
