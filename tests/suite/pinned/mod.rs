//! Page-locked memory, which devices copy without staging.

mod allocations;
#[cfg(target_os = "linux")]
mod guards;
#[cfg(target_os = "linux")]
mod mapping;

use hybla::Report;
use hybla::ndarray::Array2;

use crate::harness::{Backend, Traffic, small_integers};

/// Their products are exact, so ndarray's `dot` is the reference.
fn integers(shape: (usize, usize), seed: u64) -> Array2<f64> {
    small_integers(shape, seed).mapv(|entry| entry.re)
}

#[track_caller]
fn assert_all_direct(backend: &Backend, report: &Report) {
    let traffic = Traffic::of([report]);
    assert_eq!(traffic.direct, traffic.up + traffic.down, "{traffic:?}");
    assert_eq!(traffic.direct > 0, backend.device_count() > 0);
}
