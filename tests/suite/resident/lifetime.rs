//! Nothing is lost when a matrix must leave its device.

use hybla::num_complex::Complex64;

use super::{BYTES, N, ONE, Resident, computed, rig};
use crate::harness::backend::{self, TIGHT_ENTRIES};
use crate::harness::reference::product;
use crate::harness::{Backend, Matrix, Rig, small_integers};

on_backends!(idle_matrices_are_evicted: emulated_tight; gpu_tight);
on_backends!(a_matrix_may_exceed_the_cap: emulated_tight, emulated_below_a_tile; gpu_tight);
on_backends!(a_matrix_outlives_its_runtime: scheduled, emulated, emulated_split; gpu);
on_backends!(a_matrix_moves_between_runtimes: emulated, emulated_split; gpu, gpu_split);

fn idle_matrices_are_evicted(backend: Backend) {
    let rig = rig(&backend);
    let values: Vec<Matrix> = (0..8).map(|seed| small_integers((N, N), seed)).collect();
    let mut matrices = Vec::new();
    for values in &values {
        let newest = computed(&rig, values, false);
        assert_eq!(newest.bytes_on_device(), BYTES);
        matrices.push(newest);
        let held: usize = matrices.iter().map(Resident::bytes_on_device).sum();
        assert!(held <= TIGHT_ENTRIES * size_of::<Complex64>());
    }
    assert_eq!(matrices[0].bytes_on_device(), 0);
    for (matrix, values) in matrices.iter().zip(&values) {
        assert_eq!(rig.matmul(matrix, &Matrix::eye(N)).unwrap(), values);
        assert_eq!(matrix.view().unwrap(), values);
    }
}

fn a_matrix_may_exceed_the_cap(backend: Backend) {
    let (rig, values) = (rig(&backend), small_integers((70, 70), 1));
    assert!(values.len() > TIGHT_ENTRIES);
    let (a, mut c) = (computed(&rig, &values, true), computed(&rig, &values, false));
    rig.assert_placement(&rig.gemm(ONE, &a, &a, ONE, &mut c).unwrap(), 0);
    assert_eq!(c.view().unwrap(), product(&values, &values) + values);
}

fn a_matrix_outlives_its_runtime(backend: Backend) {
    let (rig, values) = (Rig::unshared::<Complex64>(&backend), small_integers((N, N), 1));
    let a = computed(&rig, &values, false);
    assert_eq!(a.bytes_on_device() > 0, backend.device_count() > 0);
    drop(rig);
    assert_eq!(a.bytes_on_device(), 0);
    assert_eq!(a.view().unwrap(), values);
}

fn a_matrix_moves_between_runtimes(backend: Backend) {
    let rigs = [backend, backend::emulated(), backend::inline()].map(|backend| rig(&backend));
    let values = small_integers((N, N), 1);
    let (a, mut sum) = (computed(&rigs[0], &values, true), Resident::zeros(N, N).unwrap());
    let turns = [0, 1, 0, 2, 1, 2, 0];
    for turn in turns {
        rigs[turn].gemm(ONE, &a, &a, ONE, &mut sum).unwrap();
    }
    assert_eq!(sum.view().unwrap(), product(&values, &values) * turns.len() as f64);
}
