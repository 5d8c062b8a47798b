//! Tiled algorithms. Each is a sequential loop that submits tasks, and knows no device.
//!
//! Internal to Hybla: nothing here is covered by its compatibility promise. Callers check shapes.
//!
//! A block carries its own transposition, conjugation and triangle, so each algorithm is written
//! for one side and one triangle, and the other forms are views.

mod apply;
mod cholesky;
mod copy;
mod left_looking;
mod lu;
mod lu_solve;
mod product;
mod qr;
mod shapes;
pub mod steps;
mod subject;

pub use apply::{Factor, apply};
pub use cholesky::{cholesky, cholesky_multiply_adds};
pub use copy::copy;
pub use lu::{lu_factor, lu_multiply_adds};
pub use lu_solve::lu_solve;
pub use product::{gemm, product_multiply_adds, rank_update, rank_update_multiply_adds, symm};
pub use qr::{qr, qr_multiply_adds, qr_reflector_rows};
pub use subject::Subject;
