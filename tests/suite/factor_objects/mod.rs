//! The methods that `Lu`, `Cholesky` and `Qr` share.

mod any;
mod condition;
mod determinants;
pub mod solves;

pub use self::any::Method;
