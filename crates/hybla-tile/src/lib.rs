//! Scalars, block views, the [`Kernels`] trait and its CPU implementation.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise.

mod allocate;
mod block;
mod cpu;
mod kernels;
mod packed;
mod scalar;
mod streaming;

pub use allocate::try_zeros;
pub use block::{Block, Order};
pub use cpu::{Alone, CpuKernels, Team};
pub use kernels::{DeviceError, Diagonal, Kernels, Triangle};
pub use packed::{PackedLayout, knob};
pub use scalar::{Coefficient, Element, Scalar, Stored};
