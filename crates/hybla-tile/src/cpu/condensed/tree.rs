//! Multiplies out some columns of the vectors, from the top merge down to the dense squares.

use super::layout::{Factor, Layout, matrix_in, reinterpreted};
use crate::cpu::scratch::padded_pitch;
use crate::{Block, Coefficient, DeviceError, Element, Kernels, Secular, spans};

/// The rows of a merge's matrix that are generated at a time.
const PANEL_ROWS: usize = 1024;

/// The factors of an orthogonal matrix, whose numbers are kept apart so that they can travel.
pub struct Tree {
    pub(super) kind: Secular,
    pub(super) layout: Layout,
}

impl Tree {
    /// What [`write`](Self::write) needs for this many columns, or for fewer.
    pub fn workspace_shape(&self, cols: usize) -> [usize; 2] {
        if self.layout.merges.is_empty() {
            return [1, 1];
        }
        let pitch = pitch_of(cols);
        [self.layout.order + self.panel_len().div_ceil(pitch), pitch]
    }

    /// The real ones in writing this many real columns. A complex column counts as two.
    pub fn multiply_adds(&self, cols: usize) -> f64 {
        let merges = below_top(&self.layout.merges).map(|merge| merge.kept);
        let orders = merges.chain(below_top(&self.layout.squares).map(|square| square.rows.len()));
        (self.layout.order + orders.map(|order| order * order).sum::<usize>()) as f64 * cols as f64
    }

    /// Fills the row-major X with the vectors from `first` on.
    ///
    /// `numbers` is this tree's [`Vectors::numbers`](super::Vectors::numbers) as a column. The
    /// workspace is row-major and contiguous, and has X's element.
    pub fn write(
        &self,
        kernels: &mut dyn Kernels,
        numbers: Block,
        first: usize,
        x: Block,
        workspace: Block,
    ) -> Result<(), DeviceError> {
        let (layout, numbers) = (&self.layout, numbers.read_only());
        assert_eq!((numbers.rows(), numbers.element()), (layout.len, Element::F64));
        assert!(x.rows() == layout.order && x.is_writable() && x.t().is_column_major());
        let wanted = layout.sorted_roots(numbers).part(first..first + x.cols(), ..);
        for square in layout.squares.iter().filter(|square| square.is_top) {
            let (rows, slots) = (square.rows.clone(), wanted.part(.., ..1));
            kernels.pick_columns(square.square(numbers), rows.start, slots, x.part(rows, ..))?;
        }
        if layout.merges.is_empty() || x.is_empty() {
            return Ok(());
        }

        // Each merge leaves its halves' coefficients in `below`, and uses its rows of X on the way.
        let (real_x, spare) = (real_parts(x), as_column(real_parts(workspace)));
        let pitch = pitch_of(x.cols()) * (real_x.cols() / x.cols());
        let below = matrix_in(spare, 0, [real_x.cols(), layout.order], pitch).t();
        let panel = |shape: [usize; 2]| {
            matrix_in(spare, layout.order * pitch, shape, padded_pitch::<f32>(shape[0]))
        };
        let (one, zero) = (Coefficient::ONE, Coefficient::ZERO);
        for merge in &layout.merges {
            let ([poles, roots, moves], kept) = (merge.tables(numbers), merge.kept);
            let slots = merge.rows.start..merge.rows.start + kept;
            let [whole, out, below] =
                [x, real_x, below].map(|all| all.part(merge.rows.clone(), ..));
            if merge.is_top {
                kernels.secular_vectors(self.kind, poles.part(..kept, ..), wanted, slots, whole)?;
            } else {
                for rows in spans(kept, PANEL_ROWS) {
                    let (poles, roots) = (poles.part(rows.clone(), ..), roots.part(..kept, ..));
                    let panel = panel([kept, rows.len()]).t();
                    kernels.secular_vectors(self.kind, poles, roots, slots.clone(), panel)?;
                    kernels.gemm(one, panel, below.part(..kept, ..), zero, out.part(rows, ..))?;
                }
                kernels.copy(below.part(kept.., ..), out.part(kept.., ..))?;
            }
            // SAFETY: deflation moved each of the merge's rows once, in whole chains.
            unsafe { kernels.undo_deflation(moves, out, below) }?;
        }
        for factor in below_top(&layout.squares) {
            let (mut square, rows) = (factor.square(numbers), factor.rows.clone());
            if x.element().is_single_precision() {
                let rounded = panel([rows.len(); 2]);
                kernels.copy(square, rounded)?;
                square = rounded;
            }
            kernels.gemm(one, square, below.part(rows.clone(), ..), zero, real_x.part(rows, ..))?;
        }
        Ok(())
    }

    fn panel_len(&self) -> usize {
        let merges = below_top(&self.layout.merges).map(|merge| merge.kept);
        let orders = merges.chain(below_top(&self.layout.squares).map(|square| square.rows.len()));
        orders.map(|order| padded_pitch::<f32>(order) * order.min(PANEL_ROWS)).max().unwrap_or(0)
    }
}

fn below_top(factors: &[Factor]) -> impl Iterator<Item = &Factor> {
    factors.iter().filter(|factor| !factor.is_top)
}

fn pitch_of(cols: usize) -> usize {
    if cols < 64 { cols.max(1) } else { padded_pitch::<f32>(cols) }
}

/// A row-major block as real numbers, with two columns for a complex one.
fn real_parts(block: Block) -> Block {
    assert!(block.is_writable() && block.t().is_column_major());
    let real = if block.element().is_single_precision() { Element::F32 } else { Element::F64 };
    let parts = block.element().bytes() / real.bytes();
    let pitch = if block.rows() > 1 { block.row_stride() as usize } else { block.cols() };
    // SAFETY: these are the same bytes.
    unsafe { reinterpreted(block, real, [parts * block.cols(), block.rows()], parts * pitch) }.t()
}

/// All entries of a contiguous block from [`real_parts`].
fn as_column(block: Block) -> Block {
    assert_eq!(block.row_stride(), block.cols() as isize);
    let len = block.rows() * block.cols();
    // SAFETY: these are the same bytes.
    unsafe { reinterpreted(block, block.element(), [len, 1], len) }
}
