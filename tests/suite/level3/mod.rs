//! Every level-3 routine against the reference, in every side, triangle, diagonal and form.

mod case;

pub use self::case::{Case, Routine};
use crate::harness::{Form, Layout, Number, Rig, complex};

on_every_backend!(shapes, forms_and_orders, gemm_forms, odd_layouts, coefficients);

/// Two tiles each way, both ragged.
const SMALL: [usize; 2] = [19, 17];

fn shapes<T: Number>(rig: &Rig) {
    for sizes in [[0, 0], [0, 5], [20, 0], [1, 1], [1, 35], [35, 1], [16, 16], [50, 21]] {
        for (index, case) in Case::all(sizes).into_iter().enumerate() {
            case.with_orders(index / 2 + sizes[0]).check::<T>(rig);
        }
    }
}

/// Each form of A meets each order of the output. B's form and the inputs' orders vary beside them.
fn forms_and_orders<T: Number>(rig: &Rig) {
    for (index, case) in Case::all(SMALL).into_iter().enumerate() {
        for turn in 0..8 {
            let forms = [Form::ALL[turn % 4], Form::ALL[(turn + turn / 4 + index / 2) % 4]];
            Case { forms, ..case }.with_orders(turn & 4 | index & 3).check::<T>(rig);
        }
    }
}

fn gemm_forms<T: Number>(rig: &Rig) {
    let gemm = Case { routine: Routine::Gemm, ..Case::all(SMALL)[0] };
    for a in Form::ALL {
        for b in Form::ALL {
            for orders in 0..8 {
                Case { forms: [a, b], ..gemm }.with_orders(orders).check::<T>(rig);
            }
        }
    }
}

fn odd_layouts<T: Number>(rig: &Rig) {
    let odd = &Layout::WRITABLE[2..];
    for (index, case) in Case::all(SMALL).into_iter().enumerate() {
        for (turn, &output) in odd.iter().enumerate() {
            let b = Layout::ALL[(index + 2 * turn) % Layout::ALL.len()];
            let layouts = [odd[(index + turn) % odd.len()], b, output];
            let forms = [Form::ALL[(index / 2 + turn) % 4], Form::ALL[turn % 4]];
            Case { layouts, forms, ..case }.check::<T>(rig);
        }
    }
}

/// A zero coefficient puts NaN into the operands that it multiplies.
fn coefficients<T: Number>(rig: &Rig) {
    let (zero, one, other) = (complex(0.0, 0.0), complex(1.0, 0.0), complex(-0.6, 0.3));
    let pairs = [(zero, zero), (zero, one), (zero, other), (one, zero), (one, one)];
    for (turn, (alpha, beta)) in pairs.into_iter().enumerate() {
        for (index, case) in Case::all([19, 35]).into_iter().enumerate() {
            Case { alpha, beta, ..case }.with_orders(index / 2 + turn).check::<T>(rig);
        }
    }
    for case in Case::all([19, 0]) {
        Case { beta: zero, ..case }.check::<T>(rig);
    }
}
