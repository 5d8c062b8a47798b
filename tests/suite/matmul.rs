//! `matmul`, which allocates its result.

use hybla::ndarray::Axis;

use crate::harness::reference::product;
use crate::harness::{Form, Input, Layout, Number, Operand, Rig, small_integers, widen};

on_every_backend!(matrices, vectors, an_array_times_its_own_adjoint);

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
    for order in Layout::ORDERS {
        let a = Operand::<T>::new(&small_integers((35, 21), 1), order);
        let gram = rig.matmul(&hybla::adjoint(&a.view()), &a.view()).unwrap();
        assert_eq!(widen(&gram), product(&Form::Adjoint.of(&a.values()), &a.values()));
    }
}
