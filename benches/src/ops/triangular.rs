//! The lower triangle of C = AAᵀ, and B ← A⁻¹B for a lower triangular A.

use hybla::ndarray::Array2;
use hybla::{Diagonal, Runtime, Side, Triangle};
use hybla_check::{Operator, product_residual};

use crate::contest::{Contest, Problem, clocked, timed};
use crate::operands::{assign, fingerprint, random, spoil};
use crate::{Bench, Outcome};

struct Triangular {
    a: Array2<f64>,
    /// B before the solve, or `None` for syrk.
    sides: Option<Array2<f64>>,
    output: Array2<f64>,
}

impl Problem for Triangular {
    const BOUND: f64 = hybla_check::PRODUCT_BOUND;

    fn flops(&self) -> f64 {
        (self.a.nrows() as f64).powi(3)
    }

    fn reset(&mut self) {
        match &self.sides {
            Some(sides) => assign(&mut self.output, sides),
            None => spoil(&mut self.output),
        }
    }

    fn residual(&self) -> f64 {
        let (a, output) = (self.a.view(), self.output.view());
        match &self.sides {
            Some(b) => product_residual(
                Operator::General(b.view()),
                &[[Operator::Lower(a), Operator::General(output)]],
            ),
            None => product_residual(
                Operator::Symmetric(output),
                &[[Operator::General(a), Operator::Adjoint(a)]],
            ),
        }
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(&self.output)
    }

    fn flip_order(&mut self) {
        [&mut self.a, &mut self.output]
            .into_iter()
            .chain(&mut self.sides)
            .for_each(|matrix| matrix.swap_axes(0, 1));
    }

    fn run_hybla(&mut self, runtime: &Runtime) -> hybla::Result<(hybla::Report, f64)> {
        clocked(|| match self.sides {
            Some(_) => runtime.trsm(
                Side::Left,
                Triangle::Lower,
                Diagonal::NonUnit,
                1.0,
                &self.a,
                &mut self.output,
            ),
            None => runtime.syrk(Triangle::Lower, 1.0, &self.a, 0.0, &mut self.output),
        })
    }
}

pub fn syrk(bench: &Bench, n: usize) -> Outcome {
    let problem = Triangular { a: random((n, n), 1)?, sides: None, output: random((n, n), 2)? };
    Contest::open(bench, &format!("syrk, n = {n}"), problem)?
        .time_xt(n, |xt, p| timed(|| xt.syrk(&p.a, &mut p.output)))
}

pub fn trsm(bench: &Bench, n: usize) -> Outcome {
    let mut problem = Triangular {
        a: random((n, n), 1)?,
        sides: Some(random((n, n), 2)?),
        output: random((n, n), 2)?,
    };
    hybla_check::strengthen_diagonal(&mut problem.a);
    Contest::open(bench, &format!("trsm, n = {n}"), problem)?
        .time_xt(n, |xt, p| timed(|| xt.trsm(&p.a, &mut p.output)))
}
