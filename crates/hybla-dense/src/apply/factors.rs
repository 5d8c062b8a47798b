//! A matrix that is known by its factors, and products and solves with it.

use hybla_tile::{Block, Coefficient, Diagonal, Scalar, Structure, Triangle};

use super::loops::suits_reflection;
use super::{Apply, Factor};
use crate::ldl::LdlFactors;
use crate::{Computation, MatrixRef, Result};

/// The BLAS's op(A).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A.
    Plain,
    /// Aᵀ.
    Transposed,
    /// Aᴴ.
    Adjoint,
    /// The conjugate of A.
    Conjugated,
}

impl Form {
    /// Whether rows become columns.
    #[inline(always)]
    pub fn transposes(self) -> bool {
        matches!(self, Self::Transposed | Self::Adjoint)
    }

    /// Whether entries are conjugated.
    #[inline(always)]
    pub fn conjugates(self) -> bool {
        matches!(self, Self::Adjoint | Self::Conjugated)
    }

    /// The form that gives the transpose of this one's result.
    #[must_use]
    #[inline(always)]
    pub fn transposed(self) -> Self {
        match self {
            Self::Plain => Self::Transposed,
            Self::Transposed => Self::Plain,
            Self::Adjoint => Self::Conjugated,
            Self::Conjugated => Self::Adjoint,
        }
    }

    /// op(A), as a view.
    #[inline(always)]
    pub fn of(self, a: MatrixRef) -> MatrixRef {
        let a = if self.transposes() { a.t() } else { a };
        if self.conjugates() { a.map(Block::conj) } else { a }
    }

    #[inline(always)]
    fn triangle(self, a: MatrixRef, inverted: bool) -> Factor {
        Factor::Triangular { a: self.of(a), inverted }
    }

    /// Qᵀ is the adjoint of Q's conjugate.
    #[inline(always)]
    fn reflectors<'m>(self, v: MatrixRef<'m>, t: MatrixRef<'m>, inverted: bool) -> Factor<'m> {
        let entries =
            if self.conjugates() == self.transposes() { Self::Plain } else { Self::Conjugated };
        Factor::Reflectors {
            v: entries.of(v),
            t: entries.of(t),
            adjoint: inverted != self.transposes(),
        }
    }
}

/// A matrix A as factors, which lie as LAPACK stores them.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Factors<'m> {
    /// PᵀLU. The exchanges `forward` apply P, and `backward` undo it. A solve uses `backward` only
    /// if its form transposes, and else only `forward`.
    Lu { lu: MatrixRef<'m>, forward: Block<'m>, backward: Block<'m> },
    /// LLᴴ or UᴴU, from this triangle.
    Cholesky { stored: MatrixRef<'m>, triangle: Triangle },
    /// LDLᵀ or LDLᴴ, which is no chain of ordinary factors.
    Ldl(LdlFactors<'m>),
    /// QR of a matrix that is not wide. Solving with a tall one is least squares.
    Qr { qr: MatrixRef<'m>, t: MatrixRef<'m> },
    /// The product of the reflectors below the diagonal of `v`. `t` holds the triangular factor of
    /// each block of them, side by side. With one row, it is LAPACK's τ.
    Q { v: MatrixRef<'m>, t: MatrixRef<'m> },
    /// The R of a QR factorization alone.
    R(MatrixRef<'m>),
}

impl<'m> Factors<'m> {
    /// The structure of LU's L.
    pub const UNIT_LOWER: Structure = Structure::Triangular(Triangle::Lower, Diagonal::Unit);
    /// That of LU's U, and of QR's R.
    pub const UPPER: Structure = Structure::Triangular(Triangle::Upper, Diagonal::NonUnit);

    /// The L of a Cholesky factor that lies in this triangle.
    #[inline(always)]
    pub fn cholesky_l(stored: MatrixRef, triangle: Triangle) -> MatrixRef {
        let factor = stored.with(Structure::Triangular(triangle, Diagonal::NonUnit));
        if triangle == Triangle::Lower { factor } else { Form::Adjoint.of(factor) }
    }

    /// The chain that multiplies by op(A), or by its inverse. It ends in ones.
    #[inline(always)]
    fn chain(&self, form: Form, inverted: bool) -> [Factor<'m>; 3] {
        const ONE: Factor = Factor::Scalar(Coefficient::ONE);
        let is_left_first = inverted != form.transposes();
        match *self {
            Self::Lu { lu, forward, backward } => {
                let (l, u) = (lu.with(Self::UNIT_LOWER), lu.with(Self::UPPER));
                let (l, u) = (form.triangle(l, inverted), form.triangle(u, inverted));
                match is_left_first {
                    true => [Factor::Exchanges(forward), l, u],
                    false => [u, l, Factor::Exchanges(backward)],
                }
            }
            Self::Cholesky { stored, triangle } => {
                let l = Self::cholesky_l(stored, triangle);
                let (l, u) =
                    (form.triangle(l, inverted), form.triangle(Form::Adjoint.of(l), inverted));
                if is_left_first { [l, u, ONE] } else { [u, l, ONE] }
            }
            Self::Ldl(_) => unreachable!("it has no chain"),
            Self::Qr { qr, t } => {
                let (q, r) = (form.reflectors(qr, t, inverted), form.triangle(r_of(qr), inverted));
                if is_left_first { [q, r, ONE] } else { [r, q, ONE] }
            }
            Self::Q { v, t } => [form.reflectors(v, t, inverted), ONE, ONE],
            Self::R(qr) => [form.triangle(r_of(qr), inverted), ONE, ONE],
        }
    }
}

fn r_of(qr: MatrixRef) -> MatrixRef {
    qr.part(..qr.cols(), ..).with(Factors::UPPER)
}

impl Computation<'_> {
    /// B ← op(A)⁻¹B.
    ///
    /// For the QR of an m×n matrix with m > n, B has m rows. A form that does not transpose leaves
    /// the least-squares solution in the first n, and below it rows with the residual's norm. One
    /// that does reads the first n, and gives the shortest solution.
    #[inline(always)]
    pub fn solve<'m, T: Scalar>(
        &mut self,
        a: &Factors<'m>,
        form: Form,
        b: MatrixRef<'m>,
    ) -> Result {
        if let Factors::Qr { qr, .. } = a
            && form.transposes()
            && qr.rows() > qr.cols()
        {
            self.scale(Coefficient::ZERO, b.part(qr.cols().., ..))?;
        }
        self.apply_factors::<T>(a, form, true, b)
    }

    /// B ← op(A)B for a square A.
    #[inline(always)]
    pub fn multiply<'m, T: Scalar>(
        &mut self,
        a: &Factors<'m>,
        form: Form,
        b: MatrixRef<'m>,
    ) -> Result {
        self.apply_factors::<T>(a, form, false, b)
    }

    #[inline(always)]
    fn apply_factors<'m, T: Scalar>(
        &mut self,
        a: &Factors<'m>,
        form: Form,
        inverted: bool,
        b: MatrixRef<'m>,
    ) -> Result {
        if let Factors::Ldl(factors) = *a {
            return self.apply_ldl::<T>(factors, form, inverted, b);
        }
        if let Factors::Qr { qr: v, t } | Factors::Q { v, t } = *a
            && t.rows() == 1
            && t.cols() > 1
            && !b.is_empty()
        {
            let is_conjugated = T::ELEMENT.is_complex() && form.conjugates() != form.transposes();
            if !self.allows_direct_forms() || is_conjugated || !suits_reflection(&v, &t, &b) {
                let grouped = self.group_reflectors::<T>(v, &t, b)?;
                let t = Block::of(&grouped).into();
                let a = if let Factors::Q { .. } = a {
                    Factors::Q { v, t }
                } else {
                    Factors::Qr { qr: v, t }
                };
                return self.run_blocked(&Apply { chain: &a.chain(form, inverted), b });
            }
        }
        self.run::<T>(&Apply { chain: &a.chain(form, inverted), b })
    }
}
