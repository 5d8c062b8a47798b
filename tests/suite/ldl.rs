//! LDLᵀ of symmetric and Hermitian indefinite matrices.

use hybla::ndarray::{Array2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Error, Ldl, Symmetry, Triangle};

use crate::harness::backend::{self, TILE};
use crate::harness::reference::{FACTOR_BOUND, difference, factor_residual, product};
use crate::harness::triangles::{Half, Meaning, NAN, TRIANGLES};
use crate::harness::{
    Layout, Matrix, Number, Operand, Rig, adjoint, array, complex, embeddings, random, real, s,
    small_integers, widen,
};

on_every_backend!(
    in_place,
    owning,
    solves_find_a_known_solution,
    each_kind_of_pivot_is_stored_as_in_lapack,
    a_singular_matrix_factors_but_does_not_solve,
    extreme_scales_are_exact,
    nan_reaches_the_solution,
    nan_gives_lapack_s_pivots,
);
on_backends!(panels_agree_with_the_cpu_s<T>: emulated_default_tiles; gpu_default_tiles, gpu_slow);

fn halves() -> impl Iterator<Item = Half> + Clone {
    let of = |half| [Meaning::Symmetric, Meaning::Hermitian].map(|meaning| Half(half, meaning));
    TRIANGLES.into_iter().flat_map(of)
}

fn symmetry(half: Half) -> Symmetry {
    if half.1 == Meaning::Hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric }
}

fn mirrored(half: Half, matrix: &Matrix) -> Matrix {
    if half.1 == Meaning::Hermitian { adjoint(matrix) } else { matrix.t().to_owned() }
}

fn factor<T: Number>(rig: &Rig, half: Half, a: &Matrix) -> Ldl<'static, T> {
    rig.ldl(&half.poisoned(a).mapv(T::narrow), half.0, symmetry(half)).unwrap()
}

/// The same matrix, as the other triangle's elimination sees it.
fn turned(half: Half, a: &Matrix) -> Matrix {
    if half.0 == Triangle::Lower { a.clone() } else { a.slice(s![..;-1, ..;-1]).to_owned() }
}

#[track_caller]
fn assert_factors<T: Number>(half: Half, a: &Matrix, ldl: &Ldl<T>) {
    let (f, d, permutation) = ldl.unpack().unwrap();
    let (f, d) = (widen(&f), widen(&d));
    let triangle = f.select(Axis(0), &permutation);
    assert_eq!(triangle, Half(half.0, Meaning::UnitTriangular).completed(&triangle));
    assert_eq!(d, mirrored(half, &d));
    assert!(d.indexed_iter().all(|((i, j), &entry)| i.abs_diff(j) < 2 || entry == Complex64::ZERO));
    let (a, left) = (half.completed(a), product(&f, &d));
    let error = factor_residual(&a, &left, &mirrored(half, &f), T::EPSILON);
    assert!(error <= FACTOR_BOUND, "{error} for order {}, {half:?}", a.nrows());
}

fn in_place<T: Number>(rig: &Rig) {
    let orders = [0, 1, 2, 3, 16, 17, 18, 33, 49, 70];
    let sized = orders.into_iter().flat_map(|order| Layout::ORDERS.map(|layout| (order, layout)));
    for (order, layout) in sized.chain(Layout::WRITABLE.iter().map(|&layout| (37, layout))) {
        for half in halves() {
            let mut a = Operand::<T>::new(&half.guarded(&random((order, order), 1)), layout);
            let (old, mut view) = (a.values(), a.view_mut());
            let ldl = rig.ldl_in_place(&mut view, half.0, symmetry(half)).unwrap();
            assert_factors(half, &old, &ldl);
            // Otherwise the panels stay on the host.
            if rig.backend.device_entries.is_none() && rig.backend.share == Some(1.0) {
                rig.assert_placement(ldl.report(), order);
            }
            drop(ldl);
            assert!(half.rest_is_unchanged(&old, &a.values()), "{order}, {half:?}, {layout:?}");
        }
    }
}

fn owning<T: Number>(rig: &Rig) {
    for (half, &layout) in halves().cycle().zip(Layout::WRITABLE) {
        for order in [0, 1, 37] {
            let a = Operand::<T>::new(&half.poisoned(&random((order, order), 2)), layout);
            let ldl = rig.ldl(&a.view(), half.0, symmetry(half)).unwrap();
            assert_factors(half, &a.values(), &ldl);
            assert!(ldl.factors().indexed_iter().all(|(at, x)| half.stores(at) || x.is_zero()));

            let mut resident = hybla::Matrix::from(a.view().to_owned());
            assert_factors(half, &a.values(), &rig.ldl(&resident, half.0, symmetry(half)).unwrap());
            let ldl = rig.ldl_in_place(&mut resident, half.0, symmetry(half)).unwrap();
            assert_factors(half, &a.values(), &ldl);
        }
    }
    let wide = Array2::<T>::zeros((2, 3));
    let outcome = rig.ldl(&wide, Triangle::Lower, Symmetry::Symmetric);
    assert!(matches!(outcome, Err(Error::ShapeMismatch { .. })));
}

/// A large antidiagonal makes it well conditioned, with as many negative eigenvalues as it has pairs.
fn indefinite<T: Number>(half: Half, order: usize) -> Matrix {
    let mut a = random((order, order), 3) / (order as f64).sqrt();
    (0..order).for_each(|row| a[[row, order - 1 - row]] += 4.0);
    widen(&half.completed(&a).mapv(T::narrow))
}

fn solves_find_a_known_solution<T: Number>(rig: &Rig) {
    for (half, order) in halves().flat_map(|half| [1, 6, 53].map(|order| (half, order))) {
        let a = indefinite::<T>(half, order);
        let ldl = factor::<T>(rig, half, &a);
        let assert_close = |found: &Matrix, exact: &Matrix| {
            let error = difference(found, exact, order, T::EPSILON);
            assert!(error <= FACTOR_BOUND, "{error} for {:?}, {half:?}", exact.dim());
        };
        for (sides, &layout) in [1, 3, 19].into_iter().cycle().zip(Layout::WRITABLE) {
            let x = widen(&small_integers((order, sides), 4).mapv(T::narrow));
            let side = |a: &Matrix| Operand::<T>::new(&product(a, &x), layout);
            let mut b = side(&a);
            ldl.solve_in_place(&mut b.view_mut()).unwrap();
            assert_close(&b.values(), &x);
            let transposed = ldl.solve_transposed(&side(&a.t().to_owned()).view()).unwrap();
            assert_close(&widen(&transposed), &x);
            assert_close(&widen(&ldl.solve_adjoint(&side(&adjoint(&a)).view()).unwrap()), &x);
        }
        assert_close(&product(&a, &widen(&ldl.inverse().unwrap())), &Matrix::eye(order));

        let has_inertia = !T::IS_COMPLEX || half.1 == Meaning::Hermitian;
        assert_eq!(ldl.inertia(), has_inertia.then_some([order.div_ceil(2), order / 2, 0]));
        let lu = rig.lu_factor(&a.mapv(T::narrow)).unwrap();
        let pairs = [ldl.slogdet(), lu.slogdet()].map(Result::unwrap);
        let [found, exact] = pairs.map(|(sign, log)| array![[sign, T::from_real(log)]]);
        assert_close(&widen(&found), &widen(&exact));
        let [found, exact] = [ldl.rcond(), lu.rcond()].map(|r| T::from_real(r.unwrap()).widen().re);
        assert!((0.5..2.0).contains(&(found / exact)), "{found} and {exact}");
    }
}

/// Each case is exact, and has its factors and `ipiv` from the rule.
fn each_kind_of_pivot_is_stored_as_in_lapack<T: Number>(rig: &Rig) {
    let cases = [
        // The diagonal is large enough, or is excused by a much larger entry beside its rival.
        (array![[2., 0.], [1., 1.]], array![[2., 0.], [0.5, 0.5]], vec![1, 2]),
        (
            array![[1., 0., 0.], [2., 20., 0.], [0., 8., 1.]],
            array![[1., 0., 0.], [2., 16., 0.], [0., 0.5, -3.]],
            vec![1, 2, 3],
        ),
        // The second exchange leaves the first column alone.
        (
            array![[4., 0., 0.], [4., 4., 0.], [2., 4., 5.]],
            array![[4., 0., 0.], [1., 4., 0.], [0.5, 0.5, -1.]],
            vec![1, 3, 3],
        ),
        (
            array![[0., 0., 0.], [1., 3., 0.], [2., 1., 0.]],
            array![[0., 0., 0.], [2., 0., 0.], [0.5, 0.5, 2.]],
            vec![-3, -3, 3],
        ),
    ];
    for (half, (a, factors, ipiv)) in halves().flat_map(|half| cases.clone().map(|x| (half, x))) {
        for place in embeddings(a.nrows()) {
            let [a, factors] = [&a, &factors].map(|x| turned(half, &place.embed(&real(x.clone()))));
            let ldl = factor::<T>(rig, half, &a);
            assert_eq!(widen(&ldl.factors()), factors, "{half:?}, {place:?}");

            let (order, at) = (place.order as isize, place.at as isize);
            let mut expected = Vec::from_iter(1..=order);
            for (entry, &value) in expected[place.at..].iter_mut().zip(&ipiv) {
                *entry = value + at * isize::signum(value);
            }
            if half.0 == Triangle::Upper {
                expected.reverse();
                expected
                    .iter_mut()
                    .for_each(|value| *value = (order + 1) * value.signum() - *value);
            }
            assert_eq!(ldl.pivots().unwrap(), expected, "{half:?}, {place:?}");
        }
    }
    // Among equals, the row that is first in memory wins.
    for (half, order) in halves().flat_map(|half| [3, 3 * TILE].map(|order| (half, order))) {
        let ipiv = factor::<T>(rig, half, &(Matrix::ones((order, order)) - Matrix::eye(order)));
        let ipiv = ipiv.pivots().unwrap();
        match half.0 {
            Triangle::Lower => assert_eq!(ipiv[0], -2),
            Triangle::Upper => assert_eq!(ipiv[order - 1], -1),
        }
    }
}

fn a_singular_matrix_factors_but_does_not_solve<T: Number>(rig: &Rig) {
    for (triangle, first) in [(Triangle::Lower, 20), (Triangle::Upper, 33)] {
        let mut a = Matrix::eye(40);
        [a[[20, 20]], a[[33, 33]], a[[7, 7]]] = [0.0, 0.0, -1.0].map(Complex64::from);
        let ldl = factor::<T>(rig, Half(triangle, Meaning::Hermitian), &a);
        assert_eq!((widen(&ldl.factors()), ldl.inertia()), (a, Some([37, 1, 2])));
        assert!(ldl.det().unwrap().is_zero() && T::from_real(ldl.rcond().unwrap()).is_zero());
        let outcome = ldl.solve(&Array2::<T>::ones((40, 1)));
        assert!(matches!(outcome, Err(Error::Singular { index, .. }) if index == first));
    }
}

fn extreme_scales_are_exact<T: Number>(rig: &Rig) {
    let lower = array![[0., 0., 0., 0.], [2., 0., 0., 0.], [1., 1., 3., 0.], [0., 0., 1., 1.]];
    let half = Half(Triangle::Lower, Meaning::Symmetric);
    let (a, x) = (half.completed(&real(lower)), real(array![[1.], [-1.], [1.], [2.]]));
    for scale in [T::SMALLEST_NORMAL / 256.0, 1.0 / T::SMALLEST_NORMAL / 8.0] {
        for place in embeddings(4) {
            let ldl = factor::<T>(rig, half, &place.embed(&(&a * scale)));
            let b = place.embed_rows(&(product(&a, &x) * scale)).mapv(T::narrow);
            assert_eq!(widen(&ldl.solve(&b).unwrap()), place.embed_rows(&x), "{scale}, {place:?}");
        }
    }
}

fn nan_reaches_the_solution<T: Number>(rig: &Rig) {
    for (half, order) in halves().flat_map(|half| [3, 37].map(|order| (half, order))) {
        let mut inputs = vec![Matrix::from_elem((order, order), NAN)];
        for [i, j] in [[0, 0], [order - 1, order - 1], [1, order - 1]] {
            let mut a = indefinite::<T>(half, order);
            (a[[i, j]], a[[j, i]]) = (complex(f64::NAN, 0.0), complex(f64::NAN, 0.0));
            inputs.push(a);
        }
        for ldl in inputs.iter().map(|a| factor::<T>(rig, half, a)) {
            assert!(
                ldl.pivots().unwrap().iter().all(|row| (1..=order).contains(&row.unsigned_abs()))
            );
            assert!(ldl.solve(&Array2::<T>::ones((order, 1))).unwrap().iter().any(|x| x.is_nan()));
            assert_eq!(ldl.inertia(), None);
        }
    }
}

/// The matrices are eliminated last, after a part of the identity.
fn nan_gives_lapack_s_pivots<T: Number>(rig: &Rig) {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    // The answers are for the lower triangle and the upper one, with rows in the order of elimination.
    let cases: [(_, [[isize; 3]; 2]); 7] = [
        (array![[0., nan, 0.], [nan, 0., 0.], [0., 0., 1.]], [[2, 2, 3], [1, 2, 3]]),
        (array![[1., 1., nan], [1., 2., 1.], [nan, 1., 9.]], [[1, -3, -3], [3, -3, -3]]),
        (array![[0., 1., 0.], [1., 9., nan], [0., nan, 1.]], [[-2, -2, 3]; 2]),
        (array![[0., 0., 1.], [0., 1., nan], [1., nan, 9.]], [[3, 2, 3], [-3, -3, 3]]),
        (array![[nan, 1., 1.], [1., 0., 1.], [1., 1., 0.]], [[1, -3, -3]; 2]),
        (array![[1., 0., inf], [0., 1., 0.], [inf, 0., 1.]], [[-3, -3, 3]; 2]),
        (array![[1., inf, 0.], [inf, inf, 0.], [0., 0., 1.]], [[2, 2, 3]; 2]),
    ];
    for (half, lead) in halves().flat_map(|half| [0, 40].map(|lead| (half, lead))) {
        for (corner, answers) in &cases {
            let mut a = Matrix::eye(lead + 3);
            a.slice_mut(s![lead.., lead..]).assign(&corner.mapv(Complex64::from));
            let ldl = factor::<T>(rig, half, &turned(half, &a));
            let (pivots, is_lower) = (ldl.pivots().unwrap(), half.0 == Triangle::Lower);
            for (step, row) in answers[usize::from(!is_lower)].into_iter().enumerate() {
                let (place, other) = match is_lower {
                    true => (lead + step, lead as isize + row.abs()),
                    false => (2 - step, 4 - row.abs()),
                };
                assert_eq!(pivots[place], row.signum() * other, "{corner}, {half:?}, {lead}");
            }
            assert_eq!(ldl.inertia(), None);
        }
    }
}

/// Rows lie in many blocks, and with few multiprocessors each thread has several. The large entries
/// are scattered, and leave no choice close enough for rounding to decide it.
fn panels_agree_with_the_cpu_s<T: Number>(rig: &Rig) {
    const ORDER: usize = 700;
    let cpu = Rig::new::<T>(&backend::inline());
    let mut a = random((ORDER, ORDER), 5) / ORDER as f64;
    for index in (0..ORDER).step_by(2) {
        let [i, j] = [index, index + 1].map(|index| index * 387 % ORDER);
        (a[[i, j]], a[[j, i]]) = (complex(4.0, 1.0), complex(4.0, 1.0));
        a[[j, j]] += [0.0, 16.0, -16.0][index % 3];
    }
    for (turn, half) in halves().enumerate() {
        let layout = Layout::ORDERS[(turn + turn / 2) % 2];
        let [found, exact] = [rig, &cpu].map(|rig| {
            let mut a = Operand::<T>::new(&Half(half.0, Meaning::Triangular).completed(&a), layout);
            let mut view = a.view_mut();
            let ldl = rig.ldl_in_place(&mut view, half.0, symmetry(half)).unwrap();
            rig.assert_placement(ldl.report(), ORDER);
            (ldl.pivots().unwrap(), widen(&ldl.factors()))
        });
        assert_eq!(found.0, exact.0, "{half:?}");
        assert!(difference(&found.1, &exact.1, 1, T::EPSILON) <= FACTOR_BOUND, "{half:?}");

        // Here nearly every step looks at a second column, and the multipliers are large.
        let a = half.completed(&random((270, 270), 6));
        assert_factors(half, &widen(&a.mapv(T::narrow)), &factor::<T>(rig, half, &a));
    }
}
