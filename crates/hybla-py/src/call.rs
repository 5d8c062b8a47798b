//! Running work without the GIL, and turning its failures into exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hybla::Error;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(numpy.linalg, LinAlgError);

/// Runs `work` while other Python threads go on.
pub fn released<R: Send>(
    py: Python,
    work: impl FnOnce() -> hybla::Result<R> + Send,
) -> PyResult<R> {
    to_python(py.detach(|| catch_unwind(AssertUnwindSafe(work))))
}

/// A panic becomes a `RuntimeError`, since PyO3's own exception would escape `except Exception`.
pub fn to_python<R>(outcome: std::thread::Result<hybla::Result<R>>) -> PyResult<R> {
    match outcome {
        Ok(outcome) => outcome.map_err(exception),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
            Err(PyRuntimeError::new_err(format!("a bug in Hybla: {}", text.unwrap_or("a panic"))))
        }
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Singular { .. }
        | Error::NotPositiveDefinite { .. }
        | Error::RankDeficient { .. }
        | Error::StructurallySingular { .. }
        | Error::NumericallySingular { .. }
        | Error::UnclearRank
        | Error::Incompatible { .. }
        | Error::Inaccurate { .. } => LinAlgError::new_err(message),
        Error::ShapeMismatch { .. }
        | Error::InvalidSparse { .. }
        | Error::NonFinite { .. }
        | Error::InvalidSetting { .. } => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
