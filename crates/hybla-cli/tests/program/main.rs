//! Runs the `hybla` program as a user does.

mod bench;
mod convert;
mod doctor;
#[cfg(target_os = "linux")]
mod fake_cuda;
mod methods;
mod sandbox;
mod solve;
mod streams;
mod sweep;
mod timeline;
