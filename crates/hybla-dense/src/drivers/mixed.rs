//! A double-precision solve that factors in single precision, and refines.

use std::fmt;

use hybla_runtime::Workload;
use hybla_tile::{Element, HeldExceptions, Norm, Scalar, Structure};
use ndarray::ArrayView2;
use num_complex::{Complex32, Complex64};

use super::{Method, smallest_safe};
use crate::lu::Lu;
use crate::routine::{workload, workload_of};
use crate::tuning::{MIXED_PRECISION_GAIN, PASSES_TO_REFINE};
use crate::{Computation, MatrixRef, Result, Subject};

/// What became of a solve's attempt to factor in single precision. In all cases but the first, it
/// then factored in double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MixedPrecision {
    /// The solution reached double precision.
    #[non_exhaustive]
    Refined {
        /// How often it was corrected.
        steps: usize,
    },
    /// An entry of A is too large for single precision or not finite, or a column too small.
    OutOfRange,
    /// The factorization met a pivot that is zero, or for Cholesky not positive.
    BadPivot,
    /// Refinement converged too slowly or not at all, as it does for an ill-conditioned matrix.
    Stalled,
}

impl fmt::Display for MixedPrecision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cause = match self {
            Self::Refined { steps } => {
                return write!(f, "factored in single precision, refined in {steps} step(s)");
            }
            Self::OutOfRange => "the matrix is out of its range",
            Self::BadPivot => "it met a bad pivot",
            Self::Stalled => "refinement stalled",
        };
        write!(f, "single precision given up: {cause}")
    }
}

impl Computation<'_> {
    /// X ← A⁻¹B for operands in double precision. It is false, and leaves X alone, if that fails,
    /// if the settings forbid it, or if there is nothing to solve.
    pub fn solve_in_mixed_precision(
        &mut self,
        operands: [MatrixRef; 3],
        method: Method,
    ) -> Result<bool> {
        if self.allows_mixed_precision == Some(false) || operands[1].is_empty() {
            return Ok(false);
        }
        // What overflows on the way is no part of the result.
        let _exceptions = HeldExceptions::new();
        self.mixed_precision = Some(match operands[0].element().is_complex() {
            true => self.factor_and_refine::<Complex64, Complex32>(operands, method)?,
            false => self.factor_and_refine::<f64, f32>(operands, method)?,
        });
        Ok(matches!(self.mixed_precision, Some(MixedPrecision::Refined { .. })))
    }

    fn factor_and_refine<Wide: Scalar, Narrow: Scalar>(
        &mut self,
        [a, b, x]: [MatrixRef; 3],
        mut method: Method,
    ) -> Result<MixedPrecision> {
        let stored = match method {
            Method::Lu(_) => Structure::General,
            Method::Cholesky(triangle) => Structure::Hermitian(triangle),
        };
        let (a, mut narrow) = (a.with(stored), self.zeros::<Narrow>(a.shape(), a.order())?);
        self.copy(a, narrow.get_mut().with(stored))?;

        let units = self.column_norms(Norm::Largest, narrow.get().with(stored))?;
        if !units.iter().all(|&unit| unit.is_finite() && unit >= smallest_safe(Narrow::ELEMENT)) {
            return Ok(MixedPrecision::OutOfRange);
        }

        let narrow = Subject::from(narrow.get_mut());
        let a = self.keep_beside(a.read_only(), narrow, method.reborrow())?;
        let Ok(factors) = self.factors::<Narrow>(narrow, method)? else {
            return Ok(MixedPrecision::BadPivot);
        };
        Ok(match self.refine::<Wide, Narrow>([a.get(), b, x], &factors, &units)? {
            Some(steps) => MixedPrecision::Refined { steps },
            None => MixedPrecision::Stalled,
        })
    }

    /// Whether the learnt rates say that this is faster than LU in double precision.
    pub fn gains_by_mixed_precision<T: Scalar>(
        &self,
        a: MatrixRef,
        distances: &mut [u64],
        sides: usize,
    ) -> Result<bool> {
        if a.is_empty() || self.is_tiny(a.shape()) {
            return Ok(false);
        }
        let (wide, bytes) = (workload_of(&Lu::new(a.into(), distances)), a.bytes() as f64);
        let [wide, narrow] = [(wide.element, 2.0 * bytes), (narrowed(wide.element), bytes)]
            .map(|(element, bytes)| Workload { element, bytes, ..wide });
        let multiply_adds = (a.rows() as f64).powi(2) * (sides + 1) as f64;
        let residual = workload("gemm", wide.element, multiply_adds, bytes);
        let forecast = |work| self.required_engine().forecast(&work);
        let [wide, narrow, residual] = [forecast(wide)?, forecast(narrow)?, forecast(residual)?];
        let mixed = narrow.seconds + PASSES_TO_REFINE * residual.seconds;
        Ok(MIXED_PRECISION_GAIN * mixed < wide.seconds + residual.seconds
            && (narrow.on_devices || a.is_on_a_device() || !decays(a.view::<T>())))
    }
}

/// Whether a few of its columns hold entries whose products would be subnormal in single precision,
/// as those of a Gaussian kernel do. Intel's cores take a hundred times as long over such numbers.
fn decays<T: Scalar>(a: ArrayView2<T>) -> bool {
    const SAMPLES: usize = 4;
    const NEGLIGIBLE: f64 = 1e-15;
    a.columns().into_iter().step_by(a.ncols().div_ceil(SAMPLES)).any(|column| {
        let sizes = column.iter().map(|entry| entry.to_coefficient().l1_norm());
        let largest = sizes.clone().fold(0.0, f64::max);
        sizes.filter(|&size| size > 0.0).any(|size| size < NEGLIGIBLE * largest)
    })
}

fn narrowed(element: Element) -> Element {
    if element.is_complex() { Element::C32 } else { Element::F32 }
}
