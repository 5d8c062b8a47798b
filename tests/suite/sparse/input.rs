//! The forms of sparse input, and of right-hand sides.

use hybla::ndarray::{Array1, Array2, array};
use hybla::num_complex::Complex64;
use hybla::sparse::{Options, SparseMatrix};
use hybla::{Error, Matrix};

use super::{factor, from_entries};
use crate::harness::{Rig, backend};

#[test]
fn every_form_gives_the_same_matrix() {
    let csr =
        sprs::CsMat::new((3, 3), vec![0, 2, 3, 4], vec![0, 2, 1, 0], vec![1.0, 2.0, 3.0, 4.0]);
    for a in [
        SparseMatrix::from_triplets(
            3,
            &[2, 0, 1, 0, 2],
            &[0, 2, 1, 0, 0],
            &[1.0, 2.0, 3.0, 1.0, 3.0],
        ),
        SparseMatrix::from_csc(3, &[0, 3, 4, 5], &[2, 0, 2, 1, 0], &[5.0, 1.0, -1.0, 3.0, 2.0]),
        SparseMatrix::from_csr(3, &[0, 2, 3, 4], &[2, 0, 1, 0], &[2.0, 1.0, 3.0, 4.0]),
        csr.view().try_into(),
        csr.to_csc().view().try_into(),
    ] {
        let a = a.unwrap();
        assert_eq!((a.order(), a.entries()), (3, 4));
        assert_eq!(
            a.multiply(&Array2::<f64>::eye(3)).unwrap(),
            array![[1.0, 0.0, 2.0], [0.0, 3.0, 0.0], [4.0, 0.0, 0.0]]
        );
    }
}

#[test]
fn broken_input_is_refused() {
    for outcome in [
        SparseMatrix::from_triplets(2, &[0], &[0, 1], &[1.0, 1.0]),
        SparseMatrix::from_triplets(2, &[2], &[0], &[1.0]),
        SparseMatrix::from_triplets(usize::MAX, &[], &[], &[]),
        SparseMatrix::from_csc(2, &[], &[], &[]),
        SparseMatrix::from_csc(2, &[0, 2, 1], &[0], &[1.0]),
        SparseMatrix::from_csr(2, &[1, 1, 1], &[0], &[1.0]),
        SparseMatrix::from_csr(2, &[0, 1, 1], &[0, 1], &[1.0]),
        sprs::CsMat::zero((2, 3)).view().try_into(),
    ] {
        assert!(matches!(outcome, Err(Error::InvalidSparse { .. })), "{outcome:?}");
    }
    for values in [[f64::NAN, 1.0], [f64::MAX, f64::MAX]] {
        let outcome = SparseMatrix::from_triplets(3, &[2, 2], &[1, 1], &values);
        assert!(matches!(outcome, Err(Error::NonFinite { row: 2, col: 1, .. })));
    }
}

#[test]
fn right_hand_sides_may_be_any_operand() {
    let (rig, i) = (Rig::new::<f64>(&backend::inline()), Complex64::I);
    let a = from_entries(2, [(0, 0, i * 2.0), (1, 1, Complex64::ONE)]);
    let (factors, b) = (factor(&rig, &a, &Options::default()).unwrap(), array![[i * 2.0], [i]]);
    assert_eq!(factors.solve(&hybla::conj(&b)).unwrap().x, array![[-Complex64::ONE], [-i]]);
    let x = factors.solve(&Matrix::from(b)).unwrap().x.into_array().unwrap();
    assert_eq!(x, array![[Complex64::ONE], [i]]);
    assert_eq!(factors.solve(&Array2::<Complex64>::zeros((2, 0))).unwrap().x.dim(), (2, 0));
    assert_eq!(factors.solve(&Array1::<Complex64>::zeros(2)).unwrap().backward_error, 0.0);

    let empty = factor(&rig, &from_entries::<f64>(0, []), &Options::default()).unwrap();
    assert_eq!(empty.solve(&Array1::<f64>::zeros(0)).unwrap().x.len(), 0);
}
