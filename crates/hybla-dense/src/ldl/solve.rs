//! Solves and products with LDLᵀ's factors.
//!
//! In LAPACK's form an exchange comes between any two pivots, so they apply one at a time. That
//! suits a few sides. For more, it pays to copy them into an ordinary triangle.

use hybla_runtime::{Cost, Graph, Task};
use hybla_tile::indefinite::Mirror;
use hybla_tile::unblocked::{LdlOperator, apply_ldl};
use hybla_tile::{Block, Kernels, Order, Scalar};

use super::LdlFactors;
use crate::apply::{Apply, Factor};
use crate::lu::downward_exchanges;
use crate::structured::mirror_image;
use crate::tuning::{FEWEST_SIDES_FOR_A_TRIANGLE, LARGEST_LDL_IN_LOOPS};
use crate::{Computation, Form, MatrixRef, Outcome, OwnedMatrix, Result, Routine};

const SIDES_PER_TASK: usize = 64;

impl Computation<'_> {
    /// B ← op(A)B, or B ← op(A)⁻¹B if it is `inverted`.
    #[inline(never)]
    pub(crate) fn apply_ldl<T: Scalar>(
        &mut self,
        mut factors: LdlFactors,
        form: Form,
        inverted: bool,
        b: MatrixRef,
    ) -> Result {
        if b.is_empty() {
            return Ok(());
        }
        // Transposing leaves a symmetric matrix as it is, and conjugates a Hermitian one.
        if form.conjugates() != (form.transposes() && Mirror::of(&factors.stored).conjugates()) {
            factors.stored = factors.stored.conj();
        }
        let [order, sides] = b.shape();
        let is_small = self.allows_direct_forms() && order <= LARGEST_LDL_IN_LOOPS;
        // Without the memory for a copy, the slower way still works.
        if inverted
            && sides >= FEWEST_SIDES_FOR_A_TRIANGLE
            && !is_small
            && let Ok(l) = self.zeros::<T>([order; 2], Order::ColumnMajor)
        {
            return self.solve_with_a_copy(factors, l, b);
        }
        let operator = if inverted { LdlOperator::Inverse } else { LdlOperator::Matrix };
        self.run::<T>(&PivotByPivot { operator, factors, b })
    }

    fn solve_with_a_copy(
        &mut self,
        factors: LdlFactors,
        mut l: OwnedMatrix,
        b: MatrixRef,
    ) -> Result {
        let (order, l) = (b.rows(), self.write_triangle(&factors, l.get_mut())?);
        let forward = downward_exchanges(order, factors.exchanges())?;
        let backward = downward_exchanges(order, factors.exchanges().rev())?;
        let [forward, backward] = [&forward, &backward]
            .map(|distances| Factor::Exchanges(Block::of_columns(distances, [order, 1])));
        let [l, mirrored] = [l, l.map(|l| mirror_image(l, factors.stored.structure()))]
            .map(|a| Factor::Triangular { a, inverted: true });

        self.run_blocked(&Apply { chain: &[forward, l], b })?;
        self.run_blocked(&PivotByPivot { operator: LdlOperator::InverseOfD, factors, b })?;
        self.run_blocked(&Apply { chain: &[mirrored, backward], b })
    }
}

/// Memory limits it, so it stays on the host, where the factors always are.
struct PivotByPivot<'m> {
    operator: LdlOperator,
    factors: LdlFactors<'m>,
    b: MatrixRef<'m>,
}

impl PivotByPivot<'_> {
    fn multiply_adds_per_side(&self) -> f64 {
        let order = self.b.rows() as f64;
        if self.operator == LdlOperator::InverseOfD { order } else { order * order }
    }
}

impl<'m> Routine<'m> for PivotByPivot<'m> {
    fn name(&self) -> &'static str {
        if self.operator == LdlOperator::Matrix { "multiply" } else { "solve" }
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        std::iter::once(self.b)
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        self.multiply_adds_per_side() * self.b.cols() as f64
    }

    fn is_memory_bound(&self) -> bool {
        true
    }

    #[inline]
    fn direct(&self, _: &mut dyn Kernels) -> Option<Outcome> {
        apply_ldl(self.operator, &self.factors.stored, &self.factors.pivots(), &self.b);
        Some(Ok(()))
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let (operator, b) =
            (self.operator, graph.tile(self.b.block, [self.b.rows(), SIDES_PER_TASK]));
        let [factors, pivots] =
            [self.factors.stored, self.factors.pivots()].map(|it| graph.whole(it));
        for j in 0..b.across() {
            let cost = Cost::sequential(self.multiply_adds_per_side() * b.cols(j).len() as f64);
            let accesses = [b.at(0, j).update(), factors.read(), pivots.read()];
            let task = Task::new(cost, accesses, move |_, [b, factors, pivots]| {
                apply_ldl(operator, &factors, &pivots, &b);
                Ok(())
            });
            graph.submit(task.named("substitute").on_host_if(true));
        }
    }
}
