//! Finds the settings with which a peer factors a problem fastest, by trying them.

use std::time::{Duration, Instant};

use crate::child::{self, Budget};
use crate::problem::Source;
use crate::record::Record;
use crate::settings::{Matching, Method, Ordering, Package, Settings};

const REPEAT_SECONDS: f64 = 0.05;
/// An ordering is not factored if it forecasts this many times the flops of the best so far...
const HOPELESS_FLOP_RATIO: f64 = 1.5;
/// ...unless it is so cheap that flops do not decide its time.
const CHEAP_FLOPS: f64 = 5e9;
/// Threads and preprocessing are varied only for factorizations shorter than this.
const BRIEF_SECONDS: f64 = 1.0;

/// The fastest settings, or why the last that was tried failed if all did.
pub fn fastest(source: &Source, defaults: Settings, verbose: bool) -> Result<Settings, String> {
    use Ordering::*;
    let budget = Budget::unlimited(REPEAT_SECONDS);
    let mut search = Search { source, verbose, budget, best: Err(String::new()) };
    let is_mumps = defaults.package == Package::Mumps;
    // The likeliest on a large problem goes first, since it sets the budget of the others.
    let orderings: &[_] =
        if is_mumps { &[Metis, Scotch, Pord, Amf, Amd, Qamd] } else { &[Metis, Nesdis, Amd] };
    for &ordering in orderings {
        search.attempt(Settings { ordering, ..defaults });
    }

    let (best, record) = search.best.clone()?;
    if record.factor_seconds < BRIEF_SECONDS {
        if is_mumps && best.method != Method::Cholesky {
            search.attempt(Settings { matching: Matching::On, ..best });
            search.attempt(Settings { matching: Matching::Off, ..best });
        }
        if best.threads > 1 {
            search.attempt(Settings { threads: 1, ..search.best.clone()?.0 });
        }
    }
    Ok(search.best?.0)
}

struct Search<'a> {
    source: &'a Source,
    verbose: bool,
    budget: Budget,
    best: Result<(Settings, Record), String>,
}

impl Search<'_> {
    fn attempt(&mut self, settings: Settings) {
        let start = Instant::now();
        let outcome = child::measure(self.source, settings, self.budget);
        if self.verbose {
            let seconds = |record: Record| format!("factored in {:.6} s", record.factor_seconds);
            let (Ok(line) | Err(line)) = outcome.clone().map(seconds);
            println!("  {}: {} ({settings}): {line}", self.source, settings.package);
        }
        match (outcome, &self.best) {
            (Ok(record), Ok((_, best))) if record.factor_seconds >= best.factor_seconds => {}
            (Ok(record), _) => {
                self.budget.flops = CHEAP_FLOPS.max(HOPELESS_FLOP_RATIO * record.forecast_flops);
                // Delayed pivots can cost far more than any forecast.
                self.budget.deadline = 5 * start.elapsed() + Duration::from_secs(5);
                self.best = Ok((settings, record));
            }
            (Err(cause), Err(_)) => self.best = Err(cause),
            (Err(_), Ok(_)) => {}
        }
    }
}
