//! The work of a child process: one solver, with one set of settings, on one problem.

use clap::ValueEnum;
use hybla::Scalar;
use hybla::num_complex::Complex64;
use hybla::sparse::Method::Auto;
use hybla_check::sparse::{self, DIFFUSION, Model, System};
use hybla_check::{Precision, Run, Samples, clocked, median, random_matrix};
use serde::{Deserialize, Serialize};

use super::settings::{Method, Package, Settings};
use super::solvers::{self, Solver};
use super::source::{Source, read};
use crate::{Outcome, memory};

const MOST_REFINEMENTS: usize = 10;
/// A first run that is shorter than this is only a warm-up.
const CHEAP_SECONDS: f64 = 1.0;
/// The side of the grid that starts a solver's threads and brings its code into memory.
const PRIMER_SIDE: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    pub source: Source,
    pub settings: Settings,
    /// Brief runs are repeated for this long.
    pub repeat_seconds: f64,
    /// An analysis that forecasts more than this is not followed by its factorization.
    pub most_flops: f64,
}

/// What a trial found.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Record {
    /// The factorization that was computed.
    pub method: Method,
    pub is_symmetric: bool,
    pub forecast_flops: f64,
    pub analysis_seconds: f64,
    pub factor_seconds: f64,
    pub solve_seconds: f64,
    pub factor_entries: f64,
    peak_bytes: Option<f64>,
    pub backward_error: f64,
}

impl Record {
    /// The median of each figure, but the worst error. There is at least one record.
    pub fn summary(records: &[Self]) -> Self {
        let middle = |figure: fn(&Self) -> f64| figure(median(records, figure));
        Self {
            analysis_seconds: middle(|record| record.analysis_seconds),
            factor_seconds: middle(|record| record.factor_seconds),
            solve_seconds: middle(|record| record.solve_seconds),
            factor_entries: middle(|record| record.factor_entries),
            backward_error: records.iter().map(|record| record.backward_error).fold(0.0, f64::max),
            ..*median(records, Self::peak)
        }
    }

    /// In bytes, or NaN where it cannot be measured.
    pub fn peak(&self) -> f64 {
        self.peak_bytes.unwrap_or(f64::NAN)
    }
}

impl Trial {
    pub fn run(&self) -> Outcome<Record> {
        match &self.source {
            Source::Model(name, side) => {
                let model = Model::from_str(name, false)?;
                self.measure(&model.system::<f64>(*side), model.method)
            }
            Source::File(path) => match hybla_io::read_matrix(path)? {
                file if file.is_complex() => self.measure(&read::<Complex64>(file)?, Auto),
                file => self.measure(&read::<f64>(file)?, Auto),
            },
        }
    }

    fn measure<T: Scalar>(
        &self,
        system: &System<T>,
        own_method: hybla::sparse::Method,
    ) -> Outcome<Record> {
        let primer = DIFFUSION.system::<T>(PRIMER_SIDE);
        let mut solver = solvers::new(&primer, self.settings, own_method)?;
        self.run_once(&mut *solver, &primer, &right_hand_side(&primer)?)?;
        solver.reset()?;

        let (mut solver, b) =
            (solvers::new(system, self.settings, own_method)?, right_hand_side(system)?);
        let (mut samples, mut records) =
            (Samples::new("it", sparse::bound(Precision::F64)), Vec::new());
        let mut run = || {
            let (record, seconds) = clocked(|| self.run_once(&mut *solver, system, &b))?;
            Outcome::Ok(Run {
                residual: records.push_mut(record).backward_error,
                ..Run::lasting(seconds)
            })
        };
        let baseline = memory::reset_peak();
        let is_cheap = samples.warm_up(0.0, &mut run)?.seconds < CHEAP_SECONDS;
        let peak_bytes = baseline.map(|baseline| (memory::peak() - baseline).max(0.0));
        if is_cheap {
            samples.time(1, self.repeat_seconds, run)?;
            records.remove(0);
        }
        Ok(Record { peak_bytes, is_symmetric: system.is_symmetric(), ..Record::summary(&records) })
    }

    /// Every phase from nothing, so that no solver reuses the storage of earlier factors.
    fn run_once<T: Scalar>(
        &self,
        solver: &mut dyn Solver<T>,
        system: &System<T>,
        b: &[T],
    ) -> Outcome<Record> {
        solver.reset()?;
        let (forecast_flops, analysis_seconds) = clocked(|| solver.analyze())?;
        if forecast_flops > self.most_flops {
            return Err(format!("not factored: it would take {forecast_flops:.1e} flops").into());
        }
        let factored = solver.factor()?;
        // Hybla checks and refines by itself, and must pass with no help.
        let steps = if self.settings.package == Package::Hybla { 0 } else { MOST_REFINEMENTS };
        let (x, solve_seconds) = clocked(|| refined_solution(solver, system, b, steps))?;
        Ok(Record {
            method: factored.method,
            is_symmetric: false,
            forecast_flops,
            analysis_seconds,
            factor_seconds: factored.seconds,
            solve_seconds,
            factor_entries: factored.entries,
            peak_bytes: None,
            backward_error: system.residual(&x, b).1,
        })
    }
}

/// Ax for a random x. With a random b, a nearly singular matrix has so large an x that any check passes.
fn right_hand_side<T: Scalar>(system: &System<T>) -> Outcome<Vec<T>> {
    let x = random_matrix((system.order, 1), true, 1).ok_or("out of memory")?;
    let mut b = vec![T::zero(); system.order];
    system.entries.iter().for_each(|&(row, col, value)| b[row] += value * x[[col, 0]]);
    Ok(b)
}

fn refined_solution<T: Scalar>(
    solver: &mut dyn Solver<T>,
    system: &System<T>,
    b: &[T],
    steps: usize,
) -> Outcome<Vec<T>> {
    let mut x = solver.solve(b)?;
    for _ in 0..steps {
        let (residual, error) = system.residual(&x, b);
        if error <= sparse::bound(Precision::F64) {
            break;
        }
        x.iter_mut().zip(solver.solve(&residual)?).for_each(|(x, correction)| *x += correction);
    }
    Ok(x)
}
