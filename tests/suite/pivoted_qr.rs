//! QR with column pivoting: its factors, that each pivot is the greedy one, and the rank.

use hybla::PivotedQr;
use hybla::ndarray::Axis;
use hybla::num_complex::Complex64;

use crate::harness::reference::{
    self, FACTOR_BOUND, difference, factor_residual, length, product, times_q,
};
use crate::harness::{Layout, Matrix, Number, Operand, Rig, adjoint, filled, random, s, widen};

on_every_backend!(shapes, layouts, a_known_order, ranks, graded, a_misleading_matrix, not_finite);
on_backends!(too_large_for_plain_loops<T>: inline, emulated_default_tiles; gpu_default_tiles);

fn check<T: Number>(rig: &Rig, values: &Matrix, layout: Layout) -> PivotedQr<'static, T> {
    let a = Operand::<T>::new(values, layout);
    let (qr, (m, n)) = (rig.qr_pivoted(&a.view()).unwrap(), values.dim());
    let mut columns = qr.permutation().to_vec();
    columns.sort_unstable();
    assert!(columns.into_iter().eq(0..n));

    let (q, r) = (widen(&qr.q().unwrap()), widen(&qr.r().unwrap()));
    let error = factor_residual(&a.values().select(Axis(1), qr.permutation()), &q, &r, T::EPSILON);
    assert!(error <= FACTOR_BOUND, "AP − QR: {error} for {m}×{n}");
    let error = difference(&product(&adjoint(&q), &q), &Matrix::eye(m.min(n)), m, T::EPSILON);
    assert!(error <= FACTOR_BOUND, "I − QᴴQ: {error} for {m}×{n}");
    for (row, pivot) in r.diag().iter().enumerate() {
        let limit = pivot.norm() * (1.0 + 4.0 * T::EPSILON.sqrt()) + T::SMALLEST_NORMAL;
        for col in row + 1..n {
            let remainder = length(r.slice(s![row.., col]).into_iter().copied());
            assert!(remainder <= limit, "{m}×{n}: at step {row}, {remainder:e} beats {pivot:e}");
        }
    }
    qr
}

/// A real scalar needs real factors.
fn drawn<T: Number>(shape: (usize, usize), seed: u64) -> Matrix {
    random(shape, seed).mapv(|entry| T::narrow(entry).widen())
}

/// QB for some unitary Q.
fn rotated<T: Number>(b: &Matrix) -> Matrix {
    let (factors, taus) = reference::qr(&drawn::<T>((b.nrows(), b.nrows()), 9));
    times_q(&factors, &taus, b)
}

fn shapes<T: Number>(rig: &Rig) {
    for shape in [(0, 0), (0, 5), (5, 0), (1, 1), (1, 37), (37, 1), (53, 53), (70, 35), (20, 50)] {
        check::<T>(rig, &random(shape, 1), Layout::ColumnMajor);
    }
}

fn layouts<T: Number>(rig: &Rig) {
    for &layout in Layout::ALL {
        check::<T>(rig, &random((21, 18), 2), layout);
    }
}

fn a_known_order<T: Number>(rig: &Rig) {
    const N: usize = 37;
    let size = |col: usize| (col * 10 % N + 1) as f64;
    let lengths = Matrix::from_shape_fn((N + 3, N), |(i, j)| (f64::from(i == j) * size(j)).into());
    let qr = check::<T>(rig, &rotated::<T>(&lengths), Layout::RowMajor);
    assert!(qr.permutation().iter().map(|&col| size(col)).eq((1..=N).rev().map(|it| it as f64)));
    assert_eq!(
        [None, Some(9.5 / N as f64)].map(|tolerance| qr.rank(tolerance).unwrap()),
        [N, N - 9]
    );

    // Of equal columns, the first is taken.
    let ties = check::<T>(rig, &Matrix::eye(N), Layout::RowMajor);
    assert!(ties.permutation().iter().copied().eq(0..N));
}

fn ranks<T: Number>(rig: &Rig) {
    for ((m, n), rank) in [((40, 40), 0), ((40, 40), 1), ((50, 35), 17), ((30, 45), 29)] {
        let a = product(&drawn::<T>((m, rank), 3), &drawn::<T>((rank, n), 4));
        assert_eq!(check::<T>(rig, &a, Layout::ColumnMajor).rank(None).unwrap(), rank);
    }
    assert_eq!(check::<T>(rig, &filled((33, 33), 1.0), Layout::ColumnMajor).rank(None).unwrap(), 1);
}

fn graded<T: Number>(rig: &Rig) {
    let (a, step) = (random((40, 40), 5), T::EPSILON.powf(1.0 / 30.0));
    let by_rows = Matrix::from_shape_fn(a.dim(), |(i, j)| a[[i, j]] * step.powi(i as i32));
    let extremes = [T::SMALLEST_NORMAL / T::EPSILON, 1.0 / T::SMALLEST_NORMAL / 64.0];
    for a in
        [rotated::<T>(&by_rows), adjoint(&by_rows), by_rows, &a * extremes[0], &a * extremes[1]]
    {
        check::<T>(rig, &a, Layout::ColumnMajor);
    }
}

/// Kahan's matrix, followed by short columns with a known order. Those are combinations of the
/// first with coefficients so large that AᴴA says nothing of what is left of them.
fn misleading<T: Number>(kahan: usize, others: usize) -> Matrix {
    let (cosine, n) = (if T::EPSILON < 1e-10 { 0.45 } else { 0.25f64 }, kahan + others);
    let (sine, noise) = ((1.0 - cosine * cosine).sqrt(), drawn::<T>((n, n), 6));
    rotated::<T>(&Matrix::from_shape_fn((n, n), |(i, j)| {
        let height = sine.powi(i.min(kahan) as i32) * 0.998f64.powi(j.min(kahan) as i32);
        match () {
            () if j >= kahan => noise[[i, j]] * height / (n as f64).sqrt(),
            () => Complex64::from(height * (f64::from(i == j) - cosine * f64::from(i < j))),
        }
    }))
}

fn a_misleading_matrix<T: Number>(rig: &Rig) {
    // Rounding decides whether a prediction goes wrong, so there are several.
    for others in 2..8 {
        check::<T>(rig, &misleading::<T>(48, others), Layout::ColumnMajor);
    }
}

fn not_finite<T: Number>(rig: &Rig) {
    for (value, col) in [(f64::NAN, 0), (f64::NAN, 19), (f64::INFINITY, 7)] {
        let mut values = random((25, 20), 7);
        values[[3, col]] = value.into();
        let qr = rig.qr_pivoted(&Operand::<T>::new(&values, Layout::RowMajor).view()).unwrap();
        let place = qr.permutation().iter().position(|&origin| origin == col).unwrap();
        assert!(!widen(&qr.factors())[[place, place]].is_finite());
        assert!(matches!(qr.rank(None), Err(hybla::Error::NonFinite { col, .. }) if col <= place));
    }
}

fn too_large_for_plain_loops<T: Number>(rig: &Rig) {
    // In a round, in panels because it is thin, and in panels because it is wide.
    for (m, n) in [(2100, 40), (2100, 30), (30, 4500)] {
        check::<T>(rig, &random((m, n), 1), Layout::RowMajor);
        let low_rank = product(&drawn::<T>((m, 3), 3), &drawn::<T>((3, n), 4));
        assert_eq!(check::<T>(rig, &low_rank, Layout::ColumnMajor).rank(None).unwrap(), 3);
    }
}
