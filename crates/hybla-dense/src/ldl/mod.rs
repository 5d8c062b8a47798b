//! A = LDLᵀ or LDLᴴ with Bunch and Kaufman's pivots, in LAPACK's storage.
//!
//! Each column has a *record* of its pivot, as [`hybla_tile::indefinite`] describes. Records are in
//! the order of elimination, which for an upper triangle begins with the last column.

mod diagonal;
mod records;
mod solve;
mod steps;
mod tiled;
mod triangle;

use hybla_runtime::{Graph, Steps};
use hybla_tile::{Block, Diagonal, Kernels, Order, Scalar, Structure, unblocked};

pub use self::records::{from_ipiv, to_ipiv};
use crate::allocate::zeros;
use crate::cholesky::multiply_adds;
use crate::tuning::{LARGEST_LDL_IN_LOOPS, ldl_panel_width};
use crate::{Computation, MatrixRef, Outcome, Result, Routine, Subject};

/// The result of [`Computation::ldl`].
#[derive(Clone, Copy)]
pub struct LdlFactors<'m> {
    /// On the host, with the structure that the matrix had.
    pub stored: Block<'m>,
    /// One for each column.
    pub records: &'m [u64],
}

impl<'m> LdlFactors<'m> {
    #[inline(always)]
    fn pivots(&self) -> Block<'m> {
        Block::of_columns(self.records, [self.records.len(), 1])
    }
}

impl Computation<'_> {
    /// Overwrites the stored triangle of a symmetric or Hermitian matrix with its factors. The
    /// records must start as zeros. A singular matrix is factored too.
    #[inline(always)]
    pub fn ldl<'m, T: Scalar>(
        &mut self,
        a: Subject<'m>,
        structure: Structure,
        records: &'m mut [u64],
    ) -> Result<LdlFactors<'m>> {
        let (order, matrix) = (records.len(), a.matrix.with(structure));
        // No column is finished before all are needed, so nothing would overlap a later copy.
        if let Some((original, half)) = a.original.zip(structure.triangle()) {
            let stored = Structure::Triangular(half, Diagonal::NonUnit);
            self.copy(original.with(stored), matrix.with(stored))?;
        }
        let pivots = Block::of_columns_mut(records, [order, 1]);
        let is_on_host = self.allows_direct_forms() && matrix.resident.is_none();
        let mut workspace = match order {
            ..=LARGEST_LDL_IN_LOOPS if is_on_host => None,
            _ => {
                let shape = steps::workspace_shape(order, ldl_panel_width(order));
                Some(zeros::<T>(shape, Order::ColumnMajor)?)
            }
        };
        let workspace = workspace.as_mut().map(|array| Block::of_mut(array));
        self.factor::<T, _>(matrix.into(), |a| Ldl { a: a.matrix, pivots, workspace })?;
        Ok(LdlFactors { stored: matrix.block.read_only(), records })
    }
}

struct Ldl<'m> {
    a: MatrixRef<'m>,
    pivots: Block<'m>,
    /// For panels on the host, unless the plain loops are to run.
    workspace: Option<Block<'m>>,
}

impl<'m> Routine<'m> for Ldl<'m> {
    fn name(&self) -> &'static str {
        "ldl"
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        std::iter::once(self.a)
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        multiply_adds(self.a.rows())
    }

    fn steps(&self) -> Steps {
        Steps::Searched(self.a.rows())
    }

    #[inline(always)]
    fn in_loops<T: Scalar>(&self, _: &mut Computation) -> Option<Result> {
        self.workspace.is_none().then(|| {
            unblocked::ldl(&self.a, &self.pivots);
            Ok(())
        })
    }

    fn direct(&self, kernels: &mut dyn Kernels) -> Option<Outcome> {
        Some(steps::factor(kernels, self.a.block, self.pivots, self.workspace?))
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let workspace = self.workspace.expect("only the plain loops do without");
        tiled::factor(graph, self.a.block, self.pivots, workspace);
    }
}
