//! Gives each contender a turn on one problem, and checks each result.

use std::time::{Duration, Instant};

use hybla::{Report, Runtime};

use crate::peers::{Loaded, Xt, xt_block_sizes};
use crate::{Bench, Outcome};

/// Lets a CPU peer's threads stop spinning. Hybla's own take a tenth as long at most.
const SETTLE_TIME: Duration = Duration::from_millis(200);
/// A brief call is repeated for this long to warm up, and as long again to be timed.
const SHORTEST_TURN: Duration = Duration::from_millis(15);

/// Operands that every contender works on in turn.
pub trait Problem {
    /// What a right result's residual stays below.
    const BOUND: f64;

    fn flops(&self) -> f64;

    /// Restores the input, and spoils any earlier result.
    fn reset(&mut self);

    fn residual(&self) -> f64;

    /// Changes with any bit of the result.
    fn fingerprint(&self) -> u64;

    /// Turns it into a problem of the same size with all operands in the other order.
    fn flip_order(&mut self);

    /// Also returns the seconds that the call took.
    fn run_hybla(&mut self, runtime: &Runtime) -> hybla::Result<(Report, f64)>;
}

pub struct Contest<'b, P> {
    bench: &'b Bench,
    pub problem: P,
}

impl<'b, P: Problem> Contest<'b, P> {
    /// Starts with Hybla, on column-major and then row-major operands, and with other settings.
    pub fn open(bench: &'b Bench, title: &str, problem: P) -> Outcome<Self> {
        bench.table.borrow_mut().title = title.into();
        let mut contest = Self { bench, problem };
        contest.time_hybla("Hybla", &bench.runtime)?;
        if contest.admits("Hybla, row-major") {
            contest.problem.flip_order();
            contest.time_hybla("Hybla, row-major", &bench.runtime)?;
            contest.problem.flip_order();
        }
        for (name, runtime) in &bench.variants {
            if contest.admits(name) {
                contest.time_hybla(name, runtime)?;
            }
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
            .inspect_err(|cause| {
                if self.bench.table.borrow().is_last_round {
                    println!("{name:<38} skipped: {cause}");
                }
            })
            .ok()
    }

    /// `run` returns the seconds that count, so that a resident peer can leave its copies out.
    pub fn time(&mut self, name: &str, run: impl FnMut(&mut P) -> Outcome<f64>) -> Outcome {
        let (seconds, residual) = self.measure(name, run)?;
        self.bench.table.borrow_mut().add(name, &seconds, residual, self.problem.flops(), "");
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
        let (seconds, residual) = self.measure(name, |problem| {
            let (report, seconds) = problem.run_hybla(runtime)?;
            last = report;
            Ok(seconds)
        })?;
        let moved: u64 = last
            .executors()
            .iter()
            .map(|device| device.bytes_uploaded + device.bytes_downloaded)
            .sum();
        let remark =
            format!("  GPU share {:.2}, {:.1} GB moved", last.gpu_share(), moved as f64 * 1e-9);
        self.bench.table.borrow_mut().add(name, &seconds, residual, self.problem.flops(), &remark);
        Ok(())
    }

    /// The times of one turn, and its worst residual.
    fn measure(
        &mut self,
        name: &str,
        mut run: impl FnMut(&mut P) -> Outcome<f64>,
    ) -> Outcome<(Vec<f64>, f64)> {
        let has_cpu_peer = self.bench.peers.cpu.iter().any(|peer| peer.is_loaded());
        std::thread::sleep(if has_cpu_peer { SETTLE_TIME } else { SETTLE_TIME / 10 });
        let (mut times, mut worst, mut verified) = (Vec::new(), 0.0f64, None);
        for fewest_runs in [1, self.bench.options.repeats as usize] {
            times.clear();
            let start = Instant::now();
            while times.len() < fewest_runs || start.elapsed() < SHORTEST_TURN {
                self.problem.reset();
                times.push(run(&mut self.problem)?);
                // A residual takes far longer than a brief call, and would leave the next one cold.
                let fingerprint = self.problem.fingerprint();
                if verified.replace(fingerprint) == Some(fingerprint) {
                    continue;
                }
                let residual = self.problem.residual();
                if residual.is_nan() || residual > P::BOUND {
                    let cause = format!("its scaled residual is {residual:.3e}");
                    return Err(format!("{name} gave a wrong result: {cause}").into());
                }
                worst = worst.max(residual);
            }
        }
        Ok((times, worst))
    }
}

/// What `work` returns, and the seconds that it took.
pub fn clocked<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<(T, f64), E> {
    let start = Instant::now();
    let result = work()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

pub fn timed(work: impl FnOnce() -> Outcome) -> Outcome<f64> {
    clocked(work).map(|((), seconds)| seconds)
}
