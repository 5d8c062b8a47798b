//! `pinned_zeros`.

use std::sync::mpsc;
use std::thread;

use hybla::ndarray::{Array2, ShapeBuilder};
use hybla::{Error, Triangle};

use super::{assert_all_direct, integers};
use crate::harness::{Backend, Rig, Traffic, backend, s};

on_backends!(products_go_directly:
    inline, scheduled, emulated, emulated_split, emulated_tight; gpu, gpu_split, gpu_tight
);
on_backends!(most_of_a_cholesky_goes_up_directly: emulated; gpu);
on_backends!(every_round_sees_the_refill: scheduled, emulated; gpu);

fn products_go_directly(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for orders in [[false; 3], [true; 3], [true, false, true]] {
        let [mut a, mut b, mut c] = orders.map(|column_major| {
            let array = rig.pinned_zeros::<f64>((45, 45).set_f(column_major)).unwrap();
            assert_eq!(array.is_pinned(), backend.device_count() > 0);
            assert_eq!(array.view().is_standard_layout(), !column_major);
            assert_eq!(array.view(), Array2::<f64>::zeros((45, 45)));
            array
        });
        a.assign(&integers((45, 45), 1));
        b.assign(&integers((45, 45), 2));
        // Under a cap or a split, a sum of several tasks may move half done. It is then an input, and
        // its result needs escrow. A sum of one task never is.
        let sums_may_move = backend.device_entries.is_some() || backend.share != Some(1.0);
        let depth = if sums_may_move { backend::TILE } else { 45 };
        let (left, right) = (a.slice(s![.., ..depth]), b.slice(s![..depth, ..]));
        let mut expected = left.dot(&right);
        assert_all_direct(&backend, &rig.gemm(1.0, &left, &right, 0.0, &mut c).unwrap());
        assert_eq!(c.view(), expected);

        let (a, b, part) = (a.slice(s![3..40, 1..34]), b.slice(s![5..25, 2..]), s![7..40, 2..]);
        let (a, b) = (a.slice_move(s![..20, ..]).reversed_axes(), b.view());
        expected.slice_mut(part).scaled_add(2.0, &a.dot(&b));
        // A result that replaces an input waits in escrow until all of it has arrived.
        let traffic = Traffic::of([&rig.gemm(2.0, &a, &b, 1.0, &mut c.slice_mut(part)).unwrap()]);
        assert_eq!(traffic.direct, traffic.up);
        assert_eq!(c.view(), expected);

        // No copy engine takes these strides, so they are staged although they are pinned.
        let (a, part) = (a.slice_move(s![..;-2, ..]), s![..34;2, 2..;-1]);
        expected.slice_mut(part).assign(&a.dot(&b));
        rig.gemm(1.0, &a, &b, 0.0, &mut c.slice_mut(part)).unwrap();
        assert_eq!(c.into_inner(), expected);
    }
}

/// Tiles on the diagonal are staged, so that their other triangle is left alone.
fn most_of_a_cholesky_goes_up_directly(backend: Backend) {
    let (rig, n) = (Rig::new::<f64>(&backend), 150);
    for column_major in [false, true] {
        let mut values = hybla_check::random_matrix((n, n), column_major, 1).unwrap();
        hybla_check::strengthen_diagonal(&mut values);
        let mut a = rig.pinned_zeros::<f64>((n, n).set_f(column_major)).unwrap();
        a.assign(&values);
        let traffic =
            Traffic::of([rig.cholesky_in_place(&mut a, Triangle::Lower).unwrap().report()]);
        assert!(2 * traffic.direct > traffic.up, "{traffic:?}");
        assert!(hybla_check::cholesky_residual(&values, &a) <= hybla_check::FACTOR_BOUND);
        assert!(a.indexed_iter().all(|((i, j), &entry)| i >= j || entry == values[[i, j]]));
    }
}

fn every_round_sees_the_refill(backend: Backend) {
    const ROUNDS: u32 = 10_000;
    let (rig, shape) = (Rig::new::<f64>(&backend), (8, 8));
    let ((to_filler, emptied), (to_computer, filled)) = (mpsc::channel(), mpsc::channel());
    to_filler.send(rig.pinned_zeros::<f64>(shape).unwrap()).unwrap();
    let filler = thread::spawn(move || {
        for round in 0..ROUNDS {
            let mut buffer = emptied.recv().unwrap();
            buffer.fill(round.into());
            to_computer.send(buffer).unwrap();
        }
        emptied
    });
    let (identity, mut c) = (hybla::Matrix::from(Array2::eye(8)), rig.pinned_zeros(shape).unwrap());
    rig.gemm(1.0, &identity, &identity, 0.0, &mut c).unwrap();
    for round in 0..ROUNDS {
        let buffer = filled.recv().unwrap();
        let report = rig.gemm(1.0, &identity, &buffer, 0.0, &mut c).unwrap();
        to_filler.send(buffer).unwrap();
        assert_all_direct(&backend, &report);
        assert_eq!(c.view(), Array2::from_elem(shape, f64::from(round)));
    }
    filler.join().unwrap();
}

#[test]
fn sizes_at_both_extremes() {
    let rig = Rig::new::<f64>(&backend::emulated());
    assert_eq!(rig.pinned_zeros::<f64>((0, 5)).unwrap().dim(), (0, 5));
    assert_eq!(rig.pinned_zeros::<f64>((5, 0).f()).unwrap().dim(), (5, 0));
    for shape in [(usize::MAX, 2), (1 << 30, 1 << 30)] {
        assert!(matches!(rig.pinned_zeros::<f64>(shape), Err(Error::OutOfMemory { .. })));
    }
}
