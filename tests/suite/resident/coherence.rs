//! Reads and calls always see the newest entries.

use std::thread;

use hybla::{Error, Triangle};

use super::{N, ONE, Resident, ZERO, compute_into, computed, resident, rig};
use crate::harness::reference::product;
use crate::harness::{Backend, Matrix, backend, s, small_integers};

on_backends!(threads_read_parts_beside_calls: scheduled, emulated, emulated_split; gpu, gpu_split);
on_backends!(syrk_keeps_the_other_triangle:
    inline, emulated, emulated_split, emulated_tight; gpu, gpu_split
);
on_backends!(changes_between_calls_are_seen: inline, emulated, emulated_split; gpu, gpu_split);
on_backends!(empty_and_thin_matrices_work: inline, emulated, emulated_split; gpu);

fn threads_read_parts_beside_calls(backend: Backend) {
    // Reads fetch squares of 128, so this has six.
    let (rows, cols) = (270, 150);
    let rig = rig(&Backend { tile: Some(100), ..backend });
    let x = small_integers((cols, 2), 0);
    for (seed, column_major) in [(1, false), (2, true)] {
        let (left, right) = (small_integers((rows, 3), seed), small_integers((3, cols), seed));
        let (values, mut a) =
            (product(&left, &right), resident(&Matrix::zeros((rows, cols)), column_major));
        rig.gemm(ONE, &left, &right, ZERO, &mut a).unwrap();
        let (a, values) = (&a, &values);
        thread::scope(|scope| {
            for reader in 0..4 {
                scope.spawn(move || {
                    for turn in 0..12 {
                        let (i, j) = ((71 * reader + 53 * turn) % 250, (37 * turn + reader) % 130);
                        let part = a.read(i..i + 20, j..j + 20).unwrap();
                        assert_eq!(part, values.slice(s![i..i + 20, j..j + 20]));
                    }
                });
            }
            for _ in 0..2 {
                scope.spawn(|| assert_eq!(rig.matmul(a, &x).unwrap(), product(values, &x)));
            }
        });
        assert_eq!(a.view().unwrap(), values);
    }
}

fn syrk_keeps_the_other_triangle(backend: Backend) {
    let (rig, a, old) = (rig(&backend), small_integers((N, 5), 1), small_integers((N, N), 2));
    let new = product(&a, &a.t().to_owned());
    for triangle in [Triangle::Lower, Triangle::Upper] {
        let expected = Matrix::from_shape_fn((N, N), |(i, j)| {
            if i == j || (i > j) == (triangle == Triangle::Lower) {
                new[[i, j]]
            } else {
                old[[i, j]]
            }
        });
        for column_major in [false, true] {
            for mut c in [resident(&old, column_major), computed(&rig, &old, column_major)] {
                rig.syrk(triangle, ONE, &a, ZERO, &mut c).unwrap();
                assert_eq!(rig.matmul(&c, &Matrix::eye(N)).unwrap(), expected);
                assert_eq!(c.view().unwrap(), expected);
            }
        }
    }
}

fn changes_between_calls_are_seen(backend: Backend) {
    let (rig, mut values, mut plain) =
        (rig(&backend), small_integers((N, N), 1), small_integers((N, N), 2));
    let mut a = computed(&rig, &values, false);
    for round in 0..4 {
        assert_eq!(rig.matmul(&a, &plain).unwrap(), product(&values, &plain));
        plain[[9 * round, 36]] += ONE;
        assert_eq!(rig.matmul(&a, &plain).unwrap(), product(&values, &plain));

        values[[36, 9 * round]] += ONE;
        a.view_mut().unwrap()[[36, 9 * round]] += ONE;
        assert_eq!(a.bytes_on_device(), 0);
    }
    compute_into(&rig, &plain, &mut a);
    assert_eq!(a.view().unwrap(), plain);
}

fn empty_and_thin_matrices_work(backend: Backend) {
    let rig = rig(&backend);
    for (m, k, n) in [(0, 3, 4), (3, 0, 4), (3, 4, 0), (1, 1, 1), (1, N, 1), (N, 1, N), (1, N, N)] {
        for column_major in [false, true] {
            let (a, b) = (small_integers((m, k), 1), small_integers((k, n), 2));
            let [resident_a, resident_b] = [&a, &b].map(|x| computed(&rig, x, column_major));
            let c = rig.matmul(&resident_a, &resident_b).unwrap();
            assert_eq!(c.into_array().unwrap(), product(&a, &b), "{m}×{k}×{n}");
        }
    }
}

#[test]
fn an_array_of_any_layout_can_become_resident() {
    let (rig, values) = (rig(&backend::emulated()), small_integers((N, N), 1));
    for part in [s![..;2, ..], s![..;-1, ..], s![3..20, ..], s![.., 5..6], s![4..5;-1, ..]] {
        let a = Resident::from(values.clone().slice_move(part));
        assert_eq!(rig.matmul(&a, &Matrix::eye(a.dim().1)).unwrap(), values.slice(part));
        assert_eq!(a.into_array().unwrap(), values.slice(part));
    }
}

#[test]
fn a_read_outside_the_matrix_is_an_error() {
    let a = Resident::zeros(3, 4).unwrap();
    for [top, bottom, left, right] in [[0, 4, 0, 4], [0, 3, 4, 5], [2, 1, 0, 1]] {
        assert!(matches!(a.read(top..bottom, left..right), Err(Error::ShapeMismatch { .. })));
    }
    assert_eq!(a.read(3..3, 0..4).unwrap().dim(), (0, 4));
}
