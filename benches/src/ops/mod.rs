//! One contest for each routine.

mod factorization;
mod gemm;
mod triangular;

use crate::peers::Method;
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
    pub fn run(self, bench: &Bench, n: usize) -> Outcome {
        match self {
            Self::Gemm => gemm::run(bench, n),
            Self::Syrk => triangular::syrk(bench, n),
            Self::Trsm => triangular::trsm(bench, n),
            Self::Lu => factorization::run(bench, Method::Lu, n),
            Self::Cholesky => factorization::run(bench, Method::Cholesky, n),
            Self::Qr => factorization::run(bench, Method::Qr, n),
        }
    }
}
