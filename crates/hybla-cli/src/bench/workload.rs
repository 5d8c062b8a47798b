//! What a routine provides in order to be timed, and the timing itself.

use std::num::NonZeroUsize;

use hybla::ndarray::Array2;
use hybla::{Report, Scalar};

use crate::failure::{Failure, Result};

/// One routine with its operands.
pub trait Workload<T: Scalar>: Sized {
    /// Its name on the command line.
    const NAME: &'static str;
    /// How many n×n matrices it holds at once.
    const MATRICES: usize;
    /// The textbook count of multiply-adds, divided by n³.
    const MULTIPLY_ADDS: f64;
    /// The largest scaled residual of a right result.
    const BOUND: f64;

    fn new(plan: Plan) -> Result<Self>;

    /// Resets the operands and calls the routine. Returns its report and scaled residual.
    fn run(&mut self) -> Result<(Report, f64)>;
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Order {
    Row,
    Column,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub n: usize,
    pub order: Order,
    pub repeats: NonZeroUsize,
}

impl Plan {
    pub fn random_matrix<T: Scalar>(self, seed: u64) -> Result<Array2<T>> {
        let Self { n, order, .. } = self;
        hybla_check::random_matrix((n, n), order == Order::Column, seed).ok_or_else(|| {
            Failure::BadInput(format!("the system refused the memory for a {n}x{n} matrix"))
        })
    }
}

/// The run with the median time, and the worst residual of all runs.
#[derive(Debug)]
pub struct Measurement {
    pub seconds: f64,
    pub gflops: f64,
    pub gpu_share: f64,
    pub residual: f64,
}

pub fn measure<T: Scalar, W: Workload<T>>(plan: Plan) -> Result<Measurement> {
    let (mut workload, mut worst) = (W::new(plan)?, 0f64);
    let mut checked_run = || match workload.run()? {
        (report, residual) if residual <= W::BOUND => {
            worst = worst.max(residual);
            Ok(report)
        }
        (_, residual) => Err(Failure::Numerical(format!(
            "{} with n = {} gave a wrong result: its scaled residual is {residual:.3e}, and the \
             bound is {}",
            W::NAME,
            plan.n,
            W::BOUND
        ))),
    };
    // The first run pays for page faults, device memory and the scheduler's estimates.
    checked_run()?;
    let mut reports = (0..plan.repeats.get()).map(|_| checked_run()).collect::<Result<Vec<_>>>()?;
    reports.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let median = &reports[reports.len() / 2];

    let flops = W::MULTIPLY_ADDS * (plan.n as f64).powi(3) * T::ELEMENT.flops_per_multiply_add();
    Ok(Measurement {
        seconds: median.seconds(),
        gflops: flops * 1e-9 / median.seconds(),
        gpu_share: median.gpu_share(),
        residual: worst,
    })
}

#[cfg(test)]
mod tests {
    use hybla::{Devices, Runtime};

    use super::*;

    /// Its residual is the number of its run, counted from 0, until it turns to NaN.
    struct Worsening<const FIRST_NAN: u32> {
        runs: u32,
    }

    impl<const FIRST_NAN: u32> Workload<f64> for Worsening<FIRST_NAN> {
        const NAME: &'static str = "worsening";
        const MATRICES: usize = 0;
        const MULTIPLY_ADDS: f64 = 1.0;
        const BOUND: f64 = 3.0;

        fn new(_: Plan) -> Result<Self> {
            Ok(Self { runs: 0 })
        }

        fn run(&mut self) -> Result<(Report, f64)> {
            let builder = Runtime::builder().devices(Devices::Cpu).threads(1).log(false);
            let runtime = builder.gpu_share(None).tile(None).device_memory(None).build()?;
            let residual = if self.runs < FIRST_NAN { self.runs.into() } else { f64::NAN };
            self.runs += 1;
            Ok((runtime.warm_up()?, residual))
        }
    }

    fn plan(repeats: usize) -> Plan {
        Plan { n: 1, order: Order::Row, repeats: NonZeroUsize::new(repeats).unwrap() }
    }

    #[test]
    fn the_worst_residual_is_reported() {
        assert_eq!(measure::<f64, Worsening<9>>(plan(3)).unwrap().residual, 3.0);
    }

    #[test]
    fn one_wrong_run_is_a_numerical_failure() {
        assert!(matches!(measure::<f64, Worsening<9>>(plan(4)), Err(Failure::Numerical(_))));
        assert!(matches!(measure::<f64, Worsening<2>>(plan(2)), Err(Failure::Numerical(_))));
    }
}
