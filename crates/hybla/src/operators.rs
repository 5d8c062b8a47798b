//! The operators of [`Matrix`]. They run on the global runtime, and so give a `Result`.

use std::ops::{Add, Mul, Neg, Sub};

use num_complex::{Complex32, Complex64};

use crate::{Matrix, Operand, Result, Runtime, Scalar};

impl<T: Scalar, B: Operand<Elem = T> + ?Sized> Add<&B> for &Matrix<T> {
    type Output = Result<Matrix<T>>;

    fn add(self, other: &B) -> Self::Output {
        Runtime::global()?.linear_combination(T::one(), self, T::one(), other)
    }
}

impl<T: Scalar, B: Operand<Elem = T> + ?Sized> Sub<&B> for &Matrix<T> {
    type Output = Result<Matrix<T>>;

    fn sub(self, other: &B) -> Self::Output {
        Runtime::global()?.linear_combination(T::one(), self, -T::one(), other)
    }
}

impl<T: Scalar> Mul<T> for &Matrix<T> {
    type Output = Result<Matrix<T>>;

    fn mul(self, factor: T) -> Self::Output {
        // A factor of zero would not read the matrix, and so would hide its NaN and infinity.
        let (alpha, beta) =
            if factor.is_zero() { (T::one(), -T::one()) } else { (factor, T::zero()) };
        Runtime::global()?.linear_combination(alpha, self, beta, self)
    }
}

impl<T: Scalar> Neg for &Matrix<T> {
    type Output = Result<Matrix<T>>;

    fn neg(self) -> Self::Output {
        self * -T::one()
    }
}

macro_rules! scalars_on_the_left {
    ($($scalar:ty),+) => {$(
        impl Mul<&Matrix<$scalar>> for $scalar {
            type Output = Result<Matrix<$scalar>>;

            fn mul(self, matrix: &Matrix<$scalar>) -> Self::Output {
                matrix * self
            }
        }
    )+};
}

scalars_on_the_left!(f32, f64, Complex32, Complex64);
