//! Tiled algorithms. Each is a sequential loop that submits tasks, and knows no device.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. Callers check shapes.

mod copy;
mod gemm;
mod lu;
mod lu_panel;
mod lu_solve;
mod shapes;

pub use copy::copy;
pub use gemm::gemm;
pub use lu::{lu_factor, lu_multiply_adds};
pub use lu_solve::lu_solve;
