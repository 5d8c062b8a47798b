//! Inverses, and solves with a triangle that may be singular.

use hybla_runtime::Error;
use hybla_tile::{Block, Diagonal, Scalar, Structure, Triangle, spans};

use crate::cholesky::Cholesky;
use crate::elementwise::Pass;
use crate::lu::{Lu, TransientLu, undoing_exchanges};
use crate::structured::set_to_identity;
use crate::tuning::DIAGONAL_SQUARE;
use crate::{Computation, Factors, Form, MatrixRef, Result, Subject};

impl Computation<'_> {
    /// B ← A⁻¹B for a triangular A, as `trtrs`. It leaves B alone if it finds a zero on the diagonal.
    #[inline(always)]
    pub fn solve_triangular<'m, T: Scalar>(
        &mut self,
        a: MatrixRef<'m>,
        b: MatrixRef<'m>,
    ) -> Result<Option<usize>> {
        unless_singular::<T>(a, || self.triangular(T::one(), a, true, b))
    }

    /// A ← A⁻¹ for a triangular A, as `trtri`. This and the next two leave A alone if they find a
    /// zero on the diagonal.
    #[inline(always)]
    pub fn invert_triangular<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<usize>> {
        unless_singular::<T>(a, || self.invert_triangle::<T>(a.into()))
    }

    /// Overwrites a Cholesky factor, which is triangular, with that triangle of the inverse, as `potri`.
    #[inline(always)]
    pub fn invert_from_cholesky<T: Scalar>(&mut self, a: MatrixRef) -> Result<Option<usize>> {
        unless_singular::<T>(a, || {
            self.invert_triangle::<T>(a.into())?;
            self.gram_of_triangle::<T>(a)
        })
    }

    /// Overwrites an LU with the inverse, as `getri`. `backward` is as in [`Factors::Lu`].
    #[inline(always)]
    pub fn invert_from_lu<T: Scalar>(
        &mut self,
        lu: MatrixRef,
        backward: Block,
    ) -> Result<Option<usize>> {
        unless_singular::<T>(lu, || self.invert_lu::<T>(lu.into(), backward))
    }

    /// X ← A⁻¹ for a square A that is not singular. X must hold zeros.
    pub fn inverse<'m, T: Scalar>(&mut self, a: &Factors<'m>, x: MatrixRef<'m>) -> Result {
        match *a {
            Factors::Lu { lu, backward, .. } => self.invert_lu::<T>(made_from(lu, x), backward),
            Factors::Cholesky { stored, triangle } => {
                self.hermitian_inverse::<T>(stored, triangle, x)
            }
            Factors::Qr { qr, t } => {
                self.invert_triangle::<T>(made_from(qr.with(Factors::UPPER), x))?;
                // X = R⁻¹Qᴴ, transposed.
                self.multiply::<T>(&Factors::Q { v: qr, t }, Form::Conjugated, x.t())
            }
            _ => {
                self.run_blocked(&Pass::new("identity", [x], false, |kernels, [x]| {
                    set_to_identity(kernels, x)
                }))?;
                self.solve::<T>(a, Form::Plain, x)
            }
        }
    }

    /// X ← A⁻¹ by LU, in the fastest way that leaves A as it is. It finds the first zero pivot.
    pub fn invert_matrix<T: Scalar>(
        &mut self,
        [a, x]: [MatrixRef; 2],
        distances: &mut [u64],
    ) -> Result<Option<usize>> {
        if self.invert_without_keeping::<T>([a, x], distances)? {
            return Ok(None);
        }
        let mut lu = self.zeros::<T>(a.shape(), a.order())?;
        let zero_pivot =
            self.lu::<T>(Subject { matrix: lu.get_mut(), original: Some(a) }, distances)?;
        if zero_pivot.is_none() {
            self.inverse_of_own_lu::<T>(lu.get(), distances, x)?;
        }
        Ok(zero_pivot)
    }

    /// With factors that exist only on a device. It is false if that does not suit the call or the
    /// machine, if the device fails, or if X is not finite. A zero pivot spoils every row of X.
    fn invert_without_keeping<T: Scalar>(
        &mut self,
        [a, x]: [MatrixRef; 2],
        distances: &mut [u64],
    ) -> Result<bool> {
        if a.is_empty()
            || a.resident.or(x.resident).is_some()
            || !self.lets_lu_stay(a, distances)?
        {
            return Ok(false);
        }
        let mut lu = self.zeros::<T>(a.shape(), a.order())?;
        let copy = Subject { matrix: lu.get_mut(), original: Some(a) };
        let factored = self.run_blocked(&TransientLu(Lu::new(copy, distances)));
        match factored.and_then(|()| self.inverse_of_own_lu::<T>(lu.get(), distances, x)) {
            Err(Error::Device { .. } | Error::Lost(_)) => Ok(false),
            outcome => outcome.map(|()| x.view::<T>().row(0).iter().all(|x| x.is_finite())),
        }
    }

    fn inverse_of_own_lu<T: Scalar>(
        &mut self,
        lu: MatrixRef,
        distances: &[u64],
        x: MatrixRef,
    ) -> Result {
        let backward = undoing_exchanges(distances)?;
        self.invert_lu::<T>(made_from(lu, x), Block::of_columns(&backward, [backward.len(), 1]))
    }

    fn hermitian_inverse<T: Scalar>(
        &mut self,
        stored: MatrixRef,
        triangle: Triangle,
        x: MatrixRef,
    ) -> Result {
        let structure = Structure::Triangular(triangle, Diagonal::NonUnit);
        let factor = stored.with(structure);
        if self.device_for(x, &Cholesky::new(x.into(), triangle))?.is_none() {
            self.invert_triangle::<T>(made_from(factor, x))?;
            return self.whole_gram_of_triangle::<T>(x.with(structure).into());
        }
        // Scratch of its own lets the factor's inverse stay on the device.
        let mut scratch = self.zeros::<T>(x.shape(), x.order())?;
        self.invert_triangle::<T>(made_from(factor, scratch.get_mut()))?;
        self.whole_gram_of_triangle::<T>(made_from(scratch.get().with(structure), x))
    }
}

/// X, with the structure of the factor that it is to be computed from.
fn made_from<'m>(factor: MatrixRef<'m>, x: MatrixRef<'m>) -> Subject<'m> {
    Subject { matrix: x.with(factor.structure()), original: Some(factor) }
}

/// Does the work, or else gives the first zero that A stores on its diagonal.
#[inline(always)]
fn unless_singular<T: Scalar>(
    a: MatrixRef,
    work: impl FnOnce() -> Result,
) -> Result<Option<usize>> {
    if !a.structure().has_unit_diagonal() {
        if let Some(resident) = a.resident {
            spans(a.rows(), DIAGONAL_SQUARE)
                .try_for_each(|span| resident.fetch(a.block.part(span.clone(), span)))?;
        }
        if let Some(index) = a.first_on_diagonal(|pivot: T| pivot.is_zero()) {
            return Ok(Some(index));
        }
    }
    work().map(|()| None)
}
