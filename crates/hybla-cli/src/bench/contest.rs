//! Who runs when, and how often.
//!
//! A machine's speed drifts, so contenders that are compared take short turns, round after round.
//! Each turn starts with a pause and a warm-up.

use std::time::Duration;

use hybla_check::{Run, Samples};

use crate::failure::Result;

/// Without a count of repeats, each contender runs for this long, and at least this often.
const BUDGET_SECONDS: f64 = 0.2;
const FEWEST_RUNS: usize = 5;
/// The budget is spread over this many rounds.
const MOST_ROUNDS: f64 = 40.0;
/// The required runs are spread over this many.
const FEWEST_ROUNDS: usize = 3;
/// Longer than the last contender's threads keep looking for work.
const SETTLE_TIME: Duration = Duration::from_millis(3);
/// A call this long averages the noise itself, and is too dear to warm up more than once.
const LONG_CALL_SECONDS: f64 = 0.5;

pub fn describe(repeats: Option<usize>) -> String {
    repeats.map_or_else(
        || format!("median of at least {FEWEST_RUNS} runs and {BUDGET_SECONDS} s"),
        |repeats| format!("median of {repeats} run(s)"),
    )
}

/// `run` runs the contender with that index once. `show` gets the fraction done, but never between
/// two short calls, which drawing would disturb.
pub fn take_turns(
    all: &mut [Samples],
    repeats: Option<usize>,
    mut run: impl FnMut(usize) -> Result<Run>,
    show: impl Fn(f64),
) -> Result {
    let (runs, budget) = repeats.map_or((FEWEST_RUNS, BUDGET_SECONDS), |repeats| (repeats, 0.0));
    // With no budget the second fraction is infinite or NaN, and `min` ignores both.
    let done = |one: &Samples| {
        (one.runs.len() as f64 / runs as f64).min(one.seconds_spent / budget).min(1.0)
    };
    let progress = |all: &[Samples]| all.iter().map(done).sum::<f64>() / all.len() as f64;
    while progress(all) < 1.0 {
        for index in 0..all.len() {
            if done(&all[index]) == 1.0 {
                continue;
            }
            show(progress(all));
            std::thread::sleep(SETTLE_TIME);
            let is_long = all[index].warm_up(0.0, || run(index))?.seconds >= LONG_CALL_SECONDS;
            let left = runs.saturating_sub(all[index].runs.len());
            if is_long {
                for _ in 0..left.max(1) {
                    all[index].time(1, 0.0, || run(index))?;
                    show(progress(all));
                }
            } else if let [alone] = all {
                alone.time(runs, budget, || run(index))?;
            } else {
                let count = left.clamp(1, runs.div_ceil(FEWEST_ROUNDS));
                all[index].time(count, budget / MOST_ROUNDS, || run(index))?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two contenders in the order in which they ran.
    fn order(seconds: f64) -> Vec<usize> {
        let (mut all, mut order) = (vec![Samples::new("it", 0.0); 2], Vec::new());
        let run = |index| {
            order.push(index);
            Ok(Run { residual: 0.0, ..Run::lasting(seconds) })
        };
        take_turns(&mut all, Some(2), run, |done| assert!((0.0..=1.0).contains(&done))).unwrap();
        order
    }

    #[test]
    fn short_calls_take_turns_and_long_ones_warm_up_once() {
        assert_eq!(order(1e-6), [0, 0, 1, 1, 0, 0, 1, 1]);
        assert_eq!(order(1.0), [0, 0, 0, 1, 1, 1]);
    }
}
