//! The factors as PAPᵀ = LDLᴴ, with one permutation and an ordinary triangle.

use hybla_runtime::{Cost, Graph, Task};
use hybla_tile::indefinite::{Pivot, lower_view};
use hybla_tile::{Block, Diagonal, Scalar, Structure, spans, unblocked};
use ndarray::Array2;

use super::LdlFactors;
use crate::allocate::collected;
use crate::apply::{Apply, Factor};
use crate::lu::downward_exchanges;
use crate::{Computation, Factors, MatrixRef, Result, Routine};

const COLUMNS_PER_TASK: usize = 64;

impl LdlFactors<'_> {
    /// The exchanges that make P, in turn.
    pub(super) fn exchanges(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        Pivot::all(self.records)
            .map(|pivot| (self.index_of(pivot.last), self.index_of(pivot.other)))
    }

    /// Row `i` of PAPᵀ comes from row `permutation[i]` of A.
    pub fn permutation(&self) -> Result<Vec<usize>> {
        let mut rows = collected(0..self.records.len())?;
        self.exchanges().for_each(|(row, other)| rows.swap(row, other));
        Ok(rows)
    }
}

impl Computation<'_> {
    /// Writes L, or for an upper triangle U, without its unit diagonal. Returns it with its structure.
    pub(super) fn write_triangle<'l>(
        &mut self,
        factors: &LdlFactors,
        l: MatrixRef<'l>,
    ) -> Result<MatrixRef<'l>> {
        let l = l.with(Structure::Triangular(factors.triangle(), Diagonal::Unit));
        self.run_blocked(&TriangularCopy { factors: *factors, l }).map(|()| l.read_only())
    }

    /// Writes PᵀL into a matrix of zeros.
    pub fn write_permuted_triangle<T: Scalar>(
        &mut self,
        factors: &LdlFactors,
        l: &mut Array2<T>,
    ) -> Result {
        l.diag_mut().fill(T::one());
        let (order, l) = (l.nrows(), MatrixRef::from(Block::of_mut(l)));
        self.write_triangle(factors, l)?;
        let backward = downward_exchanges(order, factors.exchanges().rev())?;
        let chain = [Factor::Exchanges(Block::of_columns(&backward, [order, 1]))];
        self.run_blocked(&Apply { chain: &chain, b: l })
    }
}

struct TriangularCopy<'m> {
    factors: LdlFactors<'m>,
    l: MatrixRef<'m>,
}

impl<'m> Routine<'m> for TriangularCopy<'m> {
    fn name(&self) -> &'static str {
        "copy"
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        [self.factors.stored.into(), self.l].into_iter()
    }

    fn multiply_adds(&self) -> f64 {
        0.0
    }

    fn is_memory_bound(&self) -> bool {
        true
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let views = [self.factors.stored, self.l.block].map(lower_view);
        for cols in spans(self.l.cols(), COLUMNS_PER_TASK) {
            let trapezoid =
                |a: Block<'m>| a.part(cols.start.., cols.clone()).with(Factors::UNIT_LOWER);
            let [from, to] = views.map(|view| graph.whole(trapezoid(view)));
            let pivots = graph.whole(self.factors.pivots().part(cols.start.., ..));
            let accesses = [from.read(), to.overwrite(), pivots.read()];
            let task = Task::new(Cost::memory_bound(), accesses, |kernels, [from, to, pivots]| {
                let [from_parts, to_parts] = [from, to].map(|a| a.split_rows(a.cols()));
                kernels.copy(from_parts.0, to_parts.0)?;
                kernels.copy(from_parts.1, to_parts.1)?;
                unblocked::apply_later_exchanges(&to, &pivots);
                Ok(())
            });
            graph.submit(task.on_host_if(true));
        }
    }
}
