//! One contest for each routine.

mod factorization;
mod gemm;
mod triangular;

use crate::peers::Method;
use crate::shape::Shape;
use crate::{Bench, Outcome};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Op {
    Gemm,
    Syrk,
    Trsm,
    Lu,
    Cholesky,
    Qr,
}

impl Op {
    pub fn run(self, bench: &Bench, shape: Shape) -> Outcome {
        let order = || shape.order().ok_or("this routine is timed only on square matrices");
        match self {
            Self::Gemm => gemm::run(bench, shape),
            Self::Syrk => triangular::syrk(bench, order()?),
            Self::Trsm => triangular::trsm(bench, order()?),
            Self::Lu => factorization::run(bench, Method::Lu, shape),
            Self::Cholesky => factorization::run(bench, Method::Cholesky, order().map(|_| shape)?),
            Self::Qr => factorization::run(bench, Method::Qr, shape),
        }
    }
}
