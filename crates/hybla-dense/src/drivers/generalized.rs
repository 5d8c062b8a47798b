//! Definite generalized eigenproblems, which B = LLᴴ turns into standard ones.

use hybla_tile::{Order, Scalar, Structure, Triangle, spans};

use crate::tuning::{NARROWEST_STRIP, STRIPS_PER_CONGRUENCE};
use crate::{Computation, Factors, Form, MatrixRef, OwnedMatrix, Result};

/// A generalized eigenproblem, in which A is Hermitian and B is positive definite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pencil {
    /// Ax = λBx.
    AxBx,
    /// ABx = λx.
    ABx,
    /// BAx = λx.
    BAx,
}

impl Computation<'_> {
    /// The lower triangle of L⁻¹AL⁻ᴴ or LᴴAL, which has the pencil's eigenvalues. B's Cholesky factor
    /// lies in this triangle, and so does A unless its structure says otherwise.
    pub fn reduce_generalized<T: Scalar>(
        &mut self,
        kind: Pencil,
        a: MatrixRef,
        b_factor: MatrixRef,
        triangle: Triangle,
    ) -> Result<OwnedMatrix> {
        let (n, l) = (a.rows(), Factors::cholesky_l(b_factor.read_only(), triangle));
        let mut reduced = OwnedMatrix::on_host::<T>([n, n], Order::ColumnMajor)?;
        let c = reduced.get_mut();
        self.copy(a.with(Structure::Hermitian(a.structure().triangle().unwrap_or(triangle))), c)?;

        // The second factor only has to give the lower triangle, so each strip takes a part of L.
        let mut strips = spans(n, n.div_ceil(STRIPS_PER_CONGRUENCE).max(NARROWEST_STRIP));
        if kind == Pencil::AxBx {
            self.triangular(T::one(), l, true, c)?;
            strips.try_for_each(|rows| {
                let leading = Form::Conjugated.of(l.part(..rows.end, ..rows.end));
                self.triangular(T::one(), leading, true, c.part(rows.clone(), ..rows.end).t())
            })?;
        } else {
            self.triangular(T::one(), l.t(), false, c.t())?;
            strips.try_for_each(|cols| {
                let trailing = Form::Adjoint.of(l.part(cols.start.., cols.start..));
                self.triangular(T::one(), trailing, false, c.part(cols.start.., cols))
            })?;
        }
        Ok(reduced)
    }

    /// Turns eigenvectors of the [reduced](Self::reduce_generalized) matrix into the pencil's. Then
    /// XᴴBX = I, or XᴴB⁻¹X = I for BAx = λx.
    pub fn restore_generalized<T: Scalar>(
        &mut self,
        kind: Pencil,
        b_factor: MatrixRef,
        triangle: Triangle,
        vectors: MatrixRef,
    ) -> Result {
        let l = Factors::cholesky_l(b_factor.read_only(), triangle);
        match kind {
            Pencil::BAx => self.triangular(T::one(), l, false, vectors),
            _ => self.triangular(T::one(), Form::Adjoint.of(l), true, vectors),
        }
    }
}
