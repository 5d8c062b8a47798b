//! An iteration of products and sums moves nothing once it is under way.

use std::path::Path;

use serde_json::Value;

use super::{N, ONE, Resident, ZERO, assert_close, computed, near_identity, resident, rig};
use crate::harness::reference::product;
use crate::harness::{Backend, Matrix, Traffic, adjoint};

on_backends!(newton_schulz_moves_nothing: emulated, emulated_default_tiles; gpu, gpu_default_tiles);
on_backends!(a_sum_follows_either_operand: emulated; gpu);

/// The uploads and downloads in a trace, which also sees the calls that return no report.
fn transfers(trace: &Path) -> [usize; 2] {
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(trace).unwrap()).unwrap();
    ["upload", "download"].map(|name| events.iter().filter(|event| event["name"] == name).count())
}

/// X ← X(3I − XᴴX)/2 tends to the unitary factor of A.
fn newton_schulz_moves_nothing(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.json");
    let runtime = backend.builder(size_of_val(&ONE)).trace(trace.clone()).build().unwrap();
    let (a, identity) = (near_identity(1), resident(&Matrix::eye(N), true));
    let step = |x: &Resident| {
        let gram = runtime.matmul(&hybla::adjoint(x), x)?;
        let multiple = runtime.linear_combination(ONE * 1.5, &identity, ZERO, &identity)?;
        let factor = runtime.linear_combination(ONE, &multiple, ONE * -0.5, &gram)?;
        runtime.copy(&runtime.matmul(x, &factor)?)
    };
    let first = step(&resident(&a, false)).unwrap();
    let [up, down] = transfers(&trace);
    assert!(up > 0 && down == 0);
    let x = (0..8).try_fold(first, |x, _| step(&x)).unwrap();
    assert_eq!(transfers(&trace), [up, 0]);

    let diagonal = runtime.diagonal(&x).unwrap();
    assert_eq!(transfers(&trace), [up, 1]);
    let x = x.into_array().unwrap();
    assert_eq!(diagonal, x.diag());
    assert_close(&product(&adjoint(&x), &x), &Matrix::eye(N), "XᴴX");
    let hermitian = product(&adjoint(&x), &a);
    assert_close(&hermitian, &adjoint(&hermitian), "XᴴA");
}

fn a_sum_follows_either_operand(backend: Backend) {
    let (rig, values) = (rig(&backend), near_identity(1));
    for (is_a_there, beta) in [(true, ZERO), (true, ONE), (false, ONE)] {
        let (there, home) = (computed(&rig, &values, false), resident(&values, true));
        let (a, mut b) = if is_a_there { (there, home) } else { (home, there) };
        let traffic = Traffic::of([&rig.axpby(ONE, &a, beta, &mut b).unwrap()]);
        assert_eq!((traffic.up, traffic.down), (if beta == ZERO { 0 } else { super::BYTES }, 0));
        assert_eq!(b.view().unwrap(), &values * (ONE + beta));
    }
}
