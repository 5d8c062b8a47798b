//! Clones share their entries, and never each other's changes.

use std::sync::Arc;

use hybla::{Error, Triangle};
use hybla_device::emulated::{Emulation, Fault, Monitor};

use super::{N, ONE, assert_close, computed, near_identity, rig};
use crate::harness::reference::product;
use crate::harness::{Backend, Matrix, adjoint, backend, random, small_integers};

on_backends!(writing_a_clone_spares_the_original: inline, emulated, emulated_tight; gpu);
on_backends!(cloned_factors_outlive_the_original: inline, emulated; gpu);

fn writing_a_clone_spares_the_original(backend: Backend) {
    let (rig, values) = (rig(&backend), small_integers((N, N), 1));
    let a = computed(&rig, &values, false);
    let [mut doubled, mut cleared, mut factored, taken] = [(); 4].map(|()| a.clone());
    assert_eq!(taken.bytes_on_device(), a.bytes_on_device());
    rig.axpby(ONE, &a, ONE, &mut doubled).unwrap();
    cleared.view_mut().unwrap().fill(0.0.into());
    rig.qr_in_place(&mut factored).unwrap();
    assert_eq!(doubled.view().unwrap(), &values * 2.0);
    assert_eq!(cleared.view().unwrap(), Matrix::zeros((N, N)));
    assert_eq!(taken.into_array().unwrap(), values);
    assert_eq!(a.into_array().unwrap(), values);
}

fn cloned_factors_outlive_the_original(backend: Backend) {
    let (rig, half, x) = (rig(&backend), near_identity(1), random((N, 2), 2));
    let a = &half + &adjoint(&half);
    let b = product(&a, &x);
    let originals = (
        rig.lu_factor(&a).unwrap(),
        rig.qr(&a).unwrap(),
        rig.cholesky(&a, Triangle::Upper).unwrap(),
    );
    let (lu, qr, cholesky) = originals.clone();
    assert_eq!(lu.factors().as_ptr(), originals.0.factors().as_ptr());
    drop(originals);
    for solution in [lu.solve(&b), qr.solve(&b), cholesky.solve(&b)] {
        assert_close(&solution.unwrap(), &x, "a clone's solution");
    }
}

#[test]
fn the_clone_of_a_lost_matrix_is_lost() {
    let monitor = Arc::<Monitor>::default();
    let emulation = Emulation { monitor: Some(Arc::clone(&monitor)), ..Emulation::default() };
    let builder = backend::emulated().builder(size_of_val(&ONE));
    let runtime = hybla::internal::emulating(builder, vec![emulation]).build().unwrap();
    let a = computed(&runtime, &small_integers((N, N), 1), false);
    monitor.plant(Fault::Loss, 0);
    let mut clone = a.clone();
    let outcomes = [clone.view().err(), clone.view_mut().err(), a.try_clone().err()];
    assert!(outcomes.iter().all(|error| matches!(error, Some(Error::DataLost { .. }))));
}
