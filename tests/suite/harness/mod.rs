//! What the tests of all routines share.
//!
//! Inputs and expected values are always a [`Matrix`] of double-precision complex numbers, so that
//! generators and references are compiled once. An [`Operand`] rounds one to the scalar under test.

#[macro_use]
mod expand;

pub mod backend;
mod driver;
mod in_place;
mod input;
mod matrices;
#[cfg(target_os = "linux")]
pub mod memory;
mod number;
mod operand;
mod process;
pub mod reference;
mod rig;
pub mod spectra;
mod traffic;
pub mod triangles;

pub use backend::Backend;
pub use driver::Driver;
pub use hybla::ndarray::{array, s};
pub use in_place::InPlace;
pub use input::{Form, Input, adjoint};
pub use matrices::{
    Matrix, complex, embeddings, filled, full_of_ties, random, real, small_integers,
};
pub use number::{Number, widen};
pub use operand::{Layout, Operand};
pub use process::{assert_passes, in_own_process, in_own_processes, start_run, this_run};
pub use rig::Rig;
pub use traffic::Traffic;
