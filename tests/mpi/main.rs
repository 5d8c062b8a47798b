//! Each test starts itself again under `mpirun`.

#[macro_use]
mod ranks;

mod errors;
mod factorizations;
mod layouts;
mod mpirun;
mod products;
mod resources;

#[path = "../suite/harness"]
#[allow(dead_code, reason = "the main suite uses the rest")]
mod harness {
    pub mod backend;
    pub mod matrices;
    pub mod memory;
    pub mod number;
    pub mod reference;

    pub use self::backend::Backend;
    pub use self::matrices::Matrix;
}
