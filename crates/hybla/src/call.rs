//! What surrounds a user's call: its computation, its report and its line in the log.

use std::time::Instant;

use hybla_dense::Computation;
use hybla_runtime::fork;
use hybla_tile::Element;

use crate::{Error, Report, Result, Runtime, Scalar};

/// Some sizes of a call, by name, for the log.
pub(crate) type Sizes<'s> = &'s [(&'s str, usize)];

/// Sees the report of each call that succeeds, also of one that returns none.
pub(crate) static OBSERVER: fork::Once<fn(&Report)> = fork::Once::new();

impl Runtime {
    /// Runs the routines of one call, and adds up one report.
    #[inline]
    pub(crate) fn call<T: Scalar, R>(
        &self,
        routine: &str,
        sizes: Sizes,
        work: impl FnOnce(&mut Computation) -> Result<R>,
    ) -> Result<(R, Report)> {
        let (started, mut computation) = (Instant::now(), self.computation());
        let outcome =
            work(&mut computation).map(|result| (result, Report::of(computation, started)));
        self.log_call(routine, T::ELEMENT, sizes, outcome.as_ref().map(|(_, report)| report));
        if let (Some(observe), Ok((_, report))) = (OBSERVER.get(), &outcome) {
            observe(report);
        }
        outcome
    }

    /// The same for a call whose only result is its report.
    #[inline]
    pub(crate) fn reported<T: Scalar>(
        &self,
        routine: &str,
        sizes: Sizes,
        work: impl FnOnce(&mut Computation) -> hybla_dense::Result,
    ) -> Result<Report> {
        self.call::<T, _>(routine, sizes, |c| Ok(work(c)?)).map(|((), report)| report)
    }

    /// The same for one that returns no report, and so need not read the clock.
    #[inline]
    pub(crate) fn unreported<T: Scalar, R>(
        &self,
        routine: &str,
        sizes: Sizes,
        work: impl FnOnce(&mut Computation) -> Result<R>,
    ) -> Result<R> {
        match self.log || OBSERVER.get().is_some() {
            true => self.call::<T, R>(routine, sizes, work).map(|(result, _)| result),
            false => work(&mut self.computation()),
        }
    }

    #[inline(always)]
    pub(crate) fn computation(&self) -> Computation<'_> {
        let mut computation = Computation::new(&self.engine);
        computation.allows_mixed_precision = self.mixed_precision;
        computation
    }

    /// Prints a call's line, if the settings ask for that.
    #[inline]
    pub(crate) fn log_call(
        &self,
        routine: &str,
        element: Element,
        sizes: Sizes,
        outcome: std::result::Result<&Report, &Error>,
    ) {
        if self.log {
            print_line(routine, element, sizes, outcome);
        }
    }
}

/// For work that changes no operand. Its own copy of one may be lost with a device while the
/// original is not, and a second attempt then does without that device.
pub(crate) fn afresh_if_lost<R>(mut attempt: impl FnMut() -> Result<R>) -> Result<R> {
    let mut may_repeat = true;
    loop {
        match attempt() {
            Err(Error::DataLost { .. }) if std::mem::take(&mut may_repeat) => {}
            outcome => return outcome,
        }
    }
}

#[cold]
fn print_line(
    routine: &str,
    element: Element,
    sizes: Sizes,
    outcome: std::result::Result<&Report, &Error>,
) {
    let sizes: String = sizes.iter().map(|(name, size)| format!(" {name}={size}")).collect();
    let result = match outcome {
        Ok(report) => {
            let mixed = report.mixed_precision().map(|mixed| mixed.to_string());
            let notes = [mixed.as_deref(), report.fallback()].into_iter().flatten();
            let notes: String = notes.map(|note| format!(" ({note})")).collect();
            format!("seconds={:.6} gpu_share={:.2}{notes}", report.seconds(), report.gpu_share())
        }
        Err(error) => format!("failed: {error}"),
    };
    fork::print(&format!("hybla: {routine} {}{sizes} {result}\n", element.name()));
}
