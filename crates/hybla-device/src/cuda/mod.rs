//! The CUDA backend.
//!
//! It calls cudarc's raw bindings only. cudarc's safe types set the current context without
//! restoring it, and panic in `Drop`.

mod copy;
mod cublas;
mod driver;
mod kernels;
mod module;
mod probe;
mod status;

pub use driver::CudaDevice;
pub use probe::{Installation, Unavailable, installation};
