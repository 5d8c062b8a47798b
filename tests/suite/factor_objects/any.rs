//! The three factor objects behind one interface, with their results widened.

use hybla::num_complex::Complex64;
use hybla::{Cholesky, Lu, Qr, Result, Triangle};

use crate::harness::triangles::positive_definite;
use crate::harness::{Form, Layout, Matrix, Number, Operand, Rig, random, widen};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Lu,
    Qr,
    Cholesky(Triangle),
}

impl Method {
    pub const GENERAL: [Self; 2] = [Self::Lu, Self::Qr];
    pub const ALL: [Self; 4] =
        [Self::Lu, Self::Qr, Self::Cholesky(Triangle::Lower), Self::Cholesky(Triangle::Upper)];

    /// A random matrix that it can factor.
    pub fn sample(self, order: usize) -> Matrix {
        match self {
            Self::Cholesky(_) => positive_definite(order, 1),
            Self::Lu | Self::Qr => random((order, order), 1),
        }
    }

    /// The matrix as it was rounded, and its factors.
    pub fn factor<T: Number>(
        self,
        rig: &Rig,
        a: &Matrix,
        layout: Layout,
    ) -> (Matrix, Box<dyn Factors>) {
        let a = Operand::<T>::new(a, layout);
        let factors: Box<dyn Factors> = match self {
            Self::Lu => Box::new(rig.lu_factor(&a.view()).unwrap()),
            Self::Qr => Box::new(rig.qr(&a.view()).unwrap()),
            Self::Cholesky(triangle) => Box::new(rig.cholesky(&a.view(), triangle).unwrap()),
        };
        (a.values(), factors)
    }
}

pub const SYSTEM_FORMS: [Form; 3] = [Form::Plain, Form::Transposed, Form::Adjoint];

pub trait Factors {
    /// B as it was rounded, and X.
    fn solve(&self, form: Form, b: &Matrix, layout: Layout) -> Result<[Matrix; 2]>;
    fn inverse(&self) -> Result<Matrix>;
    fn det(&self) -> Result<Complex64>;
    fn slogdet(&self) -> Result<(Complex64, f64)>;
    fn rcond(&self) -> Result<f64>;
}

macro_rules! impl_factors {
    ($($name:ident),+) => {$(
        impl<T: Number> Factors for $name<'static, T> {
            fn solve(&self, form: Form, b: &Matrix, layout: Layout) -> Result<[Matrix; 2]> {
                let b = Operand::<T>::new(b, layout);
                let x = match form {
                    Form::Plain => self.solve(&b.view()),
                    Form::Transposed => self.solve_transposed(&b.view()),
                    Form::Adjoint => self.solve_adjoint(&b.view()),
                    Form::Conjugated => unreachable!("no method solves this form"),
                };
                Ok([b.values(), widen(&x?)])
            }

            fn inverse(&self) -> Result<Matrix> {
                Ok(widen(&self.inverse()?))
            }

            fn det(&self) -> Result<Complex64> {
                self.det().map(T::widen)
            }

            fn slogdet(&self) -> Result<(Complex64, f64)> {
                self.slogdet().map(|(sign, log)| (sign.widen(), T::from_real(log).widen().re))
            }

            fn rcond(&self) -> Result<f64> {
                self.rcond().map(|rcond| T::from_real(rcond).widen().re)
            }
        }
    )+};
}

impl_factors!(Lu, Qr, Cholesky);
