//! The work of a child process: one solver, with one set of settings, on one problem.

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use hybla::num_complex::Complex64;

use crate::Outcome;
use crate::child::ANSWER;
use crate::memory::Baseline;
use crate::problem::{Problem, Value};
use crate::record::Record;
use crate::settings::{Package, Settings};
use crate::solvers::{self, Solver};

/// The backward error that every solver must reach.
const ERROR_BOUND: f64 = 1e-14;
const MOST_REFINEMENTS: usize = 10;
/// A first run that is shorter than this is only a warm-up.
const CHEAP_SECONDS: f64 = 1.0;
/// The side of the grid that starts a solver's threads and brings its code into memory.
const PRIMER_SIDE: u32 = 10;

/// With no problem, it only describes the solver.
#[derive(Parser)]
pub struct Trial {
    #[command(flatten)]
    settings: Settings,
    #[arg(long)]
    laplacian: Option<u32>,
    #[arg(long)]
    convection: Option<u32>,
    #[arg(long)]
    file: Option<PathBuf>,
    #[arg(long, default_value_t = 0.0)]
    repeat_seconds: f64,
    #[arg(long, default_value_t = f64::INFINITY)]
    most_flops: f64,
}

impl Trial {
    pub fn run(&self) -> Outcome {
        let answer = if let Some(side) = self.laplacian {
            self.measure(&Problem::<f64>::laplacian(side)?)?
        } else if let Some(side) = self.convection {
            self.measure(&Problem::<f64>::convection(side)?)?
        } else if let Some(path) = &self.file {
            match hybla_io::read_matrix(path)? {
                file if file.is_complex() => self.measure(&Problem::<Complex64>::from_file(file)?),
                file => self.measure(&Problem::<f64>::from_file(file)?),
            }?
        } else {
            solvers::describe(self.settings.package)?
        };
        println!("{ANSWER}{answer}");
        Ok(())
    }

    fn measure<T: Value>(&self, problem: &Problem<T>) -> Outcome<String> {
        let primer = Problem::<T>::laplacian(PRIMER_SIDE)?;
        self.run_once(&mut *solvers::new(&primer, self.settings)?, &primer)?;

        let mut solver = solvers::new(problem, self.settings)?;
        let baseline = Baseline::now();
        let start = Instant::now();
        let mut runs = vec![self.run_once(&mut *solver, problem)?];
        let peak_bytes = baseline.and_then(|base| base.peak_bytes_above()).unwrap_or(f64::NAN);
        if start.elapsed().as_secs_f64() < CHEAP_SECONDS {
            runs.clear();
            let start = Instant::now();
            while runs.is_empty() || start.elapsed().as_secs_f64() < self.repeat_seconds {
                runs.push(self.run_once(&mut *solver, problem)?);
            }
        }
        let is_symmetric = problem.is_symmetric();
        Ok(Record { peak_bytes, is_symmetric, ..Record::summary(&runs) }.to_line())
    }

    /// Every phase from nothing, so that no solver reuses the storage of earlier factors.
    fn run_once<T: Value>(
        &self,
        solver: &mut dyn Solver<T>,
        problem: &Problem<T>,
    ) -> Outcome<Record> {
        solver.reset()?;
        let start = Instant::now();
        let forecast_flops = solver.analyze()?;
        let analysis_seconds = start.elapsed().as_secs_f64();
        if forecast_flops > self.most_flops {
            return Err(format!("not factored: it would take {forecast_flops:.1e} flops").into());
        }
        let factored = solver.factor()?;

        let start = Instant::now();
        let mut x = solver.solve(&problem.rhs)?;
        // Hybla checks and refines by itself, and must pass with no help.
        if self.settings.package != Package::Hybla {
            refine(solver, problem, &mut x)?;
        }
        let solve_seconds = start.elapsed().as_secs_f64();

        let (_, backward_error) = problem.residual(&x);
        if backward_error.is_nan() || backward_error > ERROR_BOUND {
            return Err(
                format!("a wrong result: its backward error is {backward_error:.1e}").into()
            );
        }
        Ok(Record {
            method: factored.method,
            is_symmetric: false,
            forecast_flops,
            analysis_seconds,
            factor_seconds: factored.seconds,
            solve_seconds,
            factor_entries: factored.entries,
            peak_bytes: f64::NAN,
            backward_error,
        })
    }
}

fn refine<T: Value>(solver: &mut dyn Solver<T>, problem: &Problem<T>, x: &mut [T]) -> Outcome {
    for _ in 0..MOST_REFINEMENTS {
        let (residual, error) = problem.residual(x);
        if error <= ERROR_BOUND {
            break;
        }
        x.iter_mut().zip(solver.solve(&residual)?).for_each(|(x, correction)| *x += correction);
    }
    Ok(())
}
