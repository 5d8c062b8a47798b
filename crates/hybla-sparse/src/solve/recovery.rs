//! Factors that are computed again when a solve finds that their device has failed.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use hybla_runtime::sync::{Condvar, Mutex};
use hybla_runtime::{Engine, Error as Failure, Usage};
use hybla_tile::Scalar;
use ndarray::Array2;

use super::probe::factor_and_probe;
use crate::factorization::{Defect, Dense, Numeric, Pivoting, Recipe, Setbacks, is_of_a_device};
use crate::matrix::Form;
use crate::support::{CancelCheck, THREAD_BYTES, guarded, memory, with_threads};
use crate::{Error, Result};

/// A thread that waits for another's renewal looks this often whether its own call is cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

pub(crate) struct Renewable<T> {
    recipe: Recipe<T>,
    state: Mutex<State<T>>,
    turn_ended: Condvar,
}

struct State<T> {
    current: Arc<Numeric<T>>,
    is_being_renewed: bool,
}

/// One thread's right to renew. If it fails, the next tries for itself.
struct Turn<'r, T>(&'r Renewable<T>);

impl<T: Scalar> Renewable<T> {
    pub(crate) fn new(numeric: Numeric<T>, recipe: Recipe<T>) -> Self {
        Self {
            recipe: Recipe { most_excess: usize::MAX, progress: None, ..recipe },
            state: Mutex::new(State { current: Arc::new(numeric), is_being_renewed: false }),
            turn_ended: Condvar::default(),
        }
    }

    pub(crate) fn current(&self) -> Arc<Numeric<T>> {
        Arc::clone(&self.state.lock().current)
    }

    /// As [`Numeric::substitute`], whose every try starts from B and fills arrays of its own.
    pub(crate) fn substitute(
        &self,
        engine: &Engine,
        form: Form,
        b: &[T],
        sides: usize,
        dense: &mut Dense,
    ) -> Result<Array2<T>> {
        self.with(engine, dense, |numeric, dense| numeric.substitute(form, b, sides, dense))
    }

    /// Repeats `work` with new factors for as long as their device fails it.
    pub(crate) fn with<R>(
        &self,
        engine: &Engine,
        dense: &mut Dense,
        work: impl Fn(&Numeric<T>, &mut Dense) -> Result<R>,
    ) -> Result<R> {
        let mut setbacks = Setbacks::default();
        loop {
            let numeric = self.current();
            match (work(&numeric, dense), &numeric.resident) {
                (Err(Error::Runtime(failure)), Some(top)) if is_of_a_device(&failure) => {
                    // A launch that lacked memory has harmed nothing, and is worth one more try.
                    if top.is_intact() && setbacks.first_cause.is_none() {
                        setbacks.note(&failure);
                        continue;
                    }
                    setbacks.avoid(failure.clone());
                    let usage = self.renew(&numeric, engine, &mut setbacks);
                    dense.count(usage.map_err(|error| lost(&failure, error))?);
                }
                (outcome, _) => {
                    let fallback = &mut dense.usage.fallback;
                    *fallback = setbacks.fallback(engine).or(fallback.take());
                    return outcome;
                }
            }
        }
    }

    /// Returns once `failed` has been replaced, by this thread or another.
    fn renew(
        &self,
        failed: &Arc<Numeric<T>>,
        engine: &Engine,
        setbacks: &mut Setbacks,
    ) -> Result<Usage> {
        let Some(_turn) = self.wait_for_turn(failed) else { return Ok(Usage::default()) };
        let (numeric, usage) = apart(engine.threads(), || {
            let mut dense = Dense::new(Some(engine));
            let mut made = factor_and_probe(&self.recipe, engine, setbacks, &mut dense)?;
            // The cores choose other pivots than a device does.
            if matches!(made, Err(Defect::Unstable(_))) {
                let strict = Recipe { pivoting: Pivoting::Strict, ..self.recipe.clone() };
                made = factor_and_probe(&strict, engine, setbacks, &mut dense)?;
            }
            let (numeric, _) = made.map_err(Defect::into_error)?;
            Ok((numeric, dense.into_usage()))
        })?;
        self.state.lock().current = Arc::new(numeric);
        Ok(usage)
    }

    /// `None` if another thread has done the work meanwhile.
    fn wait_for_turn(&self, failed: &Arc<Numeric<T>>) -> Option<Turn<'_, T>> {
        let cancel = CancelCheck::new();
        loop {
            cancel.check();
            let mut state = self.state.lock();
            if !Arc::ptr_eq(&state.current, failed) {
                return None;
            }
            if !std::mem::replace(&mut state.is_being_renewed, true) {
                return Some(Turn(self));
            }
            drop(self.turn_ended.wait(state, Some(PATIENCE)));
        }
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        self.0.state.lock().is_being_renewed = false;
        self.0.turn_ended.notify_all();
    }
}

/// Runs `work` on a thread of no pool. All threads of the caller's may be solves that wait for it,
/// and if this thread is one of them, waiting in rayon could start another such solve on top.
fn apart<R: Send>(threads: usize, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    let cancel = CancelCheck::new();
    let lead = || with_threads(threads, || cancel.over(work));
    guarded(|| {
        memory::forget();
        memory::require(THREAD_BYTES);
        thread::scope(|scope| {
            let leader = thread::Builder::new().name("hybla-renewal".into());
            let leader = leader
                .spawn_scoped(scope, lead)
                .map_err(|error| Error::Runtime(Failure::Thread(error.to_string())))?;
            leader.join().unwrap_or_else(|payload| resume_unwind(payload))
        })
    })
}

/// What a solve says when the factors could not be renewed.
fn lost(failure: &Failure, error: Error) -> Error {
    let obstacle = match error {
        Error::Runtime(Failure::Cancelled) => return error,
        Error::Runtime(other) => other.to_string(),
        Error::OutOfMemory(shape) => Failure::OutOfMemory(shape).to_string(),
        _ => "with other rounding, the matrix has no safe pivot".into(),
    };
    Error::Runtime(Failure::Lost(format!("{failure}; factoring it again failed: {obstacle}")))
}
