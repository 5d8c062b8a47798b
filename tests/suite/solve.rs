//! `Lu::solve` and `Lu::solve_in_place` against the reference.

use hybla::ndarray::Axis;
use hybla::{Error, Lu, Report};

use crate::harness::reference::{SOLVE_BOUND, solve_residual};
use crate::harness::{Layout, Matrix, Number, Operand, Rig, random, widen};

on_every_backend!(shapes, layouts, vectors, dynamic_ranks, in_one_call, zero_pivots_in_one_call);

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

fn in_one_call<T: Number>(rig: &Rig) {
    for (n, sides) in [(0, 1), (5, 0), (1, 1), (16, 1), (17, 40), (67, 3)] {
        for (of_a, of_b) in Layout::ORDERS.into_iter().flat_map(|a| Layout::ORDERS.map(|b| (a, b)))
        {
            let a = Operand::<T>::new(&random((n, n), 1), of_a);
            let (b, original) = (Operand::<T>::new(&random((n, sides), 2), of_b), a.values());
            let x = rig.solve(&a.view(), &b.view()).unwrap();
            assert_solves::<T>(&original, &widen(&x), &b.values());
            assert_eq!(a.values(), original);
        }
    }
}

/// Even a right-hand side of zeros, for which x = 0 would do, must not hide the pivot.
fn zero_pivots_in_one_call<T: Number>(rig: &Rig) {
    for (index, side) in [(0, T::one()), (20, T::zero()), (39, T::zero())] {
        let mut a = hybla::ndarray::Array2::<T>::eye(40);
        a[[index, index]] = T::zero();
        let outcome = rig.solve(&a, &hybla::ndarray::Array1::from_elem(40, side));
        assert!(
            matches!(outcome, Err(Error::Singular { index: found, .. }) if found == index),
            "{outcome:?}"
        );
    }
}
