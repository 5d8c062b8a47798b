//! Times contenders on one problem, checks each result, and prints a row for each.

use std::time::{Duration, Instant};

use hybla::Report;
use hybla::ndarray::Array2;

use crate::peers::Loaded;
use crate::{Bench, Outcome};

/// Lets the previous contender's threads stop spinning.
const SETTLE_TIME: Duration = Duration::from_millis(200);

/// Operands that every contender works on in turn.
pub trait Problem {
    /// What a right result's residual stays below.
    const BOUND: f64;

    fn flops(&self) -> f64;

    /// Restores the input, and spoils any earlier result.
    fn reset(&mut self);

    fn residual(&self) -> f64;

    /// Turns it into a problem of the same size with all operands in the other order.
    fn flip_order(&mut self);
}

pub struct Contest<'b, P> {
    bench: &'b Bench,
    pub problem: P,
    hybla_seconds: Option<f64>,
}

impl<'b, P: Problem> Contest<'b, P> {
    /// Starts with Hybla, on column-major and then row-major operands.
    pub fn open(
        bench: &'b Bench,
        title: &str,
        problem: P,
        hybla: impl Fn(&mut P) -> hybla::Result<Report>,
    ) -> Outcome<Self> {
        println!(
            "\n{title:<38} {:>9} {:>9} {:>9} {:>8} {:>9}",
            "median s", "best s", "Gflop/s", "÷ Hybla", "residual"
        );
        let mut contest = Self { bench, problem, hybla_seconds: None };
        contest.time_hybla("Hybla", &hybla)?;
        if contest.admits("Hybla, row-major") {
            contest.problem.flip_order();
            contest.time_hybla("Hybla, row-major", &hybla)?;
            contest.problem.flip_order();
        }
        Ok(contest)
    }

    /// The peer, if it is wanted and present.
    pub fn enter<'p, L>(&self, name: &str, load: impl FnOnce() -> &'p Loaded<L>) -> Option<&'p L> {
        self.admits(name)
            .then(load)?
            .as_ref()
            .inspect_err(|cause| println!("{name:<38} skipped: {cause}"))
            .ok()
    }

    /// `run` returns the seconds that count, so that a resident peer can leave its copies out.
    pub fn time(&mut self, name: &str, run: impl FnMut(&mut P) -> Outcome<f64>) -> Outcome {
        let row = self.measure(name, run)?;
        println!("{row}");
        Ok(())
    }

    /// The setting with which one run is fastest.
    pub fn tune<S: Copy>(
        &mut self,
        settings: &[S],
        mut run: impl FnMut(&mut P, S) -> Outcome<f64>,
    ) -> Outcome<S> {
        let mut best = (f64::INFINITY, settings[0]);
        // The first setting runs twice, since the first run of all also warms the library up.
        for &setting in settings[..1].iter().chain(settings) {
            self.problem.reset();
            let seconds = run(&mut self.problem, setting)?;
            best = if seconds < best.0 { (seconds, setting) } else { best };
        }
        Ok(best.1)
    }

    fn admits(&self, name: &str) -> bool {
        let only = &self.bench.options.only;
        only.is_empty()
            || only.iter().any(|word| name.to_lowercase().contains(&word.to_lowercase()))
    }

    fn time_hybla(
        &mut self,
        name: &str,
        hybla: impl Fn(&mut P) -> hybla::Result<Report>,
    ) -> Outcome {
        let mut share = 0.0;
        let row = self.measure(name, |problem| {
            timed(|| Ok(hybla(problem).map(|report| share = report.gpu_share())?))
        })?;
        println!("{row}  GPU share {share:.2}");
        Ok(())
    }

    fn measure(
        &mut self,
        name: &str,
        mut run: impl FnMut(&mut P) -> Outcome<f64>,
    ) -> Outcome<String> {
        std::thread::sleep(SETTLE_TIME);
        let (mut times, mut worst) = (Vec::new(), 0.0f64);
        for _ in 0..=self.bench.options.repeats {
            self.problem.reset();
            times.push(run(&mut self.problem)?);
            let residual = self.problem.residual();
            if residual.is_nan() || residual > P::BOUND {
                return Err(format!(
                    "{name} gave a wrong result: its scaled residual is {residual:.3e}"
                )
                .into());
            }
            worst = worst.max(residual);
        }
        let timed = &mut times[1..];
        timed.sort_by(f64::total_cmp);
        let (best, median) = (timed[0], timed[timed.len() / 2]);
        let ratio = median / *self.hybla_seconds.get_or_insert(median);
        let gflops = self.problem.flops() / median * 1e-9;
        Ok(format!("{name:<38} {median:>9.5} {best:>9.5} {gflops:>9.1} {ratio:>8.2} {worst:>9.3}"))
    }
}

pub fn timed(work: impl FnOnce() -> Outcome) -> Outcome<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

pub fn random_square(n: usize, seed: u64) -> Outcome<Array2<f64>> {
    Ok(hybla_check::random_matrix((n, n), true, seed)
        .ok_or("there is no memory for the operands")?)
}

/// Copies on all cores, which matters at these sizes.
pub fn assign(target: &mut Array2<f64>, source: &Array2<f64>) {
    hybla::ndarray::Zip::from(target).and(source).par_for_each(|target, source| *target = *source);
}
