//! Times contenders on one problem, checks each result, and prints a row for each.

use std::time::{Duration, Instant};

use hybla::ndarray::{Array2, ArrayRef2};
use hybla::{Report, Runtime};

use crate::peers::{Loaded, Xt, xt_block_sizes};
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

    fn run_hybla(&mut self, runtime: &Runtime) -> hybla::Result<Report>;
}

pub struct Contest<'b, P> {
    bench: &'b Bench,
    pub problem: P,
    hybla_seconds: Option<f64>,
}

impl<'b, P: Problem> Contest<'b, P> {
    /// Starts with Hybla, on column-major and then row-major operands, and under the memory cap.
    pub fn open(bench: &'b Bench, title: &str, problem: P) -> Outcome<Self> {
        println!(
            "\n{title:<38} {:>9} {:>9} {:>9} {:>8} {:>9}",
            "median s", "best s", "Gflop/s", "÷ Hybla", "residual"
        );
        let mut contest = Self { bench, problem, hybla_seconds: None };
        contest.time_hybla("Hybla", &bench.runtime)?;
        if contest.admits("Hybla, row-major") {
            contest.problem.flip_order();
            contest.time_hybla("Hybla, row-major", &bench.runtime)?;
            contest.problem.flip_order();
        }
        if let Some(mebibytes) = bench.options.cap {
            let capped = Runtime::builder().device_memory((mebibytes as usize) << 20).build()?;
            contest.time_hybla(&format!("Hybla, capped at {mebibytes} MiB"), &capped)?;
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

    /// Times cuBLAS-XT with the block size at which one run is fastest.
    pub fn time_xt(&mut self, n: usize, run: impl Fn(&Xt, &mut P) -> Outcome<f64>) -> Outcome {
        let Some(cublas) = self.enter("cuBLAS-XT", || self.bench.peers.cublas()) else {
            return Ok(());
        };
        let (xt, blocks, mut best) = (cublas.xt()?, xt_block_sizes(n), (f64::INFINITY, n));
        // The first size runs twice, since the first run of all also warms the library up.
        for &block in blocks[..1].iter().chain(&blocks) {
            xt.set_block(block)?;
            self.problem.reset();
            let seconds = run(&xt, &mut self.problem)?;
            best = if seconds < best.0 { (seconds, block) } else { best };
        }
        xt.set_block(best.1)?;
        self.time(&format!("cuBLAS-XT, pinning, block {}", best.1), |problem| run(&xt, problem))
    }

    pub fn admits(&self, name: &str) -> bool {
        let only = &self.bench.options.only;
        only.is_empty()
            || only.iter().any(|word| name.to_lowercase().contains(&word.to_lowercase()))
    }

    fn time_hybla(&mut self, name: &str, runtime: &Runtime) -> Outcome {
        let mut last = runtime.warm_up()?;
        let row = self.measure(name, |problem| {
            timed(|| Ok(problem.run_hybla(runtime).map(|report| last = report)?))
        })?;
        let moved: u64 = last
            .executors()
            .iter()
            .map(|device| device.bytes_uploaded + device.bytes_downloaded)
            .sum();
        println!("{row}  GPU share {:.2}, {:.1} GB moved", last.gpu_share(), moved as f64 * 1e-9);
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
pub fn assign(target: &mut Array2<f64>, source: &ArrayRef2<f64>) {
    hybla::ndarray::Zip::from(target).and(source).par_for_each(|target, source| *target = *source);
}
