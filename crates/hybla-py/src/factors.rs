//! The dense factorizations. Factors never change, so threads share them without a lock.

use std::any::Any;

use hybla::ndarray::{Array1, ArrayView2, Axis};
use hybla::num_complex::Complex64;
use hybla::{Cholesky, Ldl, Lu, PivotedQr, Qr, Symmetry, Triangle};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array;
use crate::call::{exception, released};
use crate::element::{Element, Precision, in_precision};
use crate::interruption::{cost, interruptible};
use crate::operand::{Input, Locks, Output, with_operand};
use crate::report::Report;
use crate::runtime::Runtime;

enum Typed<T: Element> {
    Lu(Lu<'static, T>),
    Cholesky(Cholesky<'static, T>),
    Ldl(Ldl<'static, T>),
    Qr(Qr<'static, T>),
    PivotedQr(PivotedQr<'static, T>),
}

/// A condition estimate takes about as long as a solve with this many sides.
const CONDITION_SOLVES: usize = 256;

impl<T: Element> Typed<T> {
    fn entries(&self) -> ArrayView2<'_, T> {
        match self {
            Self::Lu(lu) => lu.factors(),
            Self::Cholesky(cholesky) => cholesky.factor(),
            Self::Ldl(ldl) => ldl.factors(),
            Self::Qr(qr) => qr.factors(),
            Self::PivotedQr(qr) => qr.factors(),
        }
    }

    fn cost_of_applying(&self, sides: usize) -> f64 {
        let (rows, cols) = self.entries().dim();
        cost([rows, cols, sides])
    }
}

/// Evaluates `$body` for whichever factor object there is, among those that solve.
macro_rules! with_solver {
    ($factors:ident => $body:expr) => {
        match $factors {
            Typed::Lu($factors) => $body,
            Typed::Cholesky($factors) => $body,
            Typed::Ldl($factors) => $body,
            Typed::Qr($factors) => $body,
            Typed::PivotedQr(_) => unreachable!("the package's PivotedQR has no such method"),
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
            _ => Err(not_of("QR")),
        }
    }

    fn ldl<T: Element>(&self) -> PyResult<&Ldl<'static, T>> {
        match self.typed() {
            Typed::Ldl(ldl) => Ok(ldl),
            _ => Err(not_of("LDLᵀ")),
        }
    }
}

#[pymethods]
impl Factors {
    /// `method` is "lu", "qr" or "pivoted_qr", or one that reads a triangle: "cholesky", or
    /// "symmetric" or "hermitian" for LDLᵀ.
    #[new]
    fn new(runtime: &Runtime, method: &str, a: &Bound<PyAny>, lower: bool) -> PyResult<Self> {
        let triangle = if lower { Triangle::Lower } else { Triangle::Upper };
        in_precision!(Precision::of(a)?, factor(&runtime.0, (method, triangle), a))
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

    /// LU's row exchanges, or the order of the columns in a pivoted QR.
    fn pivots<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<usize>>> {
        fn typed<T: Element>(factors: &Factors) -> PyResult<&[usize]> {
            match factors.typed::<T>() {
                Typed::Lu(lu) => Ok(lu.pivots()),
                Typed::PivotedQr(qr) => Ok(qr.permutation()),
                _ => Err(not_of("LU or a pivoted QR")),
            }
        }
        let (pivots, mut copy) = (in_precision!(self.precision, typed(self))?, Vec::new());
        copy.try_reserve_exact(pivots.len())
            .map_err(|_| PyMemoryError::new_err("there is no memory for a copy of the pivots"))?;
        copy.extend(pivots);
        Ok(copy.into_pyarray(py))
    }

    fn inverse<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        fn typed<'py, T: Element>(py: Python<'py>, this: &Factors) -> PyResult<Bound<'py, PyAny>> {
            let factors = this.typed::<T>();
            let cost = factors.cost_of_applying(factors.entries().ncols());
            let inverse = interruptible(py, cost, || with_solver!(factors => factors.inverse()))?;
            Output::from(inverse).into_python(py)
        }
        in_precision!(self.precision, typed(py, self))
    }

    fn det(&self, py: Python) -> PyResult<Complex64> {
        fn typed<T: Element>(py: Python, this: &Factors) -> PyResult<Complex64> {
            let factors = this.typed::<T>();
            released(py, || with_solver!(factors => factors.det()).map(T::to_coefficient))
        }
        in_precision!(self.precision, typed(py, self))
    }

    fn slogdet(&self, py: Python) -> PyResult<(Complex64, f64)> {
        fn typed<T: Element>(py: Python, this: &Factors) -> PyResult<(Complex64, f64)> {
            let factors = this.typed::<T>();
            released(py, || with_solver!(factors => factors.slogdet()).map(T::widen_sign_and_log))
        }
        in_precision!(self.precision, typed(py, self))
    }

    fn rank(&self, tolerance: Option<f64>) -> PyResult<usize> {
        fn typed<T: Element>(this: &Factors, tolerance: Option<f64>) -> PyResult<usize> {
            match this.typed::<T>() {
                Typed::PivotedQr(qr) => qr.rank(tolerance).map_err(exception),
                _ => Err(not_of("a pivoted QR")),
            }
        }
        in_precision!(self.precision, typed(self, tolerance))
    }

    fn inertia(&self) -> PyResult<Option<(usize, usize, usize)>> {
        fn typed<T: Element>(this: &Factors) -> PyResult<Option<(usize, usize, usize)>> {
            Ok(this.ldl::<T>()?.inertia().map(Into::into))
        }
        in_precision!(self.precision, typed(self))
    }

    /// What `scipy.linalg.ldl` returns.
    fn unpack_ldl<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        fn typed<'py, T: Element>(
            py: Python<'py>,
            this: &Factors,
        ) -> PyResult<Bound<'py, PyTuple>> {
            let ldl = this.ldl::<T>()?;
            let (outer, d, rows) = released(py, || ldl.unpack())?;
            (outer.into_pyarray(py), d.into_pyarray(py), rows.into_pyarray(py)).into_pyobject(py)
        }
        in_precision!(self.precision, typed(py, self))
    }

    fn rcond(&self, py: Python) -> PyResult<f64> {
        fn typed<T: Element>(py: Python, factors: &Factors) -> PyResult<f64> {
            let factors = factors.typed::<T>();
            let cost = factors.cost_of_applying(CONDITION_SOLVES);
            interruptible(py, cost, || with_solver!(factors => factors.rcond()).map(T::widen_real))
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

    /// A new array with "q" or "r" in the reduced form, "full_q", or "tau" as a row.
    fn qr_factor<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        in_precision!(self.precision, qr_factor(py, self, name))
    }
}

fn not_of(method: &str) -> PyErr {
    PyTypeError::new_err(format!("these are not the factors of {method}"))
}

fn factor<T: Element>(
    runtime: &hybla::Runtime,
    (method, triangle): (&str, Triangle),
    a: &Bound<PyAny>,
) -> PyResult<Factors> {
    let [m, n] = array::shape_of(a)?;
    let (py, precision, a) = (a.py(), Precision::of(a)?, Input::<T>::of(a)?);
    let typed = interruptible(py, cost([m, n, m.min(n) / 2]), || {
        let locks = Locks::reading(&[a]);
        with_operand!(locks, a => match method {
            "lu" => runtime.lu_factor(a).map(Typed::Lu),
            "cholesky" => runtime.cholesky(a, triangle).map(Typed::Cholesky),
            "symmetric" => runtime.ldl(a, triangle, Symmetry::Symmetric).map(Typed::Ldl),
            "hermitian" => runtime.ldl(a, triangle, Symmetry::Hermitian).map(Typed::Ldl),
            "qr" => runtime.qr(a).map(Typed::Qr),
            "pivoted_qr" => runtime.qr_pivoted(a).map(Typed::PivotedQr),
            _ => unreachable!("{method} is not a method"),
        })
    })?;
    let report = match &typed {
        Typed::PivotedQr(qr) => qr.report().clone(),
        factors => with_solver!(factors => factors.report()).clone(),
    };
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
            (Typed::Qr(qr), _) => qr.lstsq_with_tolerance(b, 0.0),
            _ => with_solver!(factors => factors.solve(b)),
        }
        .map(Output::from))
    })?;
    x.into_python(py)
}

fn qr_factor<'py, T: Element>(
    py: Python<'py>,
    factors: &Factors,
    name: &str,
) -> PyResult<Bound<'py, PyAny>> {
    macro_rules! named_factor {
        ($qr:ident) => {
            match name {
                "q" => $qr.q(),
                "full_q" => $qr.full_q(),
                "r" => $qr.r(),
                _ => $qr.tau().map(|tau| Array1::from(tau).insert_axis(Axis(0))),
            }
        };
    }
    let factors = factors.typed::<T>();
    let (rows, cols) = factors.entries().dim();
    let cost = factors.cost_of_applying(2 * if name == "full_q" { rows } else { rows.min(cols) });
    let factor = match factors {
        Typed::Qr(qr) => interruptible(py, cost, || named_factor!(qr)),
        Typed::PivotedQr(qr) => interruptible(py, cost, || named_factor!(qr)),
        _ => Err(not_of("QR")),
    };
    Output::from(factor?).into_python(py)
}
