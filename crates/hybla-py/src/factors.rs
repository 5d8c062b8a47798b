//! The dense factorizations. Factors never change, so threads share them without a lock.

use std::any::Any;

use hybla::ndarray::ArrayView2;
use hybla::{Cholesky, Lu, Qr, Triangle};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::array;
use crate::element::{Element, Precision, in_precision};
use crate::interruption::{cost, interruptible};
use crate::operand::{Input, Locks, Output, with_operand};
use crate::report::Report;
use crate::runtime::Runtime;

enum Typed<T> {
    Lu(Lu<'static, T>),
    Cholesky(Cholesky<'static, T>),
    Qr(Qr<'static, T>),
}

/// A condition estimate takes about as long as a solve with this many sides.
const CONDITION_SOLVES: usize = 256;

impl<T: Element> Typed<T> {
    fn entries(&self) -> ArrayView2<'_, T> {
        match self {
            Self::Lu(lu) => lu.factors(),
            Self::Cholesky(cholesky) => cholesky.factor(),
            Self::Qr(qr) => qr.factors(),
        }
    }

    fn cost_of_applying(&self, sides: usize) -> f64 {
        let (rows, cols) = self.entries().dim();
        cost([rows, cols, sides])
    }
}

/// Evaluates `$body` for whichever factor object there is.
macro_rules! with_any {
    ($factors:ident => $body:expr) => {
        match $factors {
            Typed::Lu($factors) => $body,
            Typed::Cholesky($factors) => $body,
            Typed::Qr($factors) => $body,
        }
    };
}

#[pyclass(frozen, module = "hybla._native")]
pub struct Factors {
    /// A [`Typed`] of its precision.
    typed: Box<dyn Any + Send + Sync>,
    precision: Precision,
    report: hybla::Report,
}

impl Factors {
    fn typed<T: Element>(&self) -> &Typed<T> {
        self.typed.downcast_ref().expect("the precision names the type")
    }

    fn qr<T: Element>(&self) -> PyResult<&Qr<'static, T>> {
        match self.typed() {
            Typed::Qr(qr) => Ok(qr),
            _ => Err(PyTypeError::new_err("these are not the factors of QR")),
        }
    }
}

#[pymethods]
impl Factors {
    /// `method` is "lu", "qr", or "lower" or "upper" for Cholesky from that triangle.
    #[new]
    fn new(runtime: &Runtime, method: &str, a: &Bound<PyAny>) -> PyResult<Self> {
        in_precision!(Precision::of(a)?, factor(&runtime.0, method, a))
    }

    #[getter]
    fn report(&self) -> Report {
        Report(self.report.clone())
    }

    /// The factors in LAPACK's form, as a read-only view.
    fn packed<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        fn typed<'py, T: Element>(this: &Bound<'py, Factors>) -> PyResult<Bound<'py, PyAny>> {
            let entries = this.get().typed::<T>().entries();
            // SAFETY: the class is frozen, and owned factors stay valid in their host memory.
            unsafe { array::lend(entries, this.clone().into_any()) }
        }
        in_precision!(this.get().precision, typed(this))
    }

    fn pivots<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<usize>>> {
        fn typed<T: Element>(factors: &Factors) -> PyResult<&[usize]> {
            match factors.typed::<T>() {
                Typed::Lu(lu) => Ok(lu.pivots()),
                _ => Err(PyTypeError::new_err("these are not the factors of LU")),
            }
        }
        let (pivots, mut copy) = (in_precision!(self.precision, typed(self))?, Vec::new());
        copy.try_reserve_exact(pivots.len())
            .map_err(|_| PyMemoryError::new_err("there is no memory for a copy of the pivots"))?;
        copy.extend(pivots);
        Ok(copy.into_pyarray(py))
    }

    fn rcond(&self, py: Python) -> PyResult<f64> {
        fn typed<T: Element>(py: Python, factors: &Factors) -> PyResult<f64> {
            let factors = factors.typed::<T>();
            let cost = factors.cost_of_applying(CONDITION_SOLVES);
            interruptible(py, cost, || Ok(T::from_real(with_any!(factors => factors.rcond())?)))
                .map(|rcond| rcond.to_coefficient().re)
        }
        in_precision!(self.precision, typed(py, self))
    }

    fn require_full_rank(&self, py: Python, tolerance: Option<f64>) -> PyResult<()> {
        fn typed<T: Element>(
            py: Python,
            factors: &Factors,
            tolerance: Option<f64>,
        ) -> PyResult<()> {
            let (qr, cost) =
                (factors.qr::<T>()?, factors.typed::<T>().cost_of_applying(CONDITION_SOLVES));
            interruptible(py, cost, || qr.require_full_rank(tolerance))
        }
        in_precision!(self.precision, typed(py, self, tolerance))
    }

    /// `trans` is "N", or for LU also "T" or "H". QR gives the least-squares solution, and leaves
    /// the rank to [`require_full_rank`](Self::require_full_rank).
    fn solve<'py>(&self, b: &Bound<'py, PyAny>, trans: &str) -> PyResult<Bound<'py, PyAny>> {
        in_precision!(self.precision, solve(self, b, trans))
    }

    /// A new array with Q, or else R, in the reduced form.
    fn qr_factor<'py>(&self, py: Python<'py>, wants_q: bool) -> PyResult<Bound<'py, PyAny>> {
        in_precision!(self.precision, qr_factor(py, self, wants_q))
    }

    /// Overwrites a new array, which is B above zeros, with the shortest X for which AᴴX = B.
    fn solve_adjoint_shortest(&self, x: &Bound<PyAny>) -> PyResult<()> {
        in_precision!(self.precision, solve_adjoint_shortest(self, x))
    }
}

fn factor<T: Element>(
    runtime: &hybla::Runtime,
    method: &str,
    a: &Bound<PyAny>,
) -> PyResult<Factors> {
    let triangle = match method {
        "lu" | "qr" => None,
        "lower" => Some(Triangle::Lower),
        "upper" => Some(Triangle::Upper),
        _ => return Err(PyValueError::new_err(format!("{method} is not a method"))),
    };
    let [m, n] = array::shape_of(a)?;
    let (py, precision, a) = (a.py(), Precision::of(a)?, Input::<T>::of(a)?);
    let typed = interruptible(py, cost([m, n, m.min(n) / 2]), || {
        let locks = Locks::reading(&[a]);
        with_operand!(locks, a => match (triangle, method) {
            (Some(triangle), _) => runtime.cholesky(a, triangle).map(Typed::Cholesky),
            (None, "lu") => runtime.lu_factor(a).map(Typed::Lu),
            (None, _) => runtime.qr(a).map(Typed::Qr),
        })
    })?;
    let factors = &typed;
    let report = with_any!(factors => factors.report()).clone();
    Ok(Factors { typed: Box::new(typed), precision, report })
}

fn solve<'py, T: Element>(
    factors: &Factors,
    b: &Bound<'py, PyAny>,
    trans: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let [_, sides] = array::shape_of(b)?;
    let (py, factors, b) = (b.py(), factors.typed::<T>(), Input::<T>::of(b)?);
    let x = interruptible(py, factors.cost_of_applying(sides), || {
        let locks = Locks::reading(&[b]);
        with_operand!(locks, b => match (factors, trans) {
            (Typed::Lu(lu), "T") => lu.solve_transposed(b),
            (Typed::Lu(lu), "H") => lu.solve_adjoint(b),
            (Typed::Lu(lu), _) => lu.solve(b),
            (Typed::Cholesky(cholesky), _) => cholesky.solve(b),
            (Typed::Qr(qr), _) => qr.lstsq_with_tolerance(b, 0.0),
        }
        .map(Output::from))
    })?;
    x.into_python(py)
}

fn qr_factor<'py, T: Element>(
    py: Python<'py>,
    factors: &Factors,
    wants_q: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let qr = factors.qr::<T>()?;
    let (rows, cols) = qr.factors().dim();
    let cost = factors.typed::<T>().cost_of_applying(2 * rows.min(cols));
    let factor = interruptible(py, cost, || if wants_q { qr.q() } else { qr.r() })?;
    Output::from(factor).into_python(py)
}

fn solve_adjoint_shortest<T: Element>(factors: &Factors, x: &Bound<PyAny>) -> PyResult<()> {
    let (py, qr) = (x.py(), factors.qr::<T>()?);
    // SAFETY: the package's `_qr.py`, the only caller, passes an array that it has just made.
    let mut x = unsafe { array::view_mut::<T>(x) }?;
    interruptible(py, factors.typed::<T>().cost_of_applying(2 * x.ncols()), || {
        qr.lstsq_adjoint_in_place(&mut x, 0.0).map(drop)
    })
}
