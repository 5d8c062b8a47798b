//! The ways in which a check can read an array as a matrix.

use hybla_tile::Scalar;
use ndarray::ArrayView2;
use num_complex::Complex64;

use crate::product::{Part, times, typical_gain};

/// An array, and the matrix that it stands for.
#[derive(Clone, Copy)]
pub enum Operator<'a, T> {
    /// The array itself.
    General(ArrayView2<'a, T>),
    /// Its conjugate transpose.
    Adjoint(ArrayView2<'a, T>),
    /// Its lower triangle.
    Lower(ArrayView2<'a, T>),
    /// The conjugate transpose of its lower triangle.
    LowerAdjoint(ArrayView2<'a, T>),
    /// The symmetric matrix with its lower triangle.
    Symmetric(ArrayView2<'a, T>),
    /// The Hermitian matrix with its lower triangle, whose diagonal must be real.
    Hermitian(ArrayView2<'a, T>),
}

impl<T: Scalar> Operator<'_, T> {
    pub(crate) fn cols(&self) -> usize {
        match self {
            Self::General(a) | Self::Lower(a) | Self::Symmetric(a) | Self::Hermitian(a) => {
                a.ncols()
            }
            Self::Adjoint(a) | Self::LowerAdjoint(a) => a.nrows(),
        }
    }

    pub(crate) fn times(&self, x: &[Complex64]) -> Vec<Complex64> {
        let conj = |x: &[Complex64]| x.iter().map(Complex64::conj).collect::<Vec<_>>();
        let adjoint = |a: &ArrayView2<T>, part| conj(&times(&a.t(), part, &conj(x)));
        match self {
            Self::General(a) => times(a, Part::All, x),
            Self::Adjoint(a) => adjoint(a, Part::All),
            Self::Lower(a) => times(a, Part::Lower, x),
            Self::LowerAdjoint(a) => adjoint(a, Part::Upper),
            Self::Symmetric(a) => {
                sum(times(a, Part::Lower, x), times(&a.t(), Part::StrictlyUpper, x))
            }
            Self::Hermitian(a) => sum(times(a, Part::Lower, x), adjoint(a, Part::StrictlyUpper)),
        }
    }

    pub(crate) fn gain(&self) -> f64 {
        match self {
            Self::General(a) | Self::Adjoint(a) => typical_gain(a, Part::All),
            Self::Lower(a) | Self::LowerAdjoint(a) | Self::Symmetric(a) | Self::Hermitian(a) => {
                typical_gain(a, Part::Lower)
            }
        }
    }
}

pub(crate) fn sum(x: Vec<Complex64>, y: Vec<Complex64>) -> Vec<Complex64> {
    x.iter().zip(&y).map(|(x, y)| x + y).collect()
}
