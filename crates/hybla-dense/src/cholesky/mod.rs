//! A = LLᴴ = UᴴU.

pub mod steps;
mod tiled;

use hybla_runtime::{Graph, Steps};
use hybla_tile::{Diagonal, Kernels, Scalar, Structure, Triangle, unblocked};

use crate::tuning::LARGEST_CHOLESKY_IN_LOOPS;
use crate::{Computation, MatrixRef, Outcome, Result, Routine, Subject};

impl Computation<'_> {
    /// Overwrites this triangle with the factor, and finds the first pivot that is not positive.
    /// That stays on the diagonal, and the columns before it are finished.
    #[inline(always)]
    pub fn cholesky<T: Scalar>(&mut self, a: Subject, triangle: Triangle) -> Result<Option<usize>> {
        let stored = Structure::Triangular(triangle, Diagonal::NonUnit);
        let subject = Subject { original: a.original.map(|original| original.with(stored)), ..a };
        self.factor::<T, _>(subject, |a| Cholesky::new(a, triangle))?;
        Ok(a.matrix.first_on_diagonal(|pivot: T| !unblocked::is_positive(pivot)))
    }
}

/// The multiply-adds in the Cholesky factorization of a matrix of order `n`.
#[inline(always)]
pub fn multiply_adds(n: usize) -> f64 {
    (n as f64).powi(3) / 6.0
}

/// The routine behind [`Computation::cholesky`]. Its matrix stores the lower triangle.
pub struct Cholesky<'m>(Subject<'m>);

impl<'m> Cholesky<'m> {
    /// An original must be triangular.
    #[inline(always)]
    pub fn new(a: Subject<'m>, triangle: Triangle) -> Self {
        let a = Subject { matrix: a.matrix.with(Structure::Hermitian(triangle)), ..a };
        // UᴴU = A, transposed, is Uᵀ(Uᵀ)ᴴ = Aᵀ: the lower factorization of the transposed view.
        Self(if triangle == Triangle::Lower { a } else { a.map(MatrixRef::t) })
    }
}

impl<'m> Routine<'m> for Cholesky<'m> {
    fn name(&self) -> &'static str {
        "cholesky"
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        std::iter::once(self.0.matrix)
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        multiply_adds(self.0.matrix.rows())
    }

    fn steps(&self) -> Steps {
        Steps::Plain(self.0.matrix.rows())
    }

    #[inline(always)]
    fn in_loops<T: Scalar>(&self, _: &mut Computation) -> Option<Result> {
        if self.0.matrix.rows() > LARGEST_CHOLESKY_IN_LOOPS || self.0.original.is_some() {
            return None;
        }
        unblocked::cholesky::<T>(self.0.matrix.block, Triangle::Lower);
        Some(Ok(()))
    }

    #[inline]
    fn direct(&self, kernels: &mut dyn Kernels) -> Option<Outcome> {
        self.0.original.is_none().then(|| kernels.cholesky_leaf(self.0.matrix.block))
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        tiled::factor(graph, self.0);
    }
}
