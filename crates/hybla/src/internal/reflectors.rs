//! Block reflectors, from our own QR or from the vectors and τ of any other.

use hybla_dense::Factor;
use hybla_runtime::Steps;
use hybla_tile::{Block, Coefficient, Order, Structure, spans};
use ndarray::{Array2, s};

use super::{Job, on_caller};
use crate::allocate::zeros;
use crate::cancellation::on_this_thread;
use crate::invocation::Invocation;
use crate::operand::Source;
use crate::{Diagonal, Error, Result, Scalar, Triangle};

/// Forming T costs in proportion to its order, so for few columns it is kept this small.
const NARROWEST_BLOCK: usize = 8;

/// The Q of a QR factorization.
pub struct Reflectors<'v, T> {
    v: Block<'v>,
    /// The triangular factors of the block reflectors, side by side.
    t: Array2<T>,
}

impl<T: Scalar> Reflectors<'_, T> {
    /// Q, to be applied.
    pub fn q(&self) -> Factor<'_> {
        Factor::Reflectors { v: self.v, t: Block::of(&self.t), adjoint: false }
    }

    /// The τ of each reflector.
    pub fn tau(&self) -> impl Iterator<Item = T> {
        (0..self.t.ncols()).map(|col| self.t[[col % self.t.nrows(), col]])
    }
}

impl Job<'_> {
    /// Overwrites A with R and the reflectors' vectors.
    pub fn qr<'a, T: Scalar>(&mut self, a: Block<'a>) -> Result<Reflectors<'a, T>> {
        let (operands, steps) = ([Source::plain(a)], a.rows().min(a.cols()));
        let multiply_adds = hybla_dense::qr_multiply_adds(a.rows(), a.cols());
        let step = Invocation::new("qr", &[], multiply_adds, &operands);
        let step = Invocation { steps: Steps::Searched(steps), ..step };
        let mut t = zeros([self.block_width(&step, a)?, steps], a.order())?;
        let target = Block::of_mut(&mut t);
        self.run(&step, |graph| hybla_dense::qr(graph, a.into(), target))?;
        Ok(Reflectors { v: a.read_only(), t })
    }

    /// Groups the reflectors below the diagonal of `v` into blocks that suit a product with C.
    pub fn reflectors<'v, T: Scalar>(
        &mut self,
        v: Block<'v>,
        tau: &[T],
        c: Block,
    ) -> Result<Reflectors<'v, T>> {
        let multiply_adds = (2 * v.rows() - v.cols()) as f64 * v.cols() as f64 * c.cols() as f64;
        let operands = [c, v].map(Source::plain);
        let width =
            self.block_width(&Invocation::new("apply", &[], multiply_adds, &operands), v)?;
        let width = width.min(c.cols().max(NARROWEST_BLOCK));
        let mut t = zeros([width, tau.len()], Order::ColumnMajor)?;
        let mut workspace = zeros::<T>([width, 2 * width], Order::ColumnMajor)?;
        for cols in spans(tau.len(), width) {
            let (order, tau) = (cols.len(), &tau[cols.clone()]);
            self.overlaps(v.part(cols.start.., cols.clone()), Block::of_mut(&mut workspace))?;

            // With D = diag(τ) and S the part of VᴴV above its diagonal, (I + DS)T = D. Unlike
            // T⁻¹ = D⁻¹ + S, this holds when some τ are zero.
            let mut system = workspace.slice_mut(s![..order, ..order]);
            for (col, mut column) in system.columns_mut().into_iter().enumerate() {
                column.iter_mut().zip(&tau[..col]).for_each(|(entry, &tau)| *entry *= tau);
            }
            let mut t = t.slice_mut(s![..order, cols]);
            t.diag_mut().iter_mut().zip(tau).for_each(|(entry, &tau)| *entry = tau);
            let a = Block::of(&system).with(Structure::Triangular(Triangle::Upper, Diagonal::Unit));
            self.apply(&[Factor::Triangular { a, inverted: true }], Block::of_mut(&mut t))?;
        }
        Ok(Reflectors { v, t })
    }

    /// Leaves the upper triangle of VᴴV in the corner of a workspace that is twice as wide.
    fn overlaps(&mut self, v: Block, workspace: Block) -> Result<()> {
        let (order, one) = (v.cols(), Coefficient::ONE);
        let (overlaps, written_out) = workspace.part(..order, ..2 * order).split_cols(order);
        let overlaps = overlaps.with(Structure::Hermitian(Triangle::Upper));
        let (top, below) =
            v.with(Structure::Triangular(Triangle::Lower, Diagonal::Unit)).split_rows(order);
        on_this_thread(|kernels| kernels.copy(top, written_out))?;
        self.rank_update(one, written_out.h(), None, Coefficient::ZERO, overlaps)?;
        let term = written_out.with(overlaps.structure());
        for rows in hybla_dense::steps::qr::runs_of_rows(below.rows()) {
            self.rank_update(one, below.part(rows, ..).h(), None, Coefficient::ZERO, term)?;
            on_this_thread(|kernels| kernels.combine(one, term, one, overlaps))?;
        }
        Ok(())
    }

    fn block_width(&self, step: &Invocation, v: Block) -> Result<usize> {
        let machine_for =
            |request| self.runtime.engine.machine_for(request).map_err(Error::from_runtime);
        let machine = match machine_for(self.request(step)) {
            Err(Error::ThreadRefused { .. }) => machine_for(on_caller(step)),
            machine => machine,
        };
        Ok(hybla_dense::qr_reflector_rows(machine?, v))
    }
}
