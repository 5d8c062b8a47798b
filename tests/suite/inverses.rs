//! Inverses, triangular systems, determinants and the explicit Q.

use hybla::num_complex::Complex64;
use hybla::{Diagonal, Error, Runtime};
use hybla_dense::lu::undoing_exchanges;
use hybla_dense::{Computation, MatrixRef};
use hybla_tile::{Block, Structure};

use crate::harness::reference::{self, FACTOR_BOUND, difference, infinity_norm, product, times_q};
use crate::harness::triangles::{
    Half, Meaning, TRIANGLES, is_unchanged, positive_definite, well_conditioned,
};
use crate::harness::{
    Backend, Layout, Matrix, Number, Operand, Rig, adjoint, array, backend, embeddings, random,
    real, s, small_integers, widen,
};

on_every_backend!(
    general_matrices,
    known_inverses_and_determinants,
    singular_matrices,
    triangles_in_place,
    inverses_from_cholesky,
    inverses_from_lu_in_place,
    triangular_systems,
    thin_and_full_q,
    q_in_place,
);
on_backends!(columns_that_are_halved<T>: inline, emulated_wide; gpu_wide, gpu_default_tiles);
on_backends!(the_flops_are_the_textbook_counts: inline, scheduled, emulated; gpu);
on_backends!(only_the_matrix_and_its_inverse_cross_the_link: emulated; gpu);

/// Within the plain loops, and several ragged tiles beyond them.
const ORDERS: [usize; 5] = [0, 1, 7, 32, 53];
const DIAGONALS: [(Diagonal, Meaning); 2] =
    [(Diagonal::NonUnit, Meaning::Triangular), (Diagonal::Unit, Meaning::UnitTriangular)];

/// ‖I − XA‖ / (n ε ‖X‖‖A‖) must be small.
#[track_caller]
fn assert_inverts<T: Number>(x: &Matrix, a: &Matrix) {
    let (n, size) = (a.nrows(), infinity_norm(x) * infinity_norm(a));
    let error = infinity_norm(&(product(x, a) - Matrix::eye(n)));
    assert!(error <= FACTOR_BOUND * n as f64 * T::EPSILON * size, "{error} at order {n}");
}

/// Runs one of the drop-in's drivers.
fn in_place<T: Number, R>(
    runtime: &Runtime,
    a: &mut Operand<T>,
    driver: impl FnOnce(&mut Computation, MatrixRef) -> hybla_dense::Result<R>,
) -> R {
    driver(&mut hybla::internal::computation(runtime), Block::of_mut(&mut a.view_mut()).into())
        .unwrap()
}

fn check_general<T: Number>(rig: &Rig, order: usize, layout: Layout) {
    let a = Operand::<T>::new(&random((order, order), 1), layout);
    assert_inverts::<T>(&widen(&rig.inverse(&a.view()).unwrap()), &a.values());
}

fn general_matrices<T: Number>(rig: &Rig) {
    for &layout in Layout::WRITABLE {
        ORDERS.into_iter().for_each(|order| check_general::<T>(rig, order, layout));
    }
    let a = Operand::<T>::new(&random((40, 40), 1), Layout::RowMajor);
    let resident = hybla::Matrix::from(a.view().to_owned());
    let x = rig.inverse(&hybla::adjoint(&resident)).unwrap();
    assert_inverts::<T>(&widen(&x.view().unwrap()), &adjoint(&a.values()));

    let wide = a.view().slice_move(s![..2, ..3]);
    let errors = [rig.inverse(&wide).err(), rig.det(&wide).err(), rig.slogdet(&wide).err()];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::ShapeMismatch { .. }))));
}

fn known_inverses_and_determinants<T: Number>(rig: &Rig) {
    // The pivots form a cycle of three, so that undoing them in the wrong order shows.
    let a = real(array![[0.0, -2.0, 1.0], [0.0, 0.0, 4.0], [1.0, 2.0, 0.0]]);
    let inverse = real(array![[1.0, -0.25, 1.0], [-0.5, 0.125, 0.0], [0.0, 0.25, 0.0]]);
    for place in embeddings(3) {
        for layout in Layout::ORDERS {
            let a = Operand::<T>::new(&place.embed(&a), layout);
            assert_eq!(widen(&rig.inverse(&a.view()).unwrap()), place.embed(&inverse));
            assert_eq!(rig.det(&a.view()).unwrap().widen(), (-8.0).into());
            let (sign, log) = rig.slogdet(&a.view()).unwrap();
            assert_eq!(sign.widen(), -Complex64::ONE);
            assert!((T::from_real(log).widen().re - 8f64.ln()).abs() <= 4.0 * T::EPSILON);
        }
    }
}

fn singular_matrices<T: Number>(rig: &Rig) {
    for place in embeddings(1) {
        let values = place.embed(&Matrix::zeros((1, 1)));
        let mut a = Operand::<T>::new(&values, Layout::ColumnMajor);
        let resident = hybla::Matrix::from(a.view().to_owned());
        let resident = rig.matmul(&resident, &resident).unwrap();
        let solve = |diagonal| rig.solve_triangular(TRIANGLES[0], diagonal, &resident, &a.view());
        for error in [rig.inverse(&a.view()).unwrap_err(), solve(Diagonal::NonUnit).unwrap_err()] {
            assert!(matches!(error, Error::Singular { index, .. } if index == place.at), "{error}");
        }
        assert_eq!(widen(&solve(Diagonal::Unit).unwrap()), values);
        assert_eq!(rig.det(&a.view()).unwrap().widen(), Complex64::ZERO);
        let (sign, log) = rig.slogdet(&a.view()).unwrap();
        assert_eq!([sign, T::from_real(log)].map(|x| x.widen().re), [0.0, f64::NEG_INFINITY]);

        let (lower, none) = (Structure::Triangular(TRIANGLES[0], Diagonal::NonUnit), [0u64; 64]);
        let backward = Block::of_columns(&none[..place.order], [place.order, 1]);
        let zeros = in_place(rig, &mut a, |c, a| {
            let triangle = c.invert_triangular::<T>(a.with(lower))?;
            let cholesky = c.invert_from_cholesky::<T>(a.with(lower))?;
            Ok([triangle, cholesky, c.invert_from_lu::<T>(a, backward)?])
        });
        assert_eq!((zeros, a.values()), ([Some(place.at); 3], values));
    }
}

fn check_triangles<T: Number>(rig: &Rig, order: usize, layout: Layout) {
    for triangle in TRIANGLES {
        for (diagonal, meaning) in DIAGONALS {
            let (half, structure) =
                (Half(triangle, meaning), Structure::Triangular(triangle, diagonal));
            let mut a = Operand::<T>::new(&half.guarded(&well_conditioned(order, 1)), layout);
            let old = a.values();
            assert_eq!(
                in_place(rig, &mut a, |c, a| c.invert_triangular::<T>(a.with(structure))),
                None
            );
            let new = a.values();
            assert_inverts::<T>(&half.completed(&new), &half.completed(&old));
            assert!(half.rest_is_unchanged(&old, &new));
            assert!(diagonal == Diagonal::NonUnit || new.diag().iter().all(|x| x.re.is_nan()));
        }
    }
}

fn triangles_in_place<T: Number>(rig: &Rig) {
    for layout in [Layout::PaddedColumns, Layout::RowMajor, Layout::Strided] {
        ORDERS.into_iter().for_each(|order| check_triangles::<T>(rig, order, layout));
    }
}

fn check_cholesky<T: Number>(rig: &Rig, order: usize, layout: Layout) {
    for triangle in TRIANGLES {
        let half = Half(triangle, Meaning::Hermitian);
        let mut a = Operand::<T>::new(&half.guarded(&positive_definite(order, 1)), layout);
        let (old, whole) = (a.values(), half.completed(&a.values()));
        let x = widen(&rig.cholesky(&a.view(), triangle).unwrap().inverse().unwrap());
        assert_inverts::<T>(&x, &whole);
        assert_eq!(x, adjoint(&x));

        let structure = Structure::Triangular(triangle, Diagonal::NonUnit);
        rig.cholesky_in_place(&mut a.view_mut(), triangle).unwrap();
        assert_eq!(
            in_place(rig, &mut a, |c, a| c.invert_from_cholesky::<T>(a.with(structure))),
            None
        );
        assert_inverts::<T>(&half.completed(&a.values()), &whole);
        assert!(half.rest_is_unchanged(&old, &a.values()));
        assert!(a.values().diag().iter().all(|entry| entry.im == 0.0));
    }
}

fn inverses_from_cholesky<T: Number>(rig: &Rig) {
    for layout in [Layout::PaddedColumns, Layout::RowMajor, Layout::Reversed] {
        ORDERS.into_iter().for_each(|order| check_cholesky::<T>(rig, order, layout));
    }
}

fn inverses_from_lu_in_place<T: Number>(rig: &Rig) {
    for order in ORDERS {
        let mut a = Operand::<T>::new(&random((order, order), 1), Layout::PaddedColumns);
        let (old, mut distances) = (a.values(), vec![0; order]);
        in_place(rig, &mut a, |c, a| {
            c.lu::<T>(a.into(), &mut distances)?;
            c.invert_from_lu::<T>(a, Block::of_columns(&undoing_exchanges(&distances)?, [order, 1]))
        });
        assert_inverts::<T>(&a.values(), &old);
    }
}

fn triangular_systems<T: Number>(rig: &Rig) {
    for (triangle, (diagonal, meaning)) in TRIANGLES.into_iter().zip(DIAGONALS) {
        for [order, sides] in [[0, 2], [5, 0], [5, 1], [37, 18]] {
            let half = Half(triangle, meaning);
            let a = Operand::<T>::new(&half.poisoned(&well_conditioned(order, 1)), Layout::Strided);
            let exact =
                Operand::<T>::new(&small_integers((order, sides), 2), Layout::RowMajor).values();
            let b =
                Operand::<T>::new(&product(&half.completed(&a.values()), &exact), Layout::RowMajor);
            let old = b.values();
            let x = widen(&rig.solve_triangular(triangle, diagonal, &a.view(), &b.view()).unwrap());
            assert!(difference(&x, &exact, order, T::EPSILON) <= FACTOR_BOUND);
            assert!(is_unchanged(&old, &b.values()));
        }
    }
}

/// Q must be the first columns of the product of these reflectors.
#[track_caller]
fn assert_is_q<T: Number>(q: &Matrix, factors: &Matrix, tau: &[T]) {
    let tau: Vec<_> = tau.iter().map(|tau| tau.widen()).collect();
    let identity = Matrix::eye(q.nrows()).slice_move(s![.., ..q.ncols()]);
    let error = difference(q, &times_q(factors, &tau, &identity), q.nrows(), T::EPSILON);
    assert!(error <= FACTOR_BOUND, "{error} for {:?} of {} reflectors", q.dim(), tau.len());
}

fn check_q<T: Number>(rig: &Rig, shape @ (m, n): (usize, usize), layout: Layout) {
    let qr = rig.qr(&Operand::<T>::new(&random(shape, 1), layout).view()).unwrap();
    for (q, cols) in [(qr.q(), m.min(n)), (qr.full_q(), m)] {
        let q = widen(&q.unwrap());
        assert_eq!(q.dim(), (m, cols));
        assert_is_q(&q, &widen(&qr.factors()), &qr.tau().unwrap());
    }
}

fn thin_and_full_q<T: Number>(rig: &Rig) {
    for shape in [(0, 3), (3, 0), (1, 1), (37, 1), (9, 5), (53, 53), (70, 21), (21, 40)] {
        Layout::ORDERS.into_iter().for_each(|layout| check_q::<T>(rig, shape, layout));
    }
}

fn q_in_place<T: Number>(rig: &Rig) {
    for [m, n, k] in [[5, 3, 0], [9, 7, 4], [70, 40, 0], [70, 40, 1], [70, 53, 21], [67, 67, 67]] {
        let (mut factors, tau) = reference::qr(&random((m, n), 1).mapv(|x| T::narrow(x).widen()));
        factors.slice_mut(s![.., k..]).fill(f64::NAN.into());
        let mut a = Operand::<T>::new(&factors, Layout::PaddedColumns);
        let (factors, tau) = (a.values(), Vec::from_iter(tau[..k].iter().map(|&x| T::narrow(x))));
        in_place(rig, &mut a, |c, a| {
            c.form_q::<T>(a.into(), Block::of_columns(&tau, [1, k]).into())
        });
        assert_is_q(&a.values(), &factors, &tau);
    }
}

fn columns_that_are_halved<T: Number>(rig: &Rig) {
    // A GPU's leaves are the widest.
    let order = if rig.backend.is_gpu() { 560 } else { 210 };
    check_general::<T>(rig, order, Layout::ColumnMajor);
    check_triangles::<T>(rig, order, Layout::ColumnMajor);
    check_cholesky::<T>(rig, order, Layout::ColumnMajor);
    check_q::<T>(rig, (order, order - 40), Layout::ColumnMajor);
}

fn the_flops_are_the_textbook_counts(backend: Backend) {
    type Driver<'d> = &'d dyn Fn(&mut Computation, MatrixRef) -> hybla_dense::Result;
    const ORDER: usize = 160;
    let (rig, none) = (Rig::new::<f64>(&backend), [0u64; ORDER]);
    let qr = rig.qr(&random((ORDER, ORDER), 1).mapv(|entry| entry.re)).unwrap();
    let (t, lower) = (qr.tau().unwrap(), Structure::Triangular(TRIANGLES[0], Diagonal::NonUnit));
    let (t, none) = (Block::of_columns(&t, [1, ORDER]), Block::of_columns(&none, [ORDER, 1]));
    // Grouping Q's reflectors into blocks adds to its count.
    let drivers: [(Driver, _); 4] = [
        (&|c, a| c.invert_triangular::<f64>(a.with(lower)).map(drop), 0.99..1.01),
        (&|c, a| c.invert_from_cholesky::<f64>(a.with(lower)).map(drop), 1.99..2.01),
        (&|c, a| c.invert_from_lu::<f64>(a, none).map(drop), 3.99..4.01),
        (&|c, a| c.form_q::<f64>(a.into(), t.into()), 3.99..5.0),
    ];
    for (driver, thirds) in drivers {
        let mut a = Operand::<f64>::new(&well_conditioned(ORDER, 1), Layout::ColumnMajor);
        let usage =
            in_place(&rig, &mut a, |c, a| driver(c, a).map(|()| std::mem::take(&mut c.usage)));
        let flops = usage.devices.iter().fold(usage.cpu.flops, |sum, (_, tally)| sum + tally.flops);
        let counted = 3.0 * flops / (ORDER as f64).powi(3);
        assert!(thirds.contains(&counted), "{counted} thirds of n³, and not {thirds:?}");
    }
}

fn only_the_matrix_and_its_inverse_cross_the_link(backend: Backend) {
    const ORDER: usize = 10 * backend::TILE;
    let rig = Rig::new::<f64>(&backend);
    let a = random((ORDER, ORDER), 1).mapv(|entry| entry.re);
    let mut x = Operand::<f64>::new(&Matrix::zeros(a.dim()), Layout::RowMajor);
    let usage = in_place(&rig, &mut x, |c, x| {
        c.invert_matrix::<f64>([Block::of(&a).into(), x], &mut [0; ORDER])?;
        Ok(std::mem::take(&mut c.usage))
    });
    assert_inverts::<f64>(&x.values(), &widen(&a));
    let (tally, entries) = (&usage.devices[0].1, (ORDER * ORDER) as u64);
    // The pivots travel too.
    for bytes in [tally.bytes_up, tally.bytes_down] {
        assert!((entries..entries + 4 * ORDER as u64).contains(&(bytes / 8)), "{bytes} bytes");
    }
}
