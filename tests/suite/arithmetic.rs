//! Sums, copies and diagonals, of arrays and of resident matrices.

use hybla::ndarray::{Array2, Axis, ShapeBuilder};
use hybla::{Error, Matrix};

use crate::harness::{
    Form, Input, Layout, Number, Operand, Rig, array, complex, filled, small_integers, widen,
};

on_every_backend!(arrays, resident_matrices, zero_factors_read_nothing);

const SHAPES: [(usize, usize); 6] = [(0, 3), (3, 0), (1, 1), (1, 5), (35, 18), (18, 35)];

fn factors<T: Number>() -> [T; 2] {
    [complex(2.0, -1.0), complex(-0.5, 3.0)].map(T::narrow)
}

fn arrays<T: Number>(rig: &Rig) {
    let [alpha, beta] = factors::<T>();
    for shape in SHAPES {
        for (turn, &layout) in Layout::ALL.iter().enumerate() {
            let a = Input::<T>::new(&small_integers(shape, 1), Form::ALL[turn % 4], layout);
            let mut b = Operand::<T>::new(&small_integers(shape, 2), Layout::WRITABLE[turn % 7]);
            let (values, sum) =
                (a.values(), a.values() * alpha.widen() + b.values() * beta.widen());
            a.with_view(|a| {
                assert_eq!(widen(&rig.linear_combination(alpha, a, beta, &b.view()).unwrap()), sum);
                assert_eq!(widen(&rig.copy(a).unwrap()), values);
                assert_eq!(rig.diagonal(a).unwrap().mapv(T::widen), values.diag(), "{layout:?}");
                assert_eq!(rig.trace(a).unwrap().widen(), values.diag().sum());
                rig.axpby(alpha, a, beta, &mut b.view_mut()).unwrap();
            });
            assert_eq!(b.values(), sum, "{layout:?}");
        }
    }
}

fn resident_matrices<T: Number>(rig: &Rig) {
    let [alpha, beta] = factors::<T>();
    let entries = |matrix: &Matrix<T>| widen(&matrix.view().unwrap());
    for ((m, n), turn) in SHAPES.into_iter().flat_map(|shape| (0..4).map(move |turn| (shape, turn)))
    {
        let values = [(n, m), (m, n)].map(|shape| small_integers(shape, 1).mapv(T::narrow));
        // A product leaves its result on the device, and a new matrix is on the host.
        let [a, mut b] = [0, 1].map(|index| {
            let values = &values[index];
            let mut matrix = Matrix::from(Array2::zeros(values.dim().set_f(turn == 3)));
            match turn >> index & 1 {
                0 => matrix.view_mut().unwrap().assign(values),
                _ => {
                    _ = rig.matmul_into(&Array2::eye(values.nrows()), values, &mut matrix).unwrap()
                }
            }
            matrix
        });
        let (a, expected) = (hybla::adjoint(&a), Form::Adjoint.of(&widen(&values[0])));
        let sum = &expected * alpha.widen() + widen(&values[1]) * beta.widen();
        assert_eq!(rig.diagonal(&a).unwrap().mapv(T::widen), expected.diag());
        assert_eq!(entries(&rig.copy(&a).unwrap()), expected);
        assert_eq!(entries(&rig.linear_combination(alpha, &a, beta, &b).unwrap()), sum);
        rig.axpby(alpha, &a, beta, &mut b).unwrap();
        assert_eq!(entries(&b), sum);
    }
}

fn zero_factors_read_nothing<T: Number>(rig: &Rig) {
    let [nan, ones] = [f64::NAN, 1.0].map(|value| filled((20, 19), value).mapv(T::narrow));
    let (zero, one) = (T::zero(), T::one());
    assert_eq!(widen(&rig.linear_combination(zero, &nan, one, &ones).unwrap()), widen(&ones));
    let mut b = nan.clone();
    rig.axpby(one, &ones, zero, &mut b).unwrap();
    rig.axpby(zero, &nan, -one, &mut b).unwrap();
    assert_eq!(widen(&b), -widen(&ones));
}

#[test]
fn operators() -> hybla::Result<()> {
    let (a, b) = (Matrix::from(array![[1.0f64, 2.0]]), array![[10.0, 30.0]]);
    assert_eq!((&a + &b)?.view()?, array![[11.0, 32.0]]);
    assert_eq!((&a - &Matrix::from(b))?.view()?, array![[-9.0, -28.0]]);
    assert_eq!((-&a)?.view()?, array![[-1.0, -2.0]]);
    assert_eq!((3.0f64 * &a)?.view()?, array![[3.0, 6.0]]);
    assert_eq!((a.diagonal()?, a.trace()?), (array![1.0], 1.0));
    assert!(matches!(&a + &hybla::transpose(&a), Err(Error::ShapeMismatch { .. })));

    let zeroed = (&Matrix::from(array![[f64::NAN, f64::INFINITY, 1.0]]) * 0.0)?.into_array()?;
    let zeroed = zeroed.remove_axis(Axis(0));
    assert!(zeroed[0].is_nan() && zeroed[1].is_nan() && zeroed[2] == 0.0);

    let infinite = Matrix::from(array![[hybla::num_complex::Complex64::new(f64::INFINITY, 0.0)]]);
    let negated = (-&infinite)?.into_array()?[[0, 0]];
    assert_eq!(
        [negated.re, negated.im].map(f64::to_bits),
        [-f64::INFINITY, -0.0].map(f64::to_bits)
    );
    Ok(())
}
