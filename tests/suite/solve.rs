//! `Lu::solve` and `Lu::solve_in_place` against the reference.

use hybla::ndarray::Axis;
use hybla::{Lu, Report};

use crate::harness::reference::{SOLVE_BOUND, solve_residual};
use crate::harness::{Layout, Matrix, Number, Operand, Rig, random, widen};

on_every_backend!(shapes, layouts, vectors, dynamic_ranks);

/// Factors and solves a random system, both in place. The layouts are those of A and B.
pub fn check_in_place<T: Number>(
    rig: &Rig,
    (n, sides): (usize, usize),
    layouts: [Layout; 2],
    seed: u64,
) -> Report {
    println!("{n} equations, {sides} sides, {layouts:?}");
    let mut a = Operand::<T>::new(&random((n, n), seed), layouts[0]);
    let mut x = Operand::<T>::new(&random((n, sides), !seed), layouts[1]);
    let (original, b, mut view) = (a.values(), x.values(), a.view_mut());
    let lu = rig.lu_factor_in_place(&mut view).unwrap();
    let factors = widen(&lu.factors());

    let report = lu.solve_in_place(&mut x.view_mut()).unwrap();

    assert_solves::<T>(&original, &x.values(), &b);
    assert_eq!(a.values(), factors);
    rig.assert_placement(&report, n);
    report
}

#[track_caller]
fn assert_solves<T: Number>(a: &Matrix, x: &Matrix, b: &Matrix) {
    let error = solve_residual(a, x, b, T::EPSILON);
    assert!(error <= SOLVE_BOUND, "{error}");
}

fn factored<T: Number>(rig: &Rig, n: usize) -> (Matrix, Lu<'static, T>) {
    let a = Operand::<T>::new(&random((n, n), 1), Layout::RowMajor);
    (a.values(), rig.lu_factor(&a.view()).unwrap())
}

fn shapes<T: Number>(rig: &Rig) {
    for shape in [(0, 0), (0, 3), (20, 0), (1, 1), (1, 20), (16, 16), (17, 1), (99, 35)] {
        for order in Layout::ORDERS {
            check_in_place::<T>(rig, shape, [order; 2], 1);
        }
    }
}

fn layouts<T: Number>(rig: &Rig) {
    for &of_a in Layout::WRITABLE {
        for &of_b in Layout::WRITABLE {
            check_in_place::<T>(rig, (21, 5), [of_a, of_b], 2);
        }
    }
    let (a, lu) = factored::<T>(rig, 37);
    for &layout in Layout::ALL {
        let b = Operand::<T>::new(&random((37, 18), 3), layout);
        let original = b.values();
        assert_solves::<T>(&a, &widen(&lu.solve(&b.view()).unwrap()), &original);
        assert_eq!(b.values(), original, "{layout:?}");
    }
}

fn vectors<T: Number>(rig: &Rig) {
    let (a, lu) = factored::<T>(rig, 37);
    for &layout in Layout::ALL {
        let mut b = Operand::<T>::new(&random((37, 1), 4), layout);
        let original = b.values();
        let x = lu.solve(&b.view().column(0)).unwrap();
        assert_solves::<T>(&a, &widen(&x.insert_axis(Axis(1))), &original);

        if Layout::WRITABLE.contains(&layout) {
            let report = lu.solve_in_place(&mut b.view_mut().column_mut(0)).unwrap();
            assert_solves::<T>(&a, &b.values(), &original);
            rig.assert_placement(&report, 37);
        }
    }
}

fn dynamic_ranks<T: Number>(rig: &Rig) {
    let (a, lu) = factored::<T>(rig, 37);
    for shape in [&[37][..], &[37, 3]] {
        let sides = shape.get(1).copied().unwrap_or(1);
        let mut b = Operand::<T>::new(&random((37, sides), 5), Layout::RowMajor);
        let original = b.values();
        let mut dynamic = b.view_mut().into_shape_with_order(shape).unwrap();

        let x = lu.solve(&dynamic).unwrap();
        assert_eq!(x.shape(), shape);
        assert_solves::<T>(&a, &widen(&x.into_shape_with_order((37, sides)).unwrap()), &original);

        lu.solve_in_place(&mut dynamic).unwrap();
        assert_solves::<T>(&a, &b.values(), &original);
    }
}
