//! The singular value decomposition and the pseudo-inverse.

use hybla::ndarray::Array2;
use hybla::{Error, Report, Svd};

use crate::harness::reference::{infinity_norm, product};
use crate::harness::spectra::{
    Case, as_row, assert_orthonormal, assert_small, assert_values, hard_spectra, largest_modulus,
    minima, probed, random_in, structured, unit_of, widen_values, with_values,
};
use crate::harness::triangles::is_unchanged;
use crate::harness::{
    Form, Input, Layout, Matrix, Number, Operand, Rig, adjoint, complex, s, widen,
};

on_every_backend!(
    hard_spectra_are_found,
    structured_matrices,
    shapes,
    layouts,
    pseudo_inverses,
    resident_operands,
);
on_backends!(bad_input<T>: inline, emulated; gpu);
on_backends!(the_device_takes_part<T>: emulated; gpu);
on_backends!(large<T>: inline; gpu_default_tiles, gpu_untuned, gpu_slow_split);

const ORDER: usize = 53;

/// Checks ‖A − UΣVᴴ‖ and the orthogonality of both sides, and returns the values.
#[track_caller]
pub fn assert_decomposes<T: Number>(a: &Matrix, found: &Svd<T::Real, Array2<T>>) -> Vec<f64> {
    let values = widen_values::<T>(&found.values);
    assert_parts::<T>(a, &values, [&found.u, &found.vh].map(|factor| widen(factor)));
    values
}

#[track_caller]
fn assert_parts<T: Number>(a: &Matrix, values: &[f64], [u, vh]: [Matrix; 2]) {
    let ((m, n), k) = (a.dim(), values.len());
    assert_eq!((u.nrows(), k, vh.ncols()), (m, m.min(n), n));
    assert!(values.is_sorted_by(|x, y| x >= y) && values.iter().all(|x| *x >= 0.0), "{values:?}");
    let unit = unit_of(a);
    let (a, left) = (a / unit, &u.slice(s![.., ..k]) * &(as_row(values) / unit));
    let error = probed(&a) - product(&left, &probed(&vh.slice(s![..k, ..]).to_owned()));
    assert_small::<T>("residual", &error, m.max(n), infinity_norm(&a));
    assert_orthonormal::<T>(&u);
    assert_orthonormal::<T>(&adjoint(&vh));
}

/// With and without vectors. Odd turns are full, and the turn picks the form and the layout.
fn check<T: Number>(rig: &Rig, case: &Case, turn: usize) -> Report {
    let ((m, n), is_full) = (case.a.dim(), turn % 2 == 1);
    println!("{}, {m}×{n}, in turn {turn}", case.name);
    let layout = Layout::WRITABLE[turn % Layout::WRITABLE.len()];
    let input = Input::<T>::new(&case.a, Form::ALL[turn / 2 % 4], layout);
    let before = input.values();
    let found = input.with_view(|a| if is_full { rig.svd_full(a) } else { rig.svd(a) }).unwrap();
    let alone = widen_values::<T>(&input.with_view(|a| rig.svdvals(a)).unwrap());
    assert!(is_unchanged(&before, &input.values()));

    let counts = if is_full { (m, n) } else { (m.min(n), m.min(n)) };
    assert_eq!((found.u.ncols(), found.vh.nrows()), counts);
    let values = assert_decomposes(&before, &found);
    let mut expected =
        Vec::from_iter(case.values.as_ref().unwrap_or(&values).iter().map(|x| x.abs()));
    expected.sort_by(|x, y| y.total_cmp(x));
    assert!(alone.is_sorted_by(|x, y| x >= y));
    for found in [values, alone] {
        assert_values::<T>(&found, &expected, m.max(n), largest_modulus(&expected));
    }
    found.report
}

fn unknown(name: &str, a: Matrix) -> Case {
    Case { name: name.into(), a, values: None }
}

fn random_case<T: Number>(shape: (usize, usize)) -> Case {
    unknown("random", random_in::<T>(shape, 1))
}

fn hard_spectra_are_found<T: Number>(rig: &Rig) {
    for (turn, (name, values)) in hard_spectra::<T>(ORDER).into_iter().enumerate() {
        let shape = [(ORDER, ORDER), (ORDER + 6, ORDER), (ORDER, ORDER + 40)][turn % 3];
        let a = with_values::<T>(shape, &values, [1, 2]);
        check::<T>(rig, &Case { name, a, values: Some(values) }, turn);
    }
}

fn structured_matrices<T: Number>(rig: &Rig) {
    for (turn, case) in structured::<T>(ORDER).iter().enumerate() {
        check::<T>(rig, case, turn);
    }
    let mut bidiagonal = random_in::<T>((ORDER, ORDER), 1);
    for ((i, j), entry) in bidiagonal.indexed_iter_mut() {
        *entry *= f64::from(j == i + 1 || (i == j && i % 13 > 0));
    }
    check::<T>(rig, &unknown("bidiagonal with zeros", bidiagonal.clone()), 0);
    check::<T>(rig, &unknown("its adjoint", adjoint(&bidiagonal)), 0);
}

fn shapes<T: Number>(rig: &Rig) {
    let small = [(0, 0), (0, 4), (1, 1), (2, 2), (1, 20), (3, 40), (17, 16), (33, 34), (18, 75)];
    for (index, (m, n)) in small.into_iter().enumerate() {
        check::<T>(rig, &random_case::<T>((m, n)), index);
        check::<T>(rig, &random_case::<T>((n, m)), index + 1);
        if m.min(n) <= 1 {
            check::<T>(rig, &random_case::<T>((n, m)), index);
            check::<T>(rig, &random_case::<T>((m, n)), index + 1);
        }
    }
    check::<T>(rig, &minima(99), 0);
}

fn layouts<T: Number>(rig: &Rig) {
    for turn in 0..8 {
        check::<T>(rig, &random_case::<T>([(39, 35), (35, 39), (70, 21)][turn % 3]), turn);
    }
    for &layout in &Layout::ALL[Layout::WRITABLE.len()..] {
        let a = Operand::<T>::new(&random_in::<T>((39, 35), 1), layout);
        assert_decomposes(&a.values(), &rig.svd(&a.view()).unwrap());
    }
}

fn pseudo_inverses<T: Number>(rig: &Rig) {
    let cases = [((45, 37), 37), ((45, 37), 20), ((21, 50), 9), ((5, 4), 0), ((0, 3), 0)];
    for (turn, ((m, n), rank)) in cases.into_iter().enumerate() {
        let values = Vec::from_iter((0..rank).map(|i| if i < 5 { 1.0 } else { 0.25 }));
        let a = with_values::<T>((m, n), &values, [1, 2]);
        let a = Input::<T>::new(&a, Form::ALL[turn % 4], Layout::WRITABLE[turn]);
        for rcond in [None, Some(0.5)] {
            let inverted = |value: &f64| if Some(*value) > rcond { value.recip() } else { 0.0 };
            let expected =
                with_values::<T>((n, m), &Vec::from_iter(values.iter().map(inverted)), [2, 1]);
            let found = widen(&a.with_view(|a| rig.pinv(a, rcond)).unwrap());
            assert_eq!(found.dim(), (n, m));
            assert_small::<T>("pinv", &(found - &expected), m.max(n), infinity_norm(&expected));
        }
    }
}

fn resident_operands<T: Number>(rig: &Rig) {
    let values = Vec::from_iter((0..35).map(|i| 2.0 - f64::from(i) / 35.0));
    let a = with_values::<T>((50, 35), &values, [1, 2]).mapv(T::narrow);
    // A product leaves its only copy on the device.
    let resident = rig.matmul(&a, &hybla::Matrix::from(Array2::<T>::eye(35))).unwrap();
    let home = |matrix: &hybla::Matrix<T>| widen(&matrix.view().unwrap());
    let (thin, full) = (rig.svd(&resident), rig.svd_full(&hybla::adjoint(&resident)));
    for (found, a) in [(thin.unwrap(), widen(&a)), (full.unwrap(), adjoint(&widen(&a)))] {
        assert_parts::<T>(&a, &widen_values::<T>(&found.values), [&found.u, &found.vh].map(home));
    }
    assert_values::<T>(&widen_values::<T>(&rig.svdvals(&resident).unwrap()), &values, 50, 2.0);
    let identity = product(&home(&rig.pinv(&resident, None).unwrap()), &widen(&a));
    assert_small::<T>("pinv", &(identity - Matrix::eye(35)), 50, 1.0);
    assert_eq!(home(&resident), widen(&a));
}

fn bad_input<T: Number>(rig: &Rig) {
    let spoilt = [((0, 0), f64::INFINITY), ((39, 2), f64::NAN), ((3, 32), f64::NEG_INFINITY)];
    for (turn, (at, value)) in spoilt.into_iter().enumerate() {
        let (m, n) = [(40, 40), (90, 33), (35, 60)][turn];
        let mut a = random_in::<T>((m, n), 1).mapv(T::narrow);
        a[at] = T::narrow(complex(value, 0.0));
        let b = Array2::<T>::zeros((m, 1));
        for error in [
            rig.svd(&a).err().unwrap(),
            rig.svd_full(&hybla::Matrix::from(a.clone())).err().unwrap(),
            rig.svdvals(&a).err().unwrap(),
            rig.pinv(&a, None).err().unwrap(),
            rig.lstsq(&a, &b).err().unwrap(),
            rig.lstsq_with_rank(&a, &b, 1e-6).err().unwrap(),
        ] {
            let is_named = matches!(error, Error::NonFinite { row, col, .. } if (row, col) == at);
            assert!(is_named, "{error}, not {at:?}");
        }
    }
    let a = Array2::<T>::eye(2);
    for error in
        [rig.pinv(&a, -1.0).err().unwrap(), rig.lstsq_with_rank(&a, &a, f64::NAN).err().unwrap()]
    {
        assert!(matches!(error, Error::InvalidSetting { name: "rcond", .. }), "{error}");
    }
}

fn the_device_takes_part<T: Number>(rig: &Rig) {
    let a = random_in::<T>((ORDER, ORDER), 1).mapv(T::narrow);
    let (all, (_, values)) = (rig.svd(&a).unwrap().report, rig.svdvals_with_report(&a).unwrap());
    assert!(all.gpu_share() > 0.5 && all.fallback().is_none(), "{all}");
    assert!(0.0 < values.flops() && values.flops() < all.flops(), "{values}\n{all}");
}

fn large<T: Number>(rig: &Rig) {
    let [long, short] = if rig.backend.is_gpu() { [2311, 1031] } else { [587, 259] };
    for (turn, shape) in [(long, long - 90), (short, long)].into_iter().enumerate() {
        let report = check::<T>(rig, &random_case::<T>(shape), turn);
        assert!(report.gpu_share() > 0.0 || rig.backend.share.is_none(), "{report}");
    }
    check::<T>(rig, &minima(short), 2);
}
