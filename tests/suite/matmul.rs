//! `matmul`, which allocates its result.

use hybla::ndarray::{Array2, Axis};

use crate::harness::reference::product;
use crate::harness::{Form, Input, Layout, Number, Operand, Rig, small_integers, widen};

on_every_backend!(matrices, vectors, an_array_times_its_own_adjoint, a_conjugate_copy);

fn matrices<T: Number>(rig: &Rig) {
    for [m, n, k] in [[0, 3, 2], [3, 0, 2], [19, 18, 0], [1, 1, 1], [35, 18, 21]] {
        for (turn, &layout) in Layout::ALL.iter().enumerate() {
            let a =
                Input::<T>::new(&small_integers((m, k), 1), Form::ALL[turn % 4], Layout::RowMajor);
            let b = Input::<T>::new(&small_integers((k, n), 2), Form::ALL[turn / 3], layout);
            let c = a.with_view(|a| b.with_view(|b| rig.matmul(a, b))).unwrap();
            assert_eq!(widen(&c), product(&a.values(), &b.values()), "{layout:?}");
        }
    }
}

fn vectors<T: Number>(rig: &Rig) {
    for (m, k) in [(0, 3), (3, 0), (1, 1), (35, 21)] {
        for &layout in Layout::ALL {
            let [a, x] =
                [(m, k), (k, 1)].map(|shape| Operand::<T>::new(&small_integers(shape, 1), layout));
            let y = rig.matmul(&a.view(), &x.view().column(0)).unwrap();
            assert_eq!(
                widen(&y.insert_axis(Axis(1))),
                product(&a.values(), &x.values()),
                "{layout:?}"
            );
        }
    }
}

fn an_array_times_its_own_adjoint<T: Number>(rig: &Rig) {
    for &layout in Layout::ALL {
        for shape in [(35, 21), (3, 50), (1, 2), (0, 3), (3, 0), (4, 1)] {
            let a = Operand::<T>::new(&small_integers(shape, 1), layout);
            let (view, values) = (a.view(), a.values());
            let [transposed, adjoint] =
                [Form::Transposed, Form::Adjoint].map(|form| form.of(&values));
            for (gram, expected) in [
                (rig.matmul(&hybla::adjoint(&view), &view), product(&adjoint, &values)),
                (rig.matmul(&view, &hybla::adjoint(&view)), product(&values, &adjoint)),
                (rig.matmul(&view.t(), &view), product(&transposed, &values)),
            ] {
                assert_eq!(widen(&gram.unwrap()), expected, "{shape:?} in {layout:?}");
            }
        }
    }
}

/// A copy is recognised by its entries, down to the last one.
fn a_conjugate_copy<T: Number>(rig: &Rig) {
    let z = small_integers((3, 130), 1).mapv(T::narrow);
    let (mut copy, mut c) = (z.t().mapv(|x| x.conj()), Array2::zeros((130, 130)));
    let general = 130.0 * 130.0 * 3.0 * if T::IS_COMPLEX { 8.0 } else { 2.0 };
    for is_adjoint in [true, false] {
        let report = rig.matmul_into(&copy, &z, &mut c).unwrap();
        assert_eq!(widen(&c), product(&widen(&copy), &widen(&z)));
        assert_eq!(
            report.flops(),
            if is_adjoint && T::IS_COMPLEX { general / 2.0 } else { general }
        );
        copy[[129, 2]] += T::one();
    }
}
