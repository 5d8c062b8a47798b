//! From a dense square to a band, by the QR of narrow panels.
//!
//! Applying each panel's reflectors at once would pass over the matrix too often. So a *block* of
//! panels gathers its updates: the matrix stands for A − PQᵀ until the block's end, and each
//! product with the stale A is corrected.

use std::ops::Range;

use hybla_tile::{Block, Coefficient, Kernels, Structure, Triangle, spans};

use super::decompose::Problem;
use crate::Factors;
use crate::qr::steps as qr;
use crate::steps::Outcome;
use crate::structured::fill_upper_triangle;

const ONE: Coefficient = Coefficient::ONE;
const ZERO: Coefficient = Coefficient::ZERO;

/// How a matrix is cut.
#[derive(Clone, Copy)]
pub(super) struct Panels {
    pub(super) problem: Problem,
    pub(super) order: usize,
    /// The columns of a panel, which are fewer than the order.
    pub(super) band: usize,
    /// Those of a block, which is made of whole panels.
    pub(super) width: usize,
}

impl Panels {
    /// The columns in which each block's panels begin.
    pub(super) fn blocks(self) -> impl Iterator<Item = Range<usize>> {
        let finished = if self.problem == Problem::Eigen { self.band } else { 0 };
        spans(self.order - finished, self.width)
    }

    /// Column-major, with room for P, Q, a panel and some small matrices.
    pub(super) fn workspace_shape(self) -> [usize; 2] {
        let rows = self.order.max(2 * self.width).max(3 * self.band);
        [(rows.div_ceil(16) | 1) * 16, 4 * self.width + 4 * self.band]
    }

    /// Reduces a block and updates the rest of A, which stores both its triangles. Each panel's
    /// triangular factor goes on the diagonal of its block's square in its side's `t`.
    pub(super) fn reduce_block(
        self,
        kernels: &mut dyn Kernels,
        cols: Range<usize>,
        a: Block,
        t: &[Block],
        workspace: Block,
    ) -> Outcome {
        let Self { order, band, width, .. } = self;
        let (tall, small) = workspace.split_cols(4 * width + band);
        let (p, rest) = tall.part(..order, ..).split_cols(2 * width);
        let (q, weights) = rest.split_cols(2 * width);
        let mut stale = Stale { a, p, q, pending: 0, weights, small };
        let mut end = cols.start;
        for first in cols.clone().step_by(band) {
            end = order.min(first + band);
            let t = |side: usize| t[side].part(first - cols.start.., first..);
            match self.problem {
                Problem::Eigen => stale.reflect_both_sides(kernels, first..end, t(0))?,
                Problem::Svd => {
                    stale.reflect_left(kernels, first, first..end, t(0))?;
                    if end < order {
                        stale = stale.transposed();
                        stale.reflect_left(kernels, end, first..end, t(1))?;
                        stale = stale.transposed();
                    }
                }
            }
        }
        if self.problem == Problem::Svd || !kernels.multiplies_into_triangles() {
            return stale.update(kernels, end, end..order);
        }
        let [p, q] = [p, q].map(|factor| factor.part(end.., ..stale.pending));
        let rest = a.part(end.., end..).with(Structure::Hermitian(Triangle::Lower));
        kernels.subtract_product(p, q.t(), rest)?;
        fill_upper_triangle(kernels, rest)
    }

    /// Copies the finished band into LAPACK's form: the lower one for an eigenproblem, else the upper.
    pub(super) fn copy_band(self, kernels: &mut dyn Kernels, a: Block, to: Block) -> Outcome {
        let Self { order, band, .. } = self;
        kernels.scale(ZERO, to)?;
        let is_lower = self.problem == Problem::Eigen;
        let (whole, short) =
            if is_lower { (0..order - band, order - band..order) } else { (band..order, 0..band) };
        kernels.copy(a.part(.., whole.clone()).diagonals(), to.part(.., whole))?;
        short.into_iter().try_for_each(|col| {
            let (rows, diagonals) = match is_lower {
                true => (col..order, 0..order - col),
                false => (0..col + 1, band - col..band + 1),
            };
            kernels.copy(a.part(rows, col..=col), to.part(diagonals, col..=col))
        })
    }
}

/// A − PQᵀ, where P and Q have so many `pending` columns. Their rows are those of A and Aᵀ.
#[derive(Clone, Copy)]
struct Stale<'b> {
    a: Block<'b>,
    p: Block<'b>,
    q: Block<'b>,
    pending: usize,
    /// The conjugate of the last panel's VT.
    weights: Block<'b>,
    small: Block<'b>,
}

impl Stale<'_> {
    fn transposed(self) -> Self {
        Self { a: self.a.t(), p: self.q, q: self.p, ..self }
    }

    /// Brings some columns up to date, from a row down.
    fn update(&self, kernels: &mut dyn Kernels, top: usize, cols: Range<usize>) -> Outcome {
        let (p, q) =
            (self.p.part(top.., ..self.pending), self.q.part(cols.clone(), ..self.pending));
        kernels.subtract_product(p, q.t(), self.a.part(top.., cols))
    }

    /// Factors a panel, and multiplies the later columns by its Qᴴ.
    fn reflect_left(
        &mut self,
        kernels: &mut dyn Kernels,
        top: usize,
        cols: Range<usize>,
        t: Block,
    ) -> Outcome {
        self.update(kernels, top, cols.clone())?;
        self.pending += self.factor(kernels, top, cols, t)?;
        Ok(())
    }

    /// Factors the panel below a diagonal block, and takes the rest of a Hermitian A to QᴴAQ.
    fn reflect_both_sides(
        &mut self,
        kernels: &mut dyn Kernels,
        cols: Range<usize>,
        t: Block,
    ) -> Outcome {
        let top = cols.end;
        self.update(kernels, cols.start, cols.clone())?;
        let count = self.factor(kernels, top, cols, t)?;

        // QᴴAQ = A − VZᴴ − ZVᴴ, where Z is AVT less half of its part along V.
        let [(v, z), (conj_z, conj_v)] = [self.p, self.q]
            .map(|it| it.part(top.., self.pending..self.pending + 2 * count).split_cols(count));
        let (weights, along) =
            (self.weights.part(top.., ..count), self.small.part(..count, ..count));
        kernels.copy(v.conj(), conj_v)?;
        kernels.gemm(ONE, weights.h(), conj_z, ZERO, along)?;
        kernels.gemm(-ONE / 2.0, conj_v, along, ONE, conj_z)?;
        self.pending += 2 * count;
        kernels.copy(conj_z.conj(), z)
    }

    /// Puts the panel's V after P's pending columns, and after Q's the Y for which Qᴴ takes VYᵀ off
    /// the later columns. Returns the number of reflectors.
    fn factor(
        &self,
        kernels: &mut dyn Kernels,
        top: usize,
        cols: Range<usize>,
        t: Block,
    ) -> Result<usize, hybla_tile::DeviceError> {
        let (panel, later) = (self.a.part(top.., cols.clone()), self.a.part(top.., cols.end..));
        let count = panel.rows().min(panel.cols());
        let (t, side) = (t.part(..count, ..count), self.small.cols());
        // A device multiplies conjugated operands fastest if they are in one order.
        let square = self.small.part(..side, ..);
        qr::factor(kernels, panel, t, if self.a.row_stride() == 1 { square } else { square.t() })?;

        let (p, rest) = self.p.part(top.., ..).split_cols(self.pending);
        let (v, weights) = (rest.part(.., ..count), self.weights.part(top.., ..count));
        kernels.copy(panel.part(.., ..count).with(Factors::UNIT_LOWER), v)?;
        if v.element().is_complex() {
            let plain = self.q.part(top.., self.pending..self.pending + count);
            kernels.gemm(ONE, v, t, ZERO, plain)?;
            kernels.copy(plain.conj(), weights)?;
        } else {
            kernels.gemm(ONE, v, t, ZERO, weights)?;
        }
        let (q, rest) = self.q.part(cols.end.., ..).split_cols(self.pending);
        let (y, overlaps) = (rest.part(.., ..count), self.small.part(..self.pending, ..count));
        kernels.gemm(ONE, later.t(), weights, ZERO, y)?;
        kernels.gemm(ONE, p.t(), weights, ZERO, overlaps)?;
        kernels.subtract_product(q, overlaps, y).map(|()| count)
    }
}
