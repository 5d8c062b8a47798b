//! Repeats a checked run, and picks the one to report.

use hybla::Report;

use crate::failure::{Failure, Result};

pub struct Target<'a> {
    pub name: &'a str,
    pub flops: f64,
    /// The largest scaled residual of a right result.
    pub bound: f64,
}

/// The run with the median time, and the worst residual of all runs.
#[derive(Debug)]
pub struct Measurement {
    pub seconds: f64,
    pub gflops: f64,
    pub gpu_share: f64,
    pub residual: f64,
}

/// `run` returns its report and scaled residual. There must be at least one repeat.
pub fn measure(
    Target { name, flops, bound }: Target,
    repeats: usize,
    mut run: impl FnMut() -> hybla::Result<(Report, f64)>,
) -> Result<Measurement> {
    let mut worst = 0f64;
    let mut checked_run = || match run()? {
        (report, residual) if residual <= bound => {
            worst = worst.max(residual);
            Ok(report)
        }
        (_, residual) => Err(Failure::Numerical(format!(
            "{name} gave a wrong result: its scaled residual is {residual:.3e}, and the bound is \
             {bound}"
        ))),
    };
    // The first run pays for page faults, device memory and the scheduler's estimates.
    checked_run()?;
    let mut reports = (0..repeats).map(|_| checked_run()).collect::<Result<Vec<_>>>()?;
    reports.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let median = &reports[reports.len() / 2];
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

    /// The first residual is the warm-up's.
    fn measure_with(residuals: &[f64]) -> Result<Measurement> {
        let builder = Runtime::builder().devices(Devices::Cpu).threads(1).log(false);
        let runtime = builder.gpu_share(None).tile(None).device_memory(None).build()?;
        let (target, mut next) = (Target { name: "it", flops: 1.0, bound: 3.0 }, residuals.iter());
        measure(target, residuals.len() - 1, || Ok((runtime.warm_up()?, *next.next().unwrap())))
    }

    #[test]
    fn the_worst_residual_is_reported() {
        assert_eq!(measure_with(&[0.0, 1.0, 3.0, 2.0]).unwrap().residual, 3.0);
    }

    #[test]
    fn one_wrong_run_is_a_numerical_failure() {
        for residuals in [[0.0, 1.0, 4.0], [0.0, f64::NAN, 1.0], [4.0, 0.0, 0.0]] {
            assert!(matches!(measure_with(&residuals), Err(Failure::Numerical(_))));
        }
    }
}
