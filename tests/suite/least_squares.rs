//! The drivers `lstsq` and `solve`.

use hybla::ndarray::Axis;
use hybla::num_complex::Complex64;

use crate::harness::reference::{
    self, FACTOR_BOUND, SOLVE_BOUND, difference, infinity_norm, product, scaled, solve_residual,
    times_q,
};
use crate::harness::{
    Form, Input, Layout, Matrix, Number, Operand, Rig, adjoint, array, embeddings, random, real, s,
    widen,
};

on_every_backend!(
    shapes,
    vectors,
    square_systems,
    a_badly_scaled_matrix_has_full_rank,
    a_zero_column_or_row_lowers_the_rank,
);

pub fn check<T: Number>(rig: &Rig, shape: (usize, usize), sides: usize, turn: usize) {
    let layout = |turn: usize| Layout::WRITABLE[turn % Layout::WRITABLE.len()];
    let a = Input::<T>::new(&random(shape, 1), Form::ALL[turn % 4], layout(turn));
    let b =
        Input::<T>::new(&random((shape.0, sides), 2), Form::ALL[turn / 2 % 4], layout(turn / 3));
    let x = a.with_view(|a| b.with_view(|b| rig.lstsq(a, b))).unwrap();
    assert_solves(&a.values(), &widen(&x), &b.values(), T::EPSILON);
}

fn assert_solves(a: &Matrix, x: &Matrix, b: &Matrix, epsilon: f64) {
    let (m, n) = a.dim();
    assert_eq!(x.dim(), (n, b.ncols()));
    let (residual, size) =
        (product(a, x) - b, infinity_norm(a) * infinity_norm(x) + infinity_norm(b));
    let unit = m.max(n) as f64 * epsilon * size;
    if m >= n {
        let gradient = infinity_norm(&product(&adjoint(a), &residual));
        let error = scaled(gradient, unit * infinity_norm(&adjoint(a)));
        assert!(error <= SOLVE_BOUND, "normal equations: {error} for {m}×{n}");
    } else {
        let error = scaled(infinity_norm(&residual), unit);
        assert!(error <= SOLVE_BOUND, "residual: {error} for {m}×{n}");
        // The shortest solution is the one that lies in the span of A's rows.
        let (factors, taus) = reference::qr(&adjoint(a));
        let basis = times_q(&factors, &taus, &Matrix::eye(n).slice(s![.., ..m]).to_owned());
        let error = difference(&product(&basis, &product(&adjoint(&basis), x)), x, n, epsilon);
        assert!(error <= FACTOR_BOUND, "not the shortest: {error} for {m}×{n}");
    }
}

fn shapes<T: Number>(rig: &Rig) {
    let small = [(0, 0), (0, 4), (4, 0), (1, 1), (1, 20), (20, 1)];
    for (index, shape) in small.into_iter().chain([(35, 35), (53, 21), (21, 53)]).enumerate() {
        for (turn, sides) in [0, 1, 3, 18].into_iter().enumerate() {
            check::<T>(rig, shape, sides, index + 3 * turn);
        }
    }
}

fn vectors<T: Number>(rig: &Rig) {
    for shape in [(37, 18), (18, 37), (18, 18)] {
        let a = Operand::<T>::new(&random(shape, 1), Layout::RowMajor);
        let b = Operand::<T>::new(&random((shape.0, 1), 2), Layout::Reversed);
        let (matrix, sides) = (a.view(), b.view());
        let x = match shape {
            (m, n) if m == n => rig.solve(&matrix, &sides.column(0)),
            _ => rig.lstsq(&matrix, &sides.column(0)),
        };
        assert_solves(
            &a.values(),
            &widen(&x.unwrap().insert_axis(Axis(1))),
            &b.values(),
            T::EPSILON,
        );
    }
}

pub fn check_square<T: Number>(rig: &Rig, order: usize, sides: usize, turn: usize) {
    let a =
        Input::<T>::new(&random((order, order), 1), Form::ALL[turn % 4], Layout::ORDERS[turn % 2]);
    let b = Input::<T>::new(
        &random((order, sides), 2),
        Form::ALL[turn / 2 % 4],
        Layout::ALL[turn % 10],
    );
    let x = a.with_view(|a| b.with_view(|b| rig.solve(a, b))).unwrap();
    let error = solve_residual(&a.values(), &widen(&x), &b.values(), T::EPSILON);
    assert!(error <= SOLVE_BOUND, "{error} for order {order}, turn {turn}");
}

fn square_systems<T: Number>(rig: &Rig) {
    for turn in 0..10 {
        check_square::<T>(rig, 37, 18, turn);
    }
    for (order, sides) in [(0, 2), (1, 1), (5, 0)] {
        check_square::<T>(rig, order, sides, 0);
    }
}

fn a_badly_scaled_matrix_has_full_rank<T: Number>(rig: &Rig) {
    let case = real(array![[1e16, -1e15, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
    for place in embeddings(3) {
        for order in Layout::ORDERS {
            let zeros = Matrix::zeros((place.order, 1));
            let [a, b] =
                [&place.embed(&case), &zeros].map(|values| Operand::<T>::new(values, order));
            assert_eq!(widen(&rig.lstsq(&a.view(), &b.view()).unwrap()), zeros, "{place:?}");
        }
    }
}

fn a_zero_column_or_row_lowers_the_rank<T: Number>(rig: &Rig) {
    for col in [0, 15, 20, 36] {
        let mut tall = random((45, 37), 1);
        tall.column_mut(col).fill(Complex64::ZERO);
        for values in [adjoint(&tall), tall] {
            let [a, b] = [&values, &random((values.nrows(), 2), 2)]
                .map(|values| Operand::<T>::new(values, Layout::RowMajor));
            assert_eq!(rig.lstsq_with_rank(&a.view(), &b.view(), None).unwrap().rank, 36);
        }
    }
}
