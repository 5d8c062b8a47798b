//! Arguments that are arrays or resident matrices, and the locks that the latter need.

use std::ptr;

use hybla::ndarray::{Array2, ArrayView2};
use hybla::{Operand, View};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::array;
use crate::element::Element;
use crate::lock::{Reading, Writing};
use crate::matrix::{Matrix, Shared};

/// An argument that is read.
#[derive(Clone, Copy)]
pub enum Input<'a, T> {
    Array(ArrayView2<'a, T>),
    Resident { matrix: &'a Shared<T>, is_transposed: bool, is_conjugated: bool },
}

impl<'a, T: Element> Input<'a, T> {
    pub fn of(argument: &'a Bound<PyAny>) -> PyResult<Self> {
        match argument.cast::<Matrix>().map(Bound::get) {
            Ok(matrix) => Ok(Self::Resident {
                matrix: matrix.shared()?,
                is_transposed: matrix.is_transposed,
                is_conjugated: matrix.is_conjugated,
            }),
            Err(_) => array::view(argument).map(Self::Array),
        }
    }

    fn resident(&self) -> Option<&'a Shared<T>> {
        match *self {
            Self::Array(_) => None,
            Self::Resident { matrix, .. } => Some(matrix),
        }
    }
}

/// Read access to the resident inputs of one call. Take it only without the GIL.
pub struct Locks<'a, T>(Vec<(&'a Shared<T>, Reading<'a, hybla::Matrix<T>>)>);

impl<'a, T: Element> Locks<'a, T> {
    pub fn reading(inputs: &[Input<'a, T>]) -> Self {
        Self::with_output(inputs, None).0
    }

    /// Locks each matrix once and in the order of their addresses, so that calls cannot deadlock.
    /// The output must not be among the inputs.
    pub fn with_output(
        inputs: &[Input<'a, T>],
        output: Option<&'a Shared<T>>,
    ) -> (Self, Option<Writing<'a, hybla::Matrix<T>>>) {
        let mut matrices: Vec<_> =
            inputs.iter().filter_map(Input::resident).chain(output).collect();
        matrices.sort_unstable_by_key(|&matrix| ptr::from_ref(matrix));
        matrices.dedup_by_key(|matrix| ptr::from_ref(*matrix));
        let (mut reading, mut writing) = (Vec::new(), None);
        for matrix in matrices {
            if output.is_some_and(|output| ptr::eq(output, matrix)) {
                writing = Some(matrix.write());
            } else {
                reading.push((matrix, matrix.read()));
            }
        }
        (Self(reading), writing)
    }

    pub fn open(&self, input: Input<'a, T>) -> Opened<'_, T> {
        match input {
            Input::Array(view) => Opened::Array(view),
            Input::Resident { matrix, is_transposed, is_conjugated } => {
                let held = self.0.iter().find(|(held, _)| ptr::eq(*held, matrix));
                let matrix = &*held.expect("every input is locked for reading").1;
                match (is_transposed, is_conjugated) {
                    (false, false) => Opened::Resident(matrix),
                    (true, false) => Opened::View(hybla::transpose(matrix)),
                    (false, true) => Opened::View(hybla::conj(matrix)),
                    (true, true) => Opened::View(hybla::adjoint(matrix)),
                }
            }
        }
    }
}

/// An input whose lock is held.
pub enum Opened<'a, T> {
    Array(ArrayView2<'a, T>),
    Resident(&'a hybla::Matrix<T>),
    View(View<'a, hybla::Matrix<T>>),
}

/// An input as one of two types, which keeps down the copies of each generic routine.
pub enum Kind<'a, T> {
    Array(&'a ArrayView2<'a, T>),
    Resident(&'a dyn Operand<Elem = T, Owned = hybla::Matrix<T>>),
}

impl<T: Element> Opened<'_, T> {
    pub fn kind(&self) -> Kind<'_, T> {
        match self {
            Self::Array(view) => Kind::Array(view),
            Self::Resident(matrix) => Kind::Resident(*matrix),
            Self::View(view) => Kind::Resident(view),
        }
    }
}

/// Evaluates `$body` with `$name` as the [`Operand`] for a locked input.
macro_rules! with_operand {
    ($locks:expr, $name:ident => $body:expr) => {
        match $locks.open($name).kind() {
            $crate::operand::Kind::Array($name) => $body,
            $crate::operand::Kind::Resident($name) => $body,
        }
    };
}

pub(crate) use with_operand;

/// A new result, of its right-hand side's kind.
pub enum Output<T> {
    Array(Array2<T>),
    Resident(hybla::Matrix<T>),
}

impl<T> From<Array2<T>> for Output<T> {
    fn from(array: Array2<T>) -> Self {
        Self::Array(array)
    }
}

impl<T> From<hybla::Matrix<T>> for Output<T> {
    fn from(matrix: hybla::Matrix<T>) -> Self {
        Self::Resident(matrix)
    }
}

impl<T: Element> Output<T> {
    /// Hands its memory over, with no copy.
    pub fn into_python(self, py: Python) -> PyResult<Bound<PyAny>> {
        match self {
            Self::Array(array) => Ok(array.into_pyarray(py).into_any()),
            Self::Resident(matrix) => Ok(Bound::new(py, Matrix::holding(py, matrix)?)?.into_any()),
        }
    }
}
