//! Runs the `hybla` program as a user does.

mod bench;
mod convert;
mod doctor;
mod eig;
#[cfg(target_os = "linux")]
mod fake_cuda;
mod files;
mod methods;
mod sandbox;
#[cfg(target_os = "linux")]
mod signals;
mod solve;
mod sparse;
mod sparse_bench;
mod streams;
mod svd;
mod sweep;
mod timeline;
