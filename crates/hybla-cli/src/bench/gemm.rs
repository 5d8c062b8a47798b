//! C = AB.

use hybla::ndarray::Array2;
use hybla::{Report, Scalar};

use super::workload::{Plan, Workload};
use crate::failure::Result;

pub struct Product<T> {
    a: Array2<T>,
    b: Array2<T>,
    c: Array2<T>,
}

impl<T: Scalar> Workload<T> for Product<T> {
    const NAME: &'static str = "gemm";
    const MATRICES: usize = 3;
    const MULTIPLY_ADDS: f64 = 1.0;
    const BOUND: f64 = hybla_check::PRODUCT_BOUND;

    fn new(plan: Plan) -> Result<Self> {
        Ok(Self { a: plan.random_matrix(1)?, b: plan.random_matrix(2)?, c: plan.random_matrix(3)? })
    }

    fn run(&mut self) -> Result<(Report, f64)> {
        // Otherwise a tile that was never written would pass with the previous run's result.
        self.c.fill(T::from_coefficient(f64::NAN.into()));
        let report = hybla::gemm(T::one(), &self.a, &self.b, T::zero(), &mut self.c)?;
        Ok((report, hybla_check::gemm_residual(&self.a, &self.b, &self.c)))
    }
}
