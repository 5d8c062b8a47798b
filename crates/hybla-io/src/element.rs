//! The scalar types that matrices are read into and written from.

use std::ops::AddAssign;

use ndarray_npy::WritableElement;
use num_complex::{Complex64, ComplexFloat};

/// A matrix element: `f64` or [`Complex64`]. `ComplexFloat` is sealed, so there are no others.
pub trait Element: ComplexFloat<Real = f64> + AddAssign + WritableElement + 'static {
    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;

    /// A real type ignores `imaginary`.
    fn from_parts(real: f64, imaginary: f64) -> Self;
}

impl Element for f64 {
    const IS_COMPLEX: bool = false;

    fn from_parts(real: f64, _imaginary: f64) -> Self {
        real
    }
}

impl Element for Complex64 {
    const IS_COMPLEX: bool = true;

    fn from_parts(real: f64, imaginary: f64) -> Self {
        Complex64::new(real, imaginary)
    }
}
