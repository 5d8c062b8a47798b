//! What surrounds every routine: its job, its line in the log, and the end of any panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use hybla::internal::{Element, Job};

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
    routine: impl FnOnce(&mut Job) -> Outcome<R>,
) -> Result<R, u8> {
    let logged = || {
        let mut job = Job::new(process::runtime(name));
        let started = job.is_logged().then(Instant::now);
        let outcome = match routine(&mut job) {
            Ok(result) => Ok(result),
            Err(Failure::Argument(position)) => Err(position),
            Err(Failure::Runtime(error)) => process::stop(name, &error),
        };
        if let Some(started) = started {
            log(&job, name, element, &sizes(), started, outcome.is_ok());
        }
        outcome
    };
    catch_unwind(AssertUnwindSafe(logged))
        .unwrap_or_else(|_| process::stop(name, &"it panicked, which is a bug in Hybla"))
}

#[cold]
fn log(
    job: &Job,
    name: &str,
    element: Element,
    sizes: &[(&str, i64)],
    started: Instant,
    is_valid: bool,
) {
    process::print(&if is_valid {
        let sizes: Vec<_> = sizes.iter().map(|&(name, size)| (name, size as usize)).collect();
        job.log_line(name, element, &sizes, started.elapsed())
    } else {
        format!("hybla: {name} {} failed: an argument is invalid\n", element.name())
    });
}
