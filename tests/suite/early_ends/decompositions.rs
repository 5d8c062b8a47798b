//! An eigenproblem or an SVD may be cancelled in any of its phases.

use std::thread;
use std::time::Duration;

use hybla::{Cancellation, Error, Result, Triangle};

use super::assert_in_service;
use crate::eigen::assert_eigenpairs;
use crate::harness::spectra::hermitian;
use crate::harness::{Backend, Rig};
use crate::svd::assert_decomposes;

on_backends!(they_end_or_are_right: inline, scheduled, emulated; gpu);

fn they_end_or_are_right(backend: Backend) {
    let (rig, a) = (Rig::new::<f64>(&backend), hermitian::<f64>(150, 1));
    let given = a.mapv(|entry| entry.re);
    cancel_ever_later(|| {
        rig.eigh(&given, Triangle::Lower).map(|found| assert_eigenpairs(&a, &found))
    });
    cancel_ever_later(|| rig.svd(&given).map(|found| assert_decomposes(&a, &found)));
    assert_in_service(&rig);
}

/// From before the call begins, until it gets to its end.
fn cancel_ever_later(call: impl Fn() -> Result<Vec<f64>>) {
    let stop = Cancellation::new();
    stop.cancel();
    assert_eq!(stop.watch(&call), Err(Error::Cancelled));
    for delay in std::iter::successors(Some(Duration::from_micros(50)), |last| Some(*last * 3 / 2))
    {
        let stop = Cancellation::new();
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(delay);
                stop.cancel();
            });
            stop.watch(&call)
        });
        match outcome {
            Ok(_) => return,
            Err(error) => assert_eq!(error, Error::Cancelled),
        }
    }
}
