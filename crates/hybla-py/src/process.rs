//! Keeps the child of a `fork` away from threads and devices that stayed with its parent.

use std::process;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// A value that only the process that made it may use or drop.
pub struct ProcessLocal<T> {
    /// Present until the drop.
    value: Option<T>,
    owner: u32,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), owner: process::id() }
    }

    pub fn get(&self) -> PyResult<&T> {
        self.value.as_ref().filter(|_| self.owner == process::id()).ok_or_else(|| {
            PyRuntimeError::new_err(
                "this object was made before a fork, and its threads and devices stayed with the \
                 parent process: make it again in the child",
            )
        })
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.owner != process::id() {
            // Its drop would wait for threads that this process does not have.
            std::mem::forget(self.value.take());
        }
    }
}
