//! A runtime, and the routines that need no factor object.

use std::path::PathBuf;
use std::time::Duration;

use hybla::num_complex::Complex64;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array;
use crate::call::{exception, released};
use crate::element::{Element, Precision, in_precision};
use crate::interruption::{cost, interruptible};
use crate::matrix::Matrix;
use crate::operand::{Input, Locks, Output, with_operand};
use crate::report::Report;

#[pyclass(frozen, module = "hybla._native")]
pub struct Runtime(pub hybla::Runtime);

#[pymethods]
impl Runtime {
    /// A setting that is absent comes from the environment, and `None` means automatic or off.
    #[new]
    fn new(settings: &Bound<PyDict>) -> PyResult<Self> {
        let mut builder = hybla::Runtime::builder();
        for (name, value) in settings {
            builder = match name.extract::<&str>()? {
                "devices" => builder.devices(value.extract::<&str>()?.parse().map_err(exception)?),
                "threads" => builder.threads(value.extract::<Option<usize>>()?),
                "gpu_share" => builder.gpu_share(value.extract::<Option<f64>>()?),
                "tile" => builder.tile(value.extract::<Option<usize>>()?),
                "device_memory" => builder.device_memory(value.extract::<Option<usize>>()?),
                "gpu_sms" => builder.gpu_sms(value.extract::<Option<usize>>()?),
                "trace" => builder.trace(value.extract::<Option<PathBuf>>()?),
                "log" => builder.log(value.extract()?),
                "reproducible" => builder.reproducible(value.extract()?),
                "mixed_precision" => builder.mixed_precision(value.extract::<Option<bool>>()?),
                "watchdog" => {
                    builder.watchdog(value.extract::<Option<f64>>()?.map(patience).transpose()?)
                }
                name => return Err(PyRuntimeError::new_err(format!("{name} is not a setting"))),
            };
        }
        released(settings.py(), || builder.build()).map(Self)
    }

    #[getter]
    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn set_threads(&self, threads: usize) -> PyResult<()> {
        self.0.set_threads(threads).map_err(exception)
    }

    fn warm_up(&self, py: Python) -> PyResult<Report> {
        released(py, || self.0.warm_up()).map(Report)
    }

    /// `c` must be writable, not transposed if resident, and overlap neither itself, `a` nor `b`.
    fn gemm(
        &self,
        alpha: Complex64,
        a: &Bound<PyAny>,
        b: &Bound<PyAny>,
        beta: Complex64,
        c: &Bound<PyAny>,
    ) -> PyResult<Report> {
        in_precision!(Precision::of(c)?, gemm(&self.0, [alpha, beta], [a, b, c])).map(Report)
    }

    fn solve<'py>(
        &self,
        a: &Bound<'py, PyAny>,
        b: &Bound<PyAny>,
    ) -> PyResult<(Bound<'py, PyAny>, Report)> {
        in_precision!(Precision::of(a)?, solve(&self.0, a, b))
    }
}

fn patience(seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| {
        PyValueError::new_err(format!(
            "watchdog is {seconds}, but must be off or a positive number of seconds"
        ))
    })
}

fn gemm<T: Element>(
    runtime: &hybla::Runtime,
    coefficients: [Complex64; 2],
    [a, b, c]: [&Bound<PyAny>; 3],
) -> PyResult<hybla::Report> {
    let (py, [alpha, beta]) = (c.py(), coefficients.map(T::from_coefficient));
    let ([m, k], [_, n]) = (array::shape_of(a)?, array::shape_of(b)?);
    let (a, b) = (Input::<T>::of(a)?, Input::<T>::of(b)?);
    if let Ok(c) = c.cast::<Matrix>() {
        let c = c.get().shared::<T>()?;
        return interruptible(py, cost([m, n, k]), || {
            let (locks, c) = Locks::with_output(&[a, b], Some(c));
            let c = &mut *c.expect("the output is locked");
            with_operand!(locks, a => with_operand!(locks, b => runtime.gemm(alpha, a, b, beta, c)))
        });
    }
    // SAFETY: the package's `_products.py`, the only caller, passes a temporary in place of an
    // output that overlaps an input, and refuses one that is read-only or overlaps itself.
    let c = &mut unsafe { array::view_mut::<T>(c) }?;
    interruptible(py, cost([m, n, k]), || {
        let locks = Locks::reading(&[a, b]);
        with_operand!(locks, a => with_operand!(locks, b => runtime.gemm(alpha, a, b, beta, c)))
    })
}

fn solve<'py, T: Element>(
    runtime: &hybla::Runtime,
    a: &Bound<'py, PyAny>,
    b: &Bound<PyAny>,
) -> PyResult<(Bound<'py, PyAny>, Report)> {
    let [n, sides] = array::shape_of(b)?;
    let (py, a, b) = (a.py(), Input::<T>::of(a)?, Input::<T>::of(b)?);
    let (x, report) = interruptible(py, cost([n, n, n / 3 + sides]), || {
        let locks = Locks::reading(&[a, b]);
        with_operand!(locks, a => with_operand!(locks, b => {
            runtime.solve_with_report(a, b).map(|(x, report)| (Output::from(x), report))
        }))
    })?;
    Ok((x.into_python(py)?, Report(report)))
}
