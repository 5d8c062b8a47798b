//! What surrounds every routine: its session, its line in the log, and the end of any panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use hybla::internal::{Element, Session};

use crate::process;

/// Why a routine has no result.
pub(crate) enum Failure {
    /// The position of a bad argument in the Fortran signature, counted from 1. CBLAS's layout is 0.
    Argument(u8),
    Runtime(Box<hybla::Error>),
}

impl From<hybla::Error> for Failure {
    fn from(error: hybla::Error) -> Self {
        Self::Runtime(Box::new(error))
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[inline]
pub(crate) fn require(holds: bool, position: u8) -> Outcome {
    if holds { Ok(()) } else { Err(Failure::Argument(position)) }
}

#[inline]
pub(crate) fn valid<T>(value: Option<T>, position: u8) -> Outcome<T> {
    value.ok_or(Failure::Argument(position))
}

#[inline]
pub(crate) fn size(value: i64, position: u8) -> Outcome<usize> {
    valid(value.try_into().ok(), position)
}

/// Runs a routine, and gives its result or the position of its bad argument. `sizes` is for the log.
#[inline(always)]
pub(crate) fn run<R, const SIZES: usize>(
    name: &'static str,
    element: Element,
    sizes: impl FnOnce() -> [(&'static str, i64); SIZES],
    routine: impl FnOnce(&mut Session) -> Outcome<R>,
) -> Result<R, u8> {
    let logged = || {
        let mut session = process::session()?;
        let started = session.is_logged().then(Instant::now);
        let outcome = routine(&mut session);
        if let Some(started) = started {
            log(session, name, element, &sizes(), started, outcome.as_ref().err());
        }
        outcome
    };
    match catch_unwind(AssertUnwindSafe(logged)) {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(Failure::Argument(position))) => Err(position),
        Ok(Err(Failure::Runtime(error))) => process::stop(name, &error),
        Err(_) => process::stop(name, &"it panicked, which is a bug in Hybla"),
    }
}

#[cold]
fn log(
    session: Session,
    name: &str,
    element: Element,
    sizes: &[(&str, i64)],
    started: Instant,
    failure: Option<&Failure>,
) {
    let sizes: Vec<_> = sizes.iter().map(|&(name, size)| (name, size as usize)).collect();
    match failure {
        None => process::print(&session.into_log_line(name, element, &sizes, started.elapsed())),
        Some(Failure::Argument(_)) => process::print(&format!(
            "hybla: {name} {} failed: an argument is invalid\n",
            element.name()
        )),
        // The process is about to stop, with a line of its own.
        Some(Failure::Runtime(_)) => {}
    }
}
