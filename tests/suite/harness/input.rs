//! An operand that a routine reads transposed, conjugated, both or neither.

use hybla::View;
use hybla::ndarray::ArrayView2;

use super::{Layout, Matrix, Number, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    Transposed,
    Conjugated,
    Adjoint,
}

impl Form {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Transposed, Self::Conjugated, Self::Adjoint];

    /// Each form is its own inverse.
    pub fn of(self, matrix: &Matrix) -> Matrix {
        match self {
            Self::Plain => matrix.clone(),
            Self::Transposed => matrix.t().to_owned(),
            Self::Conjugated => matrix.mapv(|entry| entry.conj()),
            Self::Adjoint => adjoint(matrix),
        }
    }
}

pub fn adjoint(matrix: &Matrix) -> Matrix {
    matrix.t().mapv(|entry| entry.conj())
}

pub struct Input<T> {
    stored: Operand<T>,
    form: Form,
}

impl<T: Number> Input<T> {
    /// `values` are what the routine sees, and `layout` is that of the memory behind the form.
    pub fn new(values: &Matrix, form: Form, layout: Layout) -> Self {
        Self { stored: Operand::new(&form.of(values), layout), form }
    }

    pub fn values(&self) -> Matrix {
        self.form.of(&self.stored.values())
    }

    /// All forms have one type, so that each routine is compiled once. Plain is transposed twice.
    pub fn with_view<R>(&self, call: impl FnOnce(&View<ArrayView2<T>>) -> R) -> R {
        let stored = self.stored.view();
        match self.form {
            Form::Plain => call(&hybla::transpose(&stored.reversed_axes())),
            Form::Transposed => call(&hybla::transpose(&stored)),
            Form::Conjugated => call(&hybla::conj(&stored)),
            Form::Adjoint => call(&hybla::adjoint(&stored)),
        }
    }
}
