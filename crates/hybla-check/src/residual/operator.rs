//! The ways in which a check can read a matrix.

use hybla_tile::Scalar;
use ndarray::ArrayView2;
use num_complex::Complex64;

use super::product::{Part, row_sums};

/// A matrix as the checks need it: an array, or one that is spread over MPI ranks.
pub trait Probed: Copy {
    const EPSILON: f64;

    fn size(self) -> (usize, usize);

    /// Its transpose, not conjugated.
    fn transposed(self) -> Self;

    /// For each row, the sum of `term(entry, column)`.
    fn row_sums(
        self,
        part: Part,
        term: impl Fn(Complex64, usize) -> Complex64 + Sync,
    ) -> Vec<Complex64>;

    fn times(self, part: Part, x: &[Complex64]) -> Vec<Complex64> {
        self.row_sums(part, |entry, col| entry * x[col])
    }

    /// The root mean square of the singular values. It is at most the 2-norm, so bounds are stricter.
    fn typical_gain(self, part: Part) -> f64 {
        let squares: Complex64 =
            self.row_sums(part, |entry, _| entry.norm_sqr().into()).iter().sum();
        (squares.re / self.size().0.min(self.size().1).max(1) as f64).sqrt()
    }
}

impl<T: Scalar> Probed for ArrayView2<'_, T> {
    const EPSILON: f64 = super::epsilon::<T>();

    fn size(self) -> (usize, usize) {
        self.dim()
    }

    fn transposed(self) -> Self {
        self.reversed_axes()
    }

    fn row_sums(
        self,
        part: Part,
        term: impl Fn(Complex64, usize) -> Complex64 + Sync,
    ) -> Vec<Complex64> {
        row_sums(&self, part, term)
    }
}

/// Stored entries, and the matrix that they stand for.
#[derive(Clone, Copy)]
pub enum Operator<M> {
    /// The entries as they are.
    General(M),
    /// Their conjugate transpose.
    Adjoint(M),
    /// Their lower triangle.
    Lower(M),
    /// The conjugate transpose of their lower triangle.
    LowerAdjoint(M),
    /// The symmetric matrix with their lower triangle.
    Symmetric(M),
    /// The Hermitian matrix with their lower triangle, whose diagonal must be real.
    Hermitian(M),
}

impl<M: Probed> Operator<M> {
    pub(super) fn cols(self) -> usize {
        match self {
            Self::General(a) | Self::Lower(a) | Self::Symmetric(a) | Self::Hermitian(a) => {
                a.size().1
            }
            Self::Adjoint(a) | Self::LowerAdjoint(a) => a.size().0,
        }
    }

    pub(super) fn times(self, x: &[Complex64]) -> Vec<Complex64> {
        let conj = |x: &[Complex64]| x.iter().map(Complex64::conj).collect::<Vec<_>>();
        let adjoint = |a: M, part| conj(&a.transposed().times(part, &conj(x)));
        match self {
            Self::General(a) => a.times(Part::All, x),
            Self::Adjoint(a) => adjoint(a, Part::All),
            Self::Lower(a) => a.times(Part::Lower, x),
            Self::LowerAdjoint(a) => adjoint(a, Part::Upper),
            Self::Symmetric(a) => {
                sum(a.times(Part::Lower, x), a.transposed().times(Part::StrictlyUpper, x))
            }
            Self::Hermitian(a) => sum(a.times(Part::Lower, x), adjoint(a, Part::StrictlyUpper)),
        }
    }

    pub(super) fn gain(self) -> f64 {
        match self {
            Self::General(a) | Self::Adjoint(a) => a.typical_gain(Part::All),
            Self::Lower(a) | Self::LowerAdjoint(a) | Self::Symmetric(a) | Self::Hermitian(a) => {
                a.typical_gain(Part::Lower)
            }
        }
    }
}

/// It is as long as `x`. A shorter `y` ends in zeros.
pub(super) fn sum(mut x: Vec<Complex64>, y: Vec<Complex64>) -> Vec<Complex64> {
    x.iter_mut().zip(y).for_each(|(x, y)| *x += y);
    x
}
