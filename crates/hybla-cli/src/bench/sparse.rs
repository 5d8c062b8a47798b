//! `hybla bench sparse-*`: each phase of the multifrontal solver on a grid.

mod elasticity;
mod grid;
mod stencil;
mod stokes;

use std::time::Instant;

use hybla::Scalar;
use hybla::ndarray::Array2;
use hybla::sparse::{self, Analysis, Method, Statistics};
use hybla_check::{four_digits, spelling};
use serde_json::{Value, json};

use self::elasticity::Elasticity;
use self::grid::Grid;
use self::stencil::Stencil;
use self::stokes::Stokes;
use super::lineup::Lineup;
use super::output::Output;
use super::routines::Op;
use super::shape::Size;
use super::timing::{Contest, Measurement, Run};
use super::{Options, conditions, note_devices};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::memory;

/// The largest backward error of a right result. Both are about 45 ε.
const DOUBLE_BOUND: f64 = 1e-14;
const SINGLE_BOUND: f64 = 5e-6;
/// A generous guess at the matrix and its analysis. The factors' need is known only after them.
const BYTES_PER_ENTRY: f64 = 140.0;

pub fn run<T: Scalar>(options: &Options, console: &mut Console) -> Result {
    if options.sweep_share.is_some() {
        return Err(Failure::BadInput("--sweep-share takes only dense routines".into()));
    }
    let cases = options.cases().map(|(op, size)| Case::new(op, &size));
    let cases: Vec<Case> = cases.collect::<Result<_>>()?;
    let mut lineup = Lineup::from_environment()?;
    let mut output = Output::new(console, options.format(), cases.len());
    let mut families: Vec<&str> = cases.iter().map(|case| case.problem.family).collect();
    families.dedup();
    output.heading(conditions(options, &families.join(", "), &lineup))?;
    note_devices(&mut output, &lineup)?;
    let heading = [
        "op",
        "n",
        "analyse s",
        "factor s",
        "solve s",
        "Gflop/s",
        "CPU share",
        "GPU share",
        "entries",
        "residual",
        "runs",
    ];
    output.heading(aligned(heading.map(String::from)))?;

    for (index, case) in cases.iter().enumerate() {
        if output.is_closed() {
            break;
        }
        let phases = case.measure::<T>(options, &mut lineup, output.progress(index, &case.name))?;
        output.result(case.line(&phases), &case.record(&phases))?;
    }
    Ok(())
}

/// A matrix, and the way to factor it.
struct Problem {
    stencil: Box<dyn Stencil>,
    method: Method,
    family: &'static str,
    entries_per_cell: f64,
}

impl Problem {
    fn new(op: Op, side: usize) -> Self {
        let (stencil, method, family, entries_per_cell): (Box<dyn Stencil>, _, _, _) = match op {
            Op::SparseElasticity => {
                (Box::new(Elasticity { side }), Method::Cholesky, "hexahedra", 243.0)
            }
            Op::SparseSaddle => (Box::new(Stokes { side }), Method::Ldlt, "staggered grids", 33.0),
            Op::SparseLu => {
                (Box::new(Grid::convection_diffusion(side)), Method::Lu, "7-point grids", 7.0)
            }
            _ => (Box::new(Grid::diffusion(side)), Method::Cholesky, "7-point grids", 7.0),
        };
        Self { stencil, method, family, entries_per_cell }
    }
}

struct Case {
    op: Op,
    side: usize,
    problem: Problem,
    /// For messages.
    name: String,
}

struct Phases {
    analyse_seconds: f64,
    factor: Measurement,
    solve_seconds: f64,
    refinements: usize,
    statistics: Statistics,
}

impl Phases {
    fn gflops(&self) -> f64 {
        self.statistics.flops * 1e-9 / self.factor.median.seconds
    }
}

impl Case {
    fn new(op: Op, size: &Size) -> Result<Self> {
        let [side] = size.0[..] else {
            return Err(Failure::BadInput(format!(
                "{} cannot take --n {size}: it takes a grid's side",
                spelling(&op)
            )));
        };
        let name = format!("{} with n = {side}", spelling(&op));
        let problem = Problem::new(op, side);
        memory::require(&name, BYTES_PER_ENTRY * problem.entries_per_cell * (side as f64).powi(3))?;
        Ok(Self { op, side, problem, name })
    }

    fn measure<T: Scalar>(
        &self,
        options: &Options,
        lineup: &mut Lineup,
        show: impl Fn(f64),
    ) -> Result<Phases> {
        let (stencil, method) = (&self.problem.stencil, self.problem.method);
        let a = stencil.matrix::<T>()?;
        let mut b = Array2::<T>::zeros((stencil.unknowns(), 1));
        hybla_check::fill_random(&mut b, 1);

        show(0.0);
        let started = Instant::now();
        let analysis = Analysis::new(&a, &sparse::Options::default().method(method))?;
        let analyse_seconds = started.elapsed().as_secs_f64();
        let mut statistics = analysis.forecast().clone();
        let bytes = statistics.peak_bytes as f64;
        memory::require(&self.name, bytes)?;

        let (mut solve_times, mut inertias) = (Vec::new(), Vec::new());
        let run = |index| {
            lineup.run(index, bytes, |runtime| {
                let factors = analysis.factor_on(runtime, &a)?;
                let started = Instant::now();
                let solution = factors.solve(&b)?;
                solve_times.push((started.elapsed().as_secs_f64(), solution.refinements));
                inertias.push(factors.inertia());
                statistics = factors.statistics().clone();
                Ok((factors.report().clone(), stencil.backward_error(&solution.x, &b)))
            })
        };
        let bound = if T::ELEMENT.is_single_precision() { SINGLE_BOUND } else { DOUBLE_BOUND };
        let contest =
            Contest { name: &self.name, bound, contenders: 1, repeats: options.repeats() };
        let factor = contest.measure(run, show)?[0];
        if let Some(found) = inertias.into_iter().find(|&found| found != stencil.inertia()) {
            let [found, known] = [found, stencil.inertia()].map(Option::unwrap_or_default);
            let cause = format!("{}: the inertia is {found:?}, and should be {known:?}", self.name);
            return Err(Failure::Numerical(cause));
        }

        let warm_up_runs = solve_times.len() - factor.runs;
        let timed = &mut solve_times[warm_up_runs..];
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (solve_seconds, refinements) = timed[timed.len() / 2];
        Ok(Phases { analyse_seconds, factor, solve_seconds, refinements, statistics })
    }

    fn line(&self, phases: &Phases) -> String {
        let Run { seconds, gpu_share, residual } = phases.factor.median;
        aligned([
            spelling(&self.op),
            self.side.to_string(),
            four_digits(phases.analyse_seconds),
            four_digits(seconds),
            four_digits(phases.solve_seconds),
            four_digits(phases.gflops()),
            format!("{:.2}", 1.0 - gpu_share),
            format!("{gpu_share:.2}"),
            format!("{:.2e}", phases.statistics.factor_entries as f64),
            format!("{residual:.1e}"),
            phases.factor.runs.to_string(),
        ])
    }

    fn record(&self, phases: &Phases) -> Value {
        let Run { seconds, gpu_share, residual } = phases.factor.median;
        json!({
            "op": spelling(&self.op),
            "n": self.side,
            "seconds": seconds,
            "gflops": phases.gflops(),
            "cpu_share": 1.0 - gpu_share,
            "gpu_share": gpu_share,
            "residual": residual,
            "analyse_seconds": phases.analyse_seconds,
            "solve_seconds": phases.solve_seconds,
            "refinements": phases.refinements,
            "factor_entries": phases.statistics.factor_entries,
            "peak_bytes": phases.statistics.peak_bytes,
            "runs": phases.factor.runs,
        })
    }
}

fn aligned([op, n, figures @ .., runs]: [String; 11]) -> String {
    let figures = figures.map(|figure| format!(" {figure:>10}")).concat();
    format!("{op:<17} {n:>4}{figures} {runs:>5}")
}
