//! Norms against plain sums.

use hybla::Norm;
use hybla::num_complex::Complex64;

use crate::harness::reference::{infinity_norm, largest, length};
use crate::harness::{Backend, Layout, Matrix, Number, Operand, Rig, adjoint, random};

on_every_backend!(shapes_and_layouts, extreme_scales, one_entry_that_is_not_finite);
on_backends!(a_resident_matrix_stays_on_its_device: emulated; gpu);

const KINDS: [Norm; 4] = [Norm::Largest, Norm::One, Norm::Infinity, Norm::Frobenius];

fn exact(a: &Matrix, kind: Norm) -> f64 {
    match kind {
        Norm::Largest => largest(a.iter().map(|entry| entry.norm())),
        Norm::One => infinity_norm(&adjoint(a)),
        Norm::Infinity => infinity_norm(a),
        _ => length(a.iter().copied()),
    }
}

fn found<T: Number>(rig: &Rig, a: &Operand<T>, kind: Norm) -> f64 {
    T::from_real(rig.norm(&a.view(), kind).unwrap()).widen().re
}

fn check<T: Number>(rig: &Rig, values: &Matrix, layout: Layout) {
    let a = Operand::<T>::new(values, layout);
    for kind in KINDS {
        let (found, exact) = (found(rig, &a, kind), exact(&a.values(), kind));
        let bound = (T::EPSILON + values.len() as f64 * f64::EPSILON) * exact;
        assert!((found - exact).abs() <= bound, "{kind:?}: {found} for {exact}, {layout:?}");
    }
}

fn shapes_and_layouts<T: Number>(rig: &Rig) {
    for shape in [(0, 0), (0, 3), (3, 0), (1, 1), (1, 40), (40, 1), (5, 3), (37, 70)] {
        Layout::ALL.iter().for_each(|&layout| check::<T>(rig, &random(shape, 1), layout));
    }
}

fn extreme_scales<T: Number>(rig: &Rig) {
    for scale in [0.0, T::SMALLEST_NORMAL * 64.0, 1.0 / T::SMALLEST_NORMAL / 64.0] {
        check::<T>(rig, &(random((21, 30), 2) * scale), Layout::ColumnMajor);
    }
}

fn one_entry_that_is_not_finite<T: Number>(rig: &Rig) {
    for (value, at) in [(f64::NAN, [0, 0]), (-f64::NAN, [20, 7]), (f64::NEG_INFINITY, [3, 29])] {
        let mut values = random((21, 30), 3);
        values[at] = value.into();
        for (kind, layout) in KINDS.into_iter().flat_map(|kind| Layout::ORDERS.map(|it| (kind, it)))
        {
            let norm = found(rig, &Operand::<T>::new(&values, layout), kind);
            assert!(if value.is_nan() { norm.is_nan() } else { norm == f64::INFINITY }, "{kind:?}");
        }
    }
}

fn a_resident_matrix_stays_on_its_device(backend: Backend) {
    let (rig, values) = (Rig::new::<Complex64>(&backend), random((37, 37), 4));
    let a = hybla::Matrix::from(values.clone());
    let a = rig.matmul(&Matrix::eye(37), &a).and_then(|b| rig.matmul(&a, &b)).unwrap();
    let expected = crate::harness::reference::product(&values, &values);
    for kind in KINDS {
        let mut computation = hybla::internal::computation(&rig);
        let norm = computation.norm(kind, hybla::Operand::source(&a).unwrap()).unwrap();
        assert!((norm / exact(&expected, kind) - 1.0).abs() < 1e-13, "{kind:?}");
        let moved = computation.usage.devices.iter().map(|(_, it)| it.bytes_up + it.bytes_down);
        assert_eq!(moved.sum::<u64>(), 37 * 8, "{kind:?}");
    }
}
