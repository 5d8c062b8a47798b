//! One contest for each routine.

mod gemm;
mod lu;

use crate::{Bench, Outcome};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Op {
    Gemm,
    Lu,
}

impl Op {
    pub fn run(self, bench: &Bench, n: usize) -> Outcome {
        match self {
            Self::Gemm => gemm::run(bench, n),
            Self::Lu => lu::run(bench, n),
        }
    }
}
