//! The four element types, and the step from a dtype to one of them.

use hybla::num_complex::{Complex32, Complex64};
use numpy::{PyArrayDescr, PyArrayDescrMethods, dtype};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// A type that both Hybla and NumPy know.
pub trait Element: hybla::Scalar + numpy::Element + 'static {
    /// As Python's `float`.
    fn widen_real(value: Self::Real) -> f64 {
        Self::from_real(value).to_coefficient().re
    }

    /// The result of `slogdet` as Python's numbers.
    fn widen_sign_and_log((sign, log): (Self, Self::Real)) -> (Complex64, f64) {
        (sign.to_coefficient(), Self::widen_real(log))
    }
}

impl<T: hybla::Scalar + numpy::Element + 'static> Element for T {}

#[derive(Clone, Copy)]
pub enum Precision {
    Single,
    Double,
    ComplexSingle,
    ComplexDouble,
}

impl Precision {
    /// Of an array or a resident matrix.
    pub fn of(operand: &Bound<PyAny>) -> PyResult<Self> {
        let py = operand.py();
        let given = operand.getattr(pyo3::intern!(py, "dtype"))?;
        Self::from_dtype(given.cast()?)
    }

    pub fn from_dtype(given: &Bound<PyArrayDescr>) -> PyResult<Self> {
        [Self::Double, Self::Single, Self::ComplexDouble, Self::ComplexSingle]
            .into_iter()
            .find(|precision| precision.dtype(given.py()).is_equiv_to(given))
            .ok_or_else(|| PyTypeError::new_err(format!("there are no routines for {given}")))
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::ComplexSingle | Self::ComplexDouble)
    }

    pub fn dtype(self, py: Python) -> Bound<PyArrayDescr> {
        match self {
            Self::Single => dtype::<f32>(py),
            Self::Double => dtype::<f64>(py),
            Self::ComplexSingle => dtype::<Complex32>(py),
            Self::ComplexDouble => dtype::<Complex64>(py),
        }
    }
}

/// Calls a function that is generic over [`Element`] with the type of a [`Precision`].
macro_rules! in_precision {
    ($precision:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        use hybla::num_complex::{Complex32, Complex64};
        match $precision {
            Precision::Single => $function::<f32>($($argument),*),
            Precision::Double => $function::<f64>($($argument),*),
            Precision::ComplexSingle => $function::<Complex32>($($argument),*),
            Precision::ComplexDouble => $function::<Complex64>($($argument),*),
        }
    }};
}

pub(crate) use in_precision;
