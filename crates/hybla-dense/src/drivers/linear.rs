//! Square systems, by LU or by Cholesky.

use hybla_runtime::Error;
use hybla_tile::{Block, Scalar, Triangle};

use super::residence::Kept;
use crate::cholesky::Cholesky;
use crate::lu::{Elimination, Lu};
use crate::{Computation, Factors, Form, MatrixRef, Result, Subject};

/// How a square matrix is factored.
pub enum Method<'p> {
    /// By LU, whose exchanges fill these distances.
    Lu(&'p mut [u64]),
    /// By Cholesky, from this triangle.
    Cholesky(Triangle),
}

impl Method<'_> {
    /// The same method, for one of several attempts.
    pub fn reborrow(&mut self) -> Method<'_> {
        match self {
            Self::Lu(distances) => Method::Lu(distances),
            Self::Cholesky(triangle) => Method::Cholesky(*triangle),
        }
    }
}

impl Computation<'_> {
    /// X ← A⁻¹X, as `gesv` and `posv`. It leaves X alone if it finds a bad pivot.
    #[inline(always)]
    pub fn factor_and_solve<T: Scalar>(
        &mut self,
        a: Subject,
        mut method: Method,
        x: MatrixRef,
    ) -> Result<Option<usize>> {
        let kept = match method {
            Method::Lu(_) => self.keep_beside(a.matrix, a, method.reborrow())?,
            // A device's copy goes home in whole rectangles, which would write the other triangle.
            Method::Cholesky(_) => Kept::from(a.matrix),
        };
        match self.factors::<T>(Subject { matrix: kept.get(), ..a }, method)? {
            Ok(factors) => self.solve::<T>(&factors, Form::Plain, x).map(|()| None),
            Err(bad_pivot) => Ok(Some(bad_pivot)),
        }
    }

    /// X ← A⁻¹B by LU, in the fastest way that leaves A and B as they are.
    pub fn solve_system<T: Scalar>(
        &mut self,
        [a, b, x]: [MatrixRef; 3],
        distances: &mut [u64],
    ) -> Result<Option<usize>> {
        let may_mix = !T::ELEMENT.is_single_precision()
            && (self.allows_mixed_precision.is_some()
                || self.gains_by_mixed_precision::<T>(a, distances, b.cols())?);
        if may_mix && self.solve_in_mixed_precision([a, b, x], Method::Lu(distances))?
            || self.solve_without_keeping::<T>([a, b, x], distances)?
        {
            return Ok(None);
        }
        let mut lu = self.zeros::<T>(a.shape(), a.order())?;
        let copy = Subject { matrix: lu.get_mut(), original: Some(a) };
        self.copy(b, x)?;
        self.factor_and_solve::<T>(copy, Method::Lu(distances), x)
    }

    /// Lets A stay on the device that would factor the subject.
    #[inline(always)]
    pub(super) fn keep_beside<'m>(
        &mut self,
        a: MatrixRef<'m>,
        subject: Subject,
        method: Method,
    ) -> Result<Kept<'m>> {
        match method {
            Method::Lu(distances) => self.keep(a, &Lu::new(subject, distances)),
            Method::Cholesky(triangle) => self.keep(a, &Cholesky::new(subject, triangle)),
        }
    }

    /// Factors for systems with the matrix itself, or else its first bad pivot.
    #[inline(always)]
    pub(super) fn factors<'m, T: Scalar>(
        &mut self,
        a: Subject<'m>,
        method: Method<'m>,
    ) -> Result<std::result::Result<Factors<'m>, usize>> {
        let stored = a.matrix.read_only();
        let (bad_pivot, factors) = match method {
            Method::Lu(distances) => {
                let bad_pivot = self.lu::<T>(a, distances)?;
                let forward = Block::of_columns(distances, [distances.len(), 1]);
                (bad_pivot, Factors::Lu { lu: stored, forward, backward: forward.part(..0, ..) })
            }
            Method::Cholesky(triangle) => {
                (self.cholesky::<T>(a, triangle)?, Factors::Cholesky { stored, triangle })
            }
        };
        Ok(bad_pivot.map_or(Ok(factors), Err))
    }

    /// Whether one device would do all of A's LU, and have room to keep it.
    pub(super) fn lets_lu_stay(&mut self, a: MatrixRef, distances: &mut [u64]) -> Result<bool> {
        let machine = self.device_for(a, &Lu::new(a.into(), distances))?;
        Ok(machine.is_some_and(|machine| !machine.team_computes))
    }

    /// With factors that exist only on a device. It is false if that does not suit the call or the
    /// machine, if the device fails, or if X is not finite, since only the factors can then tell why.
    fn solve_without_keeping<T: Scalar>(
        &mut self,
        [a, b, x]: [MatrixRef; 3],
        distances: &mut [u64],
    ) -> Result<bool> {
        if b.is_empty()
            || a.resident.or(b.resident).is_some()
            || !self.lets_lu_stay(a, distances)?
        {
            return Ok(false);
        }
        let mut scratch = self.zeros::<T>(a.shape(), a.order())?;
        let pivots = Block::of_columns_mut(distances, [a.rows(), 1]);
        self.copy(b, x)?;
        match self.run_blocked(&Elimination { a, x, scratch: scratch.get_mut(), pivots }) {
            Err(Error::Device { .. } | Error::Lost(_)) => Ok(false),
            outcome => outcome.map(|()| x.view::<T>().column(0).iter().all(|x| x.is_finite())),
        }
    }
}
