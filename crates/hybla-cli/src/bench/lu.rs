//! In-place LU with partial pivoting.

use hybla::ndarray::Array2;
use hybla::{Report, Scalar};

use super::workload::{Plan, Workload};
use crate::failure::Result;

pub struct Factorization<T> {
    a: Array2<T>,
    factors: Array2<T>,
}

impl<T: Scalar> Workload<T> for Factorization<T> {
    const NAME: &'static str = "lu";
    const MATRICES: usize = 2;
    const MULTIPLY_ADDS: f64 = 1.0 / 3.0;
    const BOUND: f64 = hybla_check::FACTOR_BOUND;

    fn new(plan: Plan) -> Result<Self> {
        Ok(Self { a: plan.random_matrix(1)?, factors: plan.random_matrix(1)? })
    }

    fn run(&mut self) -> Result<(Report, f64)> {
        self.factors.assign(&self.a);
        let lu = hybla::lu_factor_in_place(&mut self.factors)?;
        Ok((lu.report().clone(), hybla_check::lu_residual(&self.a, &lu.factors(), lu.pivots())))
    }
}
