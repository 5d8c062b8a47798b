//! The failures of devices within one call, and what they leave to try.

use hybla_runtime::{Engine, Error as Failure};

use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Setbacks {
    /// Their labels. A device that only lacked memory stays in service, so the engine would lend it
    /// again.
    pub(crate) avoided: Vec<String>,
    /// Set once avoiding single devices has not helped.
    pub(crate) is_host_only: bool,
    pub(crate) first_cause: Option<String>,
}

impl Setbacks {
    /// Repeats `attempt` with fewer devices each time that one fails it.
    pub(crate) fn retry<R>(&mut self, mut attempt: impl FnMut(&Self) -> Result<R>) -> Result<R> {
        loop {
            match attempt(self) {
                Err(Error::Runtime(failure)) if is_of_a_device(&failure) && !self.is_host_only => {
                    self.avoid(failure)
                }
                outcome => return outcome,
            }
        }
    }

    pub(crate) fn note(&mut self, failure: &Failure) {
        self.first_cause.get_or_insert_with(|| failure.to_string());
    }

    pub(crate) fn avoid(&mut self, failure: Failure) {
        self.note(&failure);
        match failure {
            Failure::Device { device, .. } if !self.avoided.contains(&device) => {
                self.avoided.push(device)
            }
            _ => self.is_host_only = true,
        }
    }

    /// For the call's report.
    pub(crate) fn fallback(self, engine: &Engine) -> Option<String> {
        self.first_cause.map(|cause| fallback(cause, engine.settings().is_reproducible))
    }
}

pub(crate) fn is_of_a_device(failure: &Failure) -> bool {
    matches!(failure, Failure::Device { .. } | Failure::Lost(_))
}

/// What a report says of something that moved work to where other runs may not have it.
pub(crate) fn fallback(cause: String, is_reproducible: bool) -> String {
    if is_reproducible { format!("{cause}; the bits may differ from other runs") } else { cause }
}
