//! Repeats checked runs, and picks the one to report.
//!
//! A machine's speed drifts, so contenders that are compared take short turns, round after round.
//! Each turn starts with an untimed run, which pays for page faults, device memory and whatever the
//! last contender did to the caches.

use std::time::{Duration, Instant};

use crate::failure::{Failure, Result};

/// Without a count of repeats, each contender runs for this long, and at least this often.
pub const BUDGET_SECONDS: f64 = 0.2;
pub const FEWEST_RUNS: usize = 5;
/// The budget is spread over this many rounds.
const MOST_ROUNDS: f64 = 40.0;
/// Longer than the last contender's threads keep looking for work.
const SETTLE_TIME: Duration = Duration::from_millis(3);
/// The required runs are spread over this many.
const FEWEST_ROUNDS: usize = 3;
/// A call this long averages the noise itself, and is too dear to warm up more than once.
const LONG_CALL_SECONDS: f64 = 0.5;

pub struct Contest<'a> {
    /// For messages.
    pub name: &'a str,
    /// The largest residual of a right result.
    pub bound: f64,
    pub contenders: usize,
    /// The timed runs of each, if the user gave a count.
    pub repeats: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub seconds: f64,
    pub gpu_share: f64,
    pub residual: f64,
}

/// The run with the median time, but with the worst residual of all runs.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    pub median: Run,
    pub runs: usize,
}

#[derive(Clone, Default)]
struct Samples {
    timed: Vec<Run>,
    worst_residual: f64,
    /// Resetting and checking count too, or they would multiply the budget of a short call.
    seconds_spent: f64,
}

impl Contest<'_> {
    /// `run` runs the contender with that index once. Between turns, `show` gets the fraction done.
    pub fn measure(
        &self,
        mut run: impl FnMut(usize) -> Result<Run>,
        show: impl Fn(f64),
    ) -> Result<Vec<Measurement>> {
        let mut all = vec![Samples::default(); self.contenders];
        while all.iter().any(|samples| self.fraction_done(samples) < 1.0) {
            for index in 0..self.contenders {
                let done: f64 = all.iter().map(|samples| self.fraction_done(samples)).sum();
                let before = self.fraction_done(&all[index]);
                let show = |own| show((done - before + own) / self.contenders as f64);
                if before < 1.0 {
                    show(before);
                    self.take_turn(&mut all[index], || run(index), show)?;
                }
            }
        }
        Ok(all.into_iter().map(Samples::into_measurement).collect())
    }

    fn take_turn(
        &self,
        samples: &mut Samples,
        mut run: impl FnMut() -> Result<Run>,
        show: impl Fn(f64),
    ) -> Result {
        std::thread::sleep(SETTLE_TIME);
        let is_long = self.check(run()?, samples)?.seconds >= LONG_CALL_SECONDS;
        let is_only_turn = is_long || self.contenders == 1;
        let runs_by_the_end = samples.timed.len() + self.required_runs().div_ceil(FEWEST_ROUNDS);
        let (started, spent_before) = (Instant::now(), samples.seconds_spent);
        loop {
            let timed = self.check(run()?, samples)?;
            samples.timed.push(timed);
            let elapsed = started.elapsed().as_secs_f64();
            samples.seconds_spent = spent_before + elapsed;
            let has_had_its_turn =
                samples.timed.len() >= runs_by_the_end && elapsed >= self.budget() / MOST_ROUNDS;
            if self.fraction_done(samples) >= 1.0 || has_had_its_turn && !is_only_turn {
                return Ok(());
            }
            // Drawing would disturb a short call.
            if is_long {
                show(self.fraction_done(samples));
            }
        }
    }

    fn check(&self, run: Run, samples: &mut Samples) -> Result<Run> {
        let (Self { name, bound, .. }, residual) = (self, run.residual);
        if residual <= *bound {
            samples.worst_residual = samples.worst_residual.max(residual);
            return Ok(run);
        }
        Err(Failure::Numerical(format!(
            "{name} gave a wrong result: its residual is {residual:.3e}, and the bound is {bound}"
        )))
    }

    fn required_runs(&self) -> usize {
        self.repeats.unwrap_or(FEWEST_RUNS)
    }

    fn budget(&self) -> f64 {
        if self.repeats.is_some() { 0.0 } else { BUDGET_SECONDS }
    }

    fn fraction_done(&self, samples: &Samples) -> f64 {
        let of_runs = samples.timed.len() as f64 / self.required_runs() as f64;
        let is_spent = samples.seconds_spent >= self.budget();
        of_runs.min(if is_spent { 1.0 } else { samples.seconds_spent / self.budget() })
    }
}

impl Samples {
    fn into_measurement(mut self) -> Measurement {
        self.timed.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let runs = self.timed.len();
        Measurement { median: Run { residual: self.worst_residual, ..self.timed[runs / 2] }, runs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contest(contenders: usize, repeats: Option<usize>) -> Contest<'static> {
        Contest { name: "it", bound: 3.0, contenders, repeats }
    }

    /// Each value is a run's time and its residual. The first is the warm-up's.
    fn measure_with(values: &[f64]) -> Result<Run> {
        let mut runs =
            values.iter().map(|&value| Run { seconds: value, gpu_share: 0.0, residual: value });
        Ok(contest(1, Some(values.len() - 1)).measure(|_| Ok(runs.next().unwrap()), drop)?[0]
            .median)
    }

    /// The contenders in the order in which they ran.
    fn order(contest: Contest, seconds: f64) -> Vec<usize> {
        let mut order = Vec::new();
        let run = |index| {
            order.push(index);
            Ok(Run { seconds, gpu_share: 0.0, residual: 0.0 })
        };
        contest.measure(run, |done| assert!((0.0..=1.0).contains(&done))).unwrap();
        order
    }

    #[test]
    fn the_median_time_and_the_worst_residual_are_reported() {
        let run = measure_with(&[0.0, 1.0, 3.0, 2.0]).unwrap();
        assert_eq!((run.seconds, run.residual), (2.0, 3.0));
    }

    #[test]
    fn one_wrong_run_is_a_numerical_failure() {
        for residuals in [[0.0, 1.0, 4.0], [0.0, f64::NAN, 1.0], [4.0, 0.0, 0.0]] {
            assert!(matches!(measure_with(&residuals), Err(Failure::Numerical(_))));
        }
    }

    #[test]
    fn short_calls_take_turns_and_long_ones_warm_up_once() {
        assert_eq!(order(contest(2, Some(2)), 1e-6), [0, 0, 1, 1, 0, 0, 1, 1]);
        assert_eq!(order(contest(2, Some(2)), 1.0), [0, 0, 0, 1, 1, 1]);
    }
}
