//! B ← FB for a chain of factors F: the one routine behind trmm, trsm, applying Q, and every solve.

mod factors;
mod loops;
mod tiled;

use hybla_runtime::Graph;
use hybla_tile::{Block, Coefficient, Kernels, Scalar};

pub use self::factors::{Factors, Form};
use crate::{Computation, MatrixRef, Outcome, Result, Routine};

impl Computation<'_> {
    /// B ← αAB, or B ← αA⁻¹B if it is `inverted`, for a triangular A.
    #[inline(always)]
    pub fn triangular<'m, T: Scalar>(
        &mut self,
        alpha: T,
        a: MatrixRef<'m>,
        inverted: bool,
        b: MatrixRef<'m>,
    ) -> Result {
        let chain = [Factor::Scalar(alpha.to_coefficient()), Factor::Triangular { a, inverted }];
        self.run::<T>(&Apply { chain: &chain, b })
    }
}

/// A square matrix that can be applied in place. It acts on as many of B's leading rows as it has.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Factor<'m> {
    /// A multiple of the identity. B is not read when it is zero.
    Scalar(Coefficient),
    /// A triangular block, or its inverse.
    Triangular { a: MatrixRef<'m>, inverted: bool },
    /// Exchanges of rows, as distances.
    Exchanges(Block<'m>),
    /// The Q or Qᴴ of [`Factors::Q`].
    Reflectors { v: MatrixRef<'m>, t: MatrixRef<'m>, adjoint: bool },
}

impl<'m> Factor<'m> {
    /// The multiply-adds for each column of B.
    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        match self {
            Self::Scalar(_) | Self::Exchanges(_) => 0.0,
            Self::Triangular { a, .. } => a.rows() as f64 * a.rows() as f64 / 2.0,
            Self::Reflectors { v, t, .. } => (2 * v.rows() - t.cols()) as f64 * t.cols() as f64,
        }
    }

    #[inline(always)]
    fn matrices(&self) -> [Option<&MatrixRef<'m>>; 2] {
        match self {
            Self::Scalar(_) | Self::Exchanges(_) => [None, None],
            Self::Triangular { a, .. } => [Some(a), None],
            Self::Reflectors { v, t, .. } => [Some(v), Some(t)],
        }
    }

    /// A zero scalar is left out, since the factors after it must not be read.
    #[inline(always)]
    fn is_one_kernel(&self) -> bool {
        match *self {
            Self::Scalar(value) => value != Coefficient::ZERO,
            Self::Exchanges(_) => true,
            Self::Triangular { inverted, .. } => inverted,
            Self::Reflectors { .. } => false,
        }
    }
}

/// Applies a chain of factors to B.
pub struct Apply<'c, 'm> {
    /// The first of them is applied first.
    pub chain: &'c [Factor<'m>],
    /// What they are applied to.
    pub b: MatrixRef<'m>,
}

impl<'m> Routine<'m> for Apply<'_, 'm> {
    fn name(&self) -> &'static str {
        let has = |inverse| {
            let is_it = |factor: &Factor| matches!(*factor, Factor::Triangular { inverted, .. } if inverted == inverse);
            self.chain.iter().any(is_it)
        };
        match self.chain {
            [Factor::Scalar(_), Factor::Triangular { inverted: true, .. }] => "trsm",
            [Factor::Scalar(_), Factor::Triangular { .. }] => "trmm",
            _ if has(true) => "solve",
            _ if has(false) => "multiply",
            _ => "apply_q",
        }
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        let matrices = self.chain.iter().flat_map(Factor::matrices).flatten();
        std::iter::once(self.b).chain(matrices.map(|matrix| matrix.read_only()))
    }

    /// The compiler cannot see through `operands`, which would take a fifth of a tiny call's time.
    #[inline(always)]
    fn is_all_on_host(&self) -> bool {
        let mut resident = self.b.resident;
        for factor in self.chain {
            let [first, second] = factor.matrices();
            resident =
                resident.or(first.and_then(|a| a.resident)).or(second.and_then(|a| a.resident));
        }
        resident.is_none()
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        let mut for_each_column = 0.0;
        for factor in self.chain {
            for_each_column += factor.multiply_adds();
        }
        for_each_column * self.b.cols() as f64
    }

    #[inline(always)]
    fn in_loops<T: Scalar>(&self, computation: &mut Computation) -> Option<Result> {
        loops::apply::<T>(computation, self.chain, &self.b)
    }

    #[inline]
    fn direct(&self, kernels: &mut dyn Kernels) -> Option<Outcome> {
        let b = self.b.block;
        self.chain.iter().all(Factor::is_one_kernel).then(|| {
            self.chain.iter().try_for_each(|factor| match *factor {
                Factor::Scalar(Coefficient::ONE) => Ok(()),
                Factor::Scalar(value) => kernels.scale(value, b),
                Factor::Exchanges(distances) => kernels.swap_rows(b, distances),
                Factor::Triangular { a, .. } => kernels.trsm(a.block, b.part(..a.rows(), ..)),
                Factor::Reflectors { .. } => unreachable!("they take several kernels"),
            })
        })
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        tiled::apply(graph, self.chain, self.b.block);
    }
}
