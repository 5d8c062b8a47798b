//! What surrounds every routine: its computation, its line in the log, and the end of any panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use hybla_dense::Computation;
use hybla_tile::Element;

use crate::process;

/// Why a routine has no result.
pub(crate) enum Failure {
    /// The position of a bad argument in the Fortran signature, counted from 1. CBLAS's layout is 0.
    Argument(u8),
    Runtime(Box<hybla_runtime::Error>),
}

impl From<hybla_runtime::Error> for Failure {
    fn from(error: hybla_runtime::Error) -> Self {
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
    routine: impl FnOnce(&mut Computation) -> Outcome<R>,
) -> Result<R, u8> {
    let logged = || {
        let runtime = process::runtime(name);
        let mut computation = hybla::internal::computation(runtime);
        let started = hybla::internal::is_logged(runtime).then(Instant::now);
        computation.does_without_workers = true;
        let outcome = match routine(&mut computation) {
            Ok(result) => Ok(result),
            Err(Failure::Argument(position)) => Err(position),
            Err(Failure::Runtime(error)) => process::stop(name, &hybla::Error::from(*error)),
        };
        if let Some(started) = started {
            log((name, element), &sizes(), (computation, started), outcome.is_ok());
        }
        outcome
    };
    catch_unwind(AssertUnwindSafe(logged))
        .unwrap_or_else(|_| process::stop(name, &"it panicked, which is a bug in Hybla"))
}

#[cold]
fn log(
    routine: (&str, Element),
    sizes: &[(&str, i64)],
    call: (Computation, Instant),
    is_valid: bool,
) {
    let (name, element) = routine;
    if !is_valid {
        return process::print(&format!(
            "hybla: {name} {} failed: an argument is invalid\n",
            element.name()
        ));
    }
    let sizes: Vec<_> = sizes.iter().map(|&(name, size)| (name, size as usize)).collect();
    hybla::internal::log_call(process::runtime(name), routine, &sizes, call);
}
