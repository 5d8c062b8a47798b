//! Factors that are computed again when a solve finds that their device has failed.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use hybla_runtime::sync::Mutex;
use hybla_runtime::{Engine, Error as Failure, Usage};
use hybla_tile::{Scalar, Watch};

use super::probe::factor_and_probe;
use crate::factorization::{
    Context, Defect, Dense, DeviceFailures, Input, Numeric, is_of_a_device,
};
use crate::support::{CancelCheck, THREAD_BYTES, guarded, join, memory, spawn};
use crate::{Error, Result};

/// A thread that waits for another's recovery looks this often whether its own call is cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub(crate) struct Recoverable<T> {
    current: Mutex<Arc<Numeric<T>>>,
    /// Held by the one thread that factors again. If it fails, the next tries for itself.
    refactoring: Mutex<()>,
}

impl<T: Scalar> Recoverable<T> {
    pub(super) fn new(numeric: Numeric<T>) -> Self {
        Self { current: Mutex::new(Arc::new(numeric)), refactoring: Mutex::default() }
    }

    pub(super) fn current(&self) -> Arc<Numeric<T>> {
        Arc::clone(&self.current.lock())
    }

    /// Repeats `work` with new factors for as long as their device fails it.
    pub(crate) fn with<R>(
        &self,
        Context { engine, dense, .. }: &mut Context,
        work: impl Fn(&Numeric<T>, &mut Dense) -> Result<R>,
    ) -> Result<R> {
        let mut failures = DeviceFailures::default();
        loop {
            let numeric = self.current();
            match (work(&numeric, dense), &numeric.resident) {
                (Err(Error::Runtime(failure)), Some(top)) if is_of_a_device(&failure) => {
                    // A launch that lacked memory has harmed nothing, and is worth one more try.
                    if top.is_intact() && failures.first_cause.is_none() {
                        failures.note(&failure);
                        continue;
                    }
                    failures.avoid(failure.clone());
                    let usage = self.refactor(&numeric, engine, &mut failures);
                    dense.count(usage.map_err(|error| lost(&failure, error))?);
                }
                (outcome, _) => {
                    failures.report(engine, &mut dense.usage);
                    return outcome;
                }
            }
        }
    }

    /// Returns once `failed` has been replaced, by this thread or another.
    fn refactor(
        &self,
        failed: &Arc<Numeric<T>>,
        engine: &Engine,
        failures: &mut DeviceFailures,
    ) -> Result<Usage> {
        let _guard = loop {
            CancelCheck::new().check();
            match self.refactoring.try_lock() {
                _ if !Arc::ptr_eq(&self.current(), failed) => return Ok(Usage::default()),
                Some(guard) => break guard,
                None => thread::sleep(POLL_INTERVAL),
            }
        };
        let factor = || {
            let mut context =
                Context { failures: std::mem::take(failures), ..Context::new(engine) };
            let input = Input { fill_limit: None, ..failed.input.clone() };
            let numeric = factor_and_probe(input, &mut context)?.map_err(Defect::into_error)?;
            *failures = context.failures;
            Ok((Numeric { schur: None, ..numeric }, context.dense.into_usage()))
        };
        // All threads of the caller's pool may be solves that wait for this. And if this thread is
        // one of them, waiting in rayon could start another such solve on top.
        let limits = (Watch::current(), engine.threads());
        let (numeric, usage) = guarded(|| {
            memory::recheck();
            memory::require(THREAD_BYTES);
            thread::scope(|scope| join(spawn(scope, "hybla-recovery", limits, factor)?))
        })?;
        *self.current.lock() = Arc::new(numeric);
        Ok(usage)
    }
}

/// What a solve says when the factors could not be recovered.
fn lost(failure: &Failure, error: Error) -> Error {
    let obstacle = match error {
        Error::Runtime(Failure::Cancelled) => return error,
        Error::Runtime(other) => other.to_string(),
        Error::OutOfMemory(shape) => Failure::OutOfMemory(shape).to_string(),
        _ => "with other rounding, the matrix has no safe pivot".into(),
    };
    Error::Runtime(Failure::Lost(format!("{failure}; factoring it again failed: {obstacle}")))
}
