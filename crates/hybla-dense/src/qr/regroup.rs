//! Block reflectors from single ones, such as another library's QR leaves.

use hybla_tile::{Block, Coefficient, Diagonal, Order, Scalar, Structure, Triangle, spans};
use ndarray::{Array2, s};

use super::steps::runs_of_rows;
use crate::allocate::zeros;
use crate::apply::{Apply, Factor};
use crate::elementwise::Pass;
use crate::product::RankUpdate;
use crate::shapes::reflector_width;
use crate::tuning::NARROWEST_BLOCK_REFLECTOR;
use crate::{Computation, Factors, MatrixRef, Result};

impl Computation<'_> {
    /// The T of blocks that suit a product with C, for the reflectors with this row of τ.
    #[inline(never)]
    pub(crate) fn group_reflectors<'m, T: Scalar>(
        &mut self,
        v: MatrixRef<'m>,
        tau: &MatrixRef<'m>,
        c: MatrixRef<'m>,
    ) -> Result<Array2<T>> {
        let chain = [Factor::Reflectors { v, t: *tau, adjoint: false }];
        let machine = self.machine_for(&Apply { chain: &chain, b: c })?;
        let width = reflector_width(machine, v.block).min(tau.cols());
        let width = width.min(c.cols().max(NARROWEST_BLOCK_REFLECTOR));
        let mut t = zeros([width, tau.cols()], Order::ColumnMajor)?;
        let mut workspace = zeros::<T>([width, 2 * width], Order::ColumnMajor)?;
        for cols in spans(tau.cols(), width) {
            let (order, tau) = (cols.len(), tau.view::<T>().slice_move(s![0, cols.clone()]));
            let block = v.block.part(cols.start.., cols.clone());
            self.overlaps(block, Block::of_mut(&mut workspace))?;

            // With D = diag(τ) and S the part of VᴴV above its diagonal, (I + DS)T = D. Unlike
            // T⁻¹ = D⁻¹ + S, this holds when some τ are zero.
            let mut system = workspace.slice_mut(s![..order, ..order]);
            for (col, mut column) in system.columns_mut().into_iter().enumerate() {
                column.iter_mut().zip(tau).take(col).for_each(|(entry, &tau)| *entry *= tau);
            }
            let mut t = t.slice_mut(s![..order, cols]);
            t.diag_mut().assign(&tau);
            let a = Block::of(&system).with(Structure::Triangular(Triangle::Upper, Diagonal::Unit));
            let chain = [Factor::Triangular { a: a.into(), inverted: true }];
            self.run_blocked(&Apply { chain: &chain, b: Block::of_mut(&mut t).into() })?;
        }
        Ok(t)
    }

    /// Leaves the upper triangle of VᴴV in the corner of a workspace that is twice as wide.
    fn overlaps<'m>(&mut self, v: Block<'m>, workspace: Block<'m>) -> Result {
        let (order, [zero, one]) = (v.cols(), [Coefficient::ZERO, Coefficient::ONE]);
        let (sum, spare) = workspace.part(..order, ..2 * order).split_cols(order);
        let [sum, term] = [sum, spare].map(|x| x.with(Structure::Hermitian(Triangle::Upper)));
        let gram = |rows: Block<'m>, c: Block<'m>| RankUpdate {
            alpha: one,
            a: rows.h().into(),
            b: None,
            beta: zero,
            c: c.into(),
        };
        let (top, below) = v.with(Factors::UNIT_LOWER).split_rows(order);
        self.copy(top.into(), spare.into())?;
        self.run_blocked(&gram(spare, sum))?;
        for rows in runs_of_rows(below.rows()) {
            self.run_blocked(&gram(below.part(rows, ..), term))?;
            let operands = [term.read_only().into(), sum.into()];
            self.run_blocked(&Pass::new("add", operands, true, move |kernels, [term, sum]| {
                kernels.combine(one, term, one, sum)
            }))?;
        }
        Ok(())
    }
}
