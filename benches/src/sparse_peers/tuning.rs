//! Finds the settings with which a peer factors a problem fastest, by trying them.

use std::time::{Duration, Instant};

use super::child;
use super::settings::{Matching, Method, Package, Settings};
use super::trial::{Record, Trial};

const REPEAT_SECONDS: f64 = 0.05;
/// An ordering is not factored if it forecasts this many times the flops of the best so far...
const HOPELESS_FLOP_RATIO: f64 = 1.5;
/// ...unless it is so cheap that flops do not decide its time.
const CHEAP_FLOPS: f64 = 5e9;
/// Threads and preprocessing are varied only for factorizations shorter than this.
const BRIEF_SECONDS: f64 = 1.0;

/// The fastest settings for this trial, or why the last that was tried failed if all did.
pub fn fastest(trial: Trial, verbose: bool) -> Result<Settings, String> {
    let (defaults, trial) = (trial.settings, Trial { repeat_seconds: REPEAT_SECONDS, ..trial });
    let mut search = Search { trial, verbose, deadline: Duration::MAX, best: Err(String::new()) };
    for index in 0..defaults.package.orderings().len() {
        search.attempt(Settings { ordering: Some(index), ..defaults });
    }

    let (best, record) = search.best.clone()?;
    if record.factor_seconds < BRIEF_SECONDS {
        if best.package == Package::Mumps && best.method != Method::Cholesky {
            search.attempt(Settings { matching: Matching::On, ..best });
            search.attempt(Settings { matching: Matching::Off, ..best });
        }
        if best.threads > 1 {
            search.attempt(Settings { threads: 1, ..search.best.clone()?.0 });
        }
    }
    Ok(search.best?.0)
}

struct Search {
    trial: Trial,
    verbose: bool,
    deadline: Duration,
    best: Result<(Settings, Record), String>,
}

impl Search {
    fn attempt(&mut self, settings: Settings) {
        let start = Instant::now();
        self.trial.settings = settings;
        let outcome = child::measure(&self.trial, self.deadline);
        if self.verbose {
            let seconds = |record: Record| format!("factored in {:.6} s", record.factor_seconds);
            let (Ok(line) | Err(line)) = outcome.clone().map(seconds);
            println!("  {}: {} ({settings}): {line}", self.trial.source, settings.package);
        }
        match (outcome, &self.best) {
            (Ok(record), Ok((_, best))) if record.factor_seconds >= best.factor_seconds => {}
            (Ok(record), _) => {
                self.trial.most_flops =
                    CHEAP_FLOPS.max(HOPELESS_FLOP_RATIO * record.forecast_flops);
                // Delayed pivots can cost far more than any forecast.
                self.deadline = 5 * start.elapsed() + Duration::from_secs(5);
                self.best = Ok((settings, record));
            }
            (Err(cause), Err(_)) => self.best = Err(cause),
            (Err(_), Ok(_)) => {}
        }
    }
}
