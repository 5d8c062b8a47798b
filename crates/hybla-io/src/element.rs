//! The scalar types that matrices are read into and written from.

use std::ops::{AddAssign, Neg};

use num_complex::Complex64;

/// A matrix element: `f64` or [`Complex64`].
pub trait Element: Sealed {}

impl Element for f64 {}
impl Element for Complex64 {}

/// What the readers and writers need of an element. It cannot be named outside this crate,
/// which seals [`Element`].
pub trait Sealed:
    Copy + PartialEq + AddAssign + Neg<Output = Self> + ndarray_npy::WritableElement + 'static
{
    const IS_COMPLEX: bool;
    const ZERO: Self;

    /// A real type ignores `imaginary`.
    fn from_parts(real: f64, imaginary: f64) -> Self;

    fn parts(self) -> (f64, f64);

    fn has_finite_parts(self) -> bool {
        let (real, imaginary) = self.parts();
        real.is_finite() && imaginary.is_finite()
    }
}

impl Sealed for f64 {
    const IS_COMPLEX: bool = false;
    const ZERO: Self = 0.0;

    fn from_parts(real: f64, _imaginary: f64) -> Self {
        real
    }

    fn parts(self) -> (f64, f64) {
        (self, 0.0)
    }
}

impl Sealed for Complex64 {
    const IS_COMPLEX: bool = true;
    const ZERO: Self = Complex64::new(0.0, 0.0);

    fn from_parts(real: f64, imaginary: f64) -> Self {
        Complex64::new(real, imaginary)
    }

    fn parts(self) -> (f64, f64) {
        (self.re, self.im)
    }
}
