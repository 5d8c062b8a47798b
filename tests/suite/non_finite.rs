//! NaN and infinity reach only the entries that depend on them.

use hybla::{Diagonal, Side, Triangle};

use crate::harness::triangles::{Half, Meaning, TRIANGLES};
use crate::harness::{Layout, Matrix, Number, Operand, Rig, reference, small_integers};

on_every_backend!(in_a_small_triangular_product);
on_backends!(in_a_large_triangular_product<T>: inline, emulated_wide; gpu_wide);

fn in_a_small_triangular_product<T: Number>(rig: &Rig) {
    for turn in 0..16 {
        check::<T>(rig, 37, turn);
    }
}

/// It has several padded leaves on every backend.
fn in_a_large_triangular_product<T: Number>(rig: &Rig) {
    for turn in [0, 7, 10, 13] {
        check::<T>(rig, 590, turn);
    }
}

fn check<T: Number>(rig: &Rig, order: usize, turn: usize) {
    let [is_right, is_unit, is_infinite] = [2, 4, 8].map(|bit| turn & bit != 0);
    let half = Half(
        TRIANGLES[turn % 2],
        if is_unit { Meaning::UnitTriangular } else { Meaning::Triangular },
    );
    let layout = Layout::ORDERS[turn / 3 % 2];
    let a = Operand::<T>::new(&half.poisoned(&small_integers((order, order), 1)), layout);
    let mut lines = Operand::<T>::new(&small_integers((order, 7), 2), layout).values();
    // A product from the right is the transposed one from the left.
    let as_left = |matrix: Matrix| if is_right { matrix.reversed_axes() } else { matrix };
    let expected = reference::product(&as_left(half.completed(&a.values())), &lines);

    let spoilt = [(0, 0), (order / 3, 2), (order - 1, 3), (order - 9, 6)];
    spoilt.iter().for_each(|&at| lines[at].re = if is_infinite { f64::INFINITY } else { f64::NAN });
    let mut b = Operand::<T>::new(&as_left(lines), Layout::ORDERS[turn / 5 % 2]);
    let side = if is_right { Side::Right } else { Side::Left };
    let diagonal = if is_unit { Diagonal::Unit } else { Diagonal::NonUnit };
    rig.trmm(side, half.0, diagonal, T::one(), &a.view(), &mut b.view_mut()).unwrap();

    let goes_down = (half.0 == Triangle::Lower) != is_right;
    for ((i, j), &entry) in as_left(b.values()).indexed_iter() {
        let depends =
            |&(row, col): &(usize, usize)| col == j && if goes_down { i >= row } else { i <= row };
        let fits =
            if spoilt.iter().any(depends) { !entry.is_finite() } else { entry == expected[[i, j]] };
        assert!(fits, "{entry} at ({i}, {j}) in turn {turn}");
    }
}
