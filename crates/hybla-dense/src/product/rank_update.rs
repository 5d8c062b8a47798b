//! Symmetric and Hermitian updates, which read and write one triangle of C.

use hybla_runtime::Graph;
use hybla_tile::unblocked::{self, LARGEST_RANK_UPDATE};
use hybla_tile::{Coefficient, Kernels, Scalar, Structure};

use super::{has_terms, multiply_adds, tiled};
use crate::structured::mirror_image;
use crate::{Computation, MatrixRef, Outcome, Result, Routine};

impl Computation<'_> {
    /// C ← αAA′ + βC, or C ← αAB′ + α′BA′ + βC, on the stored triangle of C. The mark means the
    /// transpose for a symmetric C, and the conjugate transpose for a Hermitian one.
    #[inline(always)]
    pub fn rank_update<'m, T: Scalar>(
        &mut self,
        alpha: T,
        a: MatrixRef<'m>,
        b: Option<MatrixRef<'m>>,
        beta: T,
        c: MatrixRef<'m>,
    ) -> Result {
        let (alpha, beta) = (alpha.to_coefficient(), beta.to_coefficient());
        self.run::<T>(&RankUpdate { alpha, a, b, beta, c })
    }
}

/// The routine behind [`Computation::rank_update`].
#[allow(missing_docs, reason = "the fields are that method's arguments")]
pub struct RankUpdate<'m> {
    pub alpha: Coefficient,
    pub a: MatrixRef<'m>,
    pub b: Option<MatrixRef<'m>>,
    pub beta: Coefficient,
    pub c: MatrixRef<'m>,
}

impl RankUpdate<'_> {
    fn is_hermitian(&self) -> bool {
        matches!(self.c.structure(), Structure::Hermitian(_))
    }
}

impl<'m> Routine<'m> for RankUpdate<'m> {
    fn name(&self) -> &'static str {
        match (self.is_hermitian(), self.b) {
            (false, None) => "syrk",
            (true, None) => "herk",
            (false, Some(_)) => "syr2k",
            (true, Some(_)) => "her2k",
        }
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        [self.c, self.a.read_only(), self.b.unwrap_or(self.a).read_only()].into_iter()
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        let terms = 1 + usize::from(self.b.is_some());
        multiply_adds(self.alpha, terms * self.a.cols(), &self.c) / 2.0
    }

    fn reads_output(&self) -> bool {
        self.beta != Coefficient::ZERO
    }

    #[inline(always)]
    fn in_loops<T: Scalar>(&self, _: &mut Computation) -> Option<Result> {
        let Self { a, b, c, .. } = self;
        let [alpha, beta] = [T::from_coefficient(self.alpha), T::from_coefficient(self.beta)];
        let is_tiny = !a.is_empty() && c.rows().max(a.cols()) <= LARGEST_RANK_UPDATE;
        (is_tiny && !alpha.is_zero()).then(|| {
            unblocked::rank_update(alpha, a.block, b.map(|b| b.block), beta, c.block);
            Ok(())
        })
    }

    #[inline]
    fn direct(&self, kernels: &mut dyn Kernels) -> Option<Outcome> {
        let (alpha, a, b, c) = (self.alpha, self.a.block, self.b.map(|b| b.block), self.c.block);
        let mirrored = |x| mirror_image(x, c.structure());
        let mirrored_alpha = if self.is_hermitian() { alpha.conj() } else { alpha };
        has_terms(alpha, &a).then(|| {
            kernels.gemm(alpha, a, mirrored(b.unwrap_or(a)), self.beta, c)?;
            b.map_or(Ok(()), |b| kernels.gemm(mirrored_alpha, b, mirrored(a), Coefficient::ONE, c))
        })
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let Self { alpha, a, b, beta, c } = *self;
        tiled::rank_update(graph, alpha, a.block, b.map(|b| b.block), beta, c.block);
    }
}
