//! QR's panels, and block reflectors Q = I − VTVᴴ.

use std::ops::Range;

use hybla_tile::{Block, Coefficient, Kernels, Leaf, spans};

use crate::Factors;
use crate::steps::{Outcome, halve};

const ONE: Coefficient = Coefficient::ONE;
const ZERO: Coefficient = Coefficient::ZERO;

/// The workspace for applying `width` reflectors to `cols` columns, or for factoring that many.
pub(crate) fn workspace_shape(width: usize, cols: usize) -> [usize; 2] {
    [width, width + 2 * cols]
}

/// Factors `a`, and fills the square `t`, whose order is the number of reflectors.
pub(crate) fn factor(kernels: &mut dyn Kernels, a: Block, t: Block, workspace: Block) -> Outcome {
    let (left, beyond) = a.split_cols(t.cols());
    kernels.scale(ZERO, t)?;
    factor_by_halves(kernels, left, t, workspace)?;
    reflect(kernels, left, t.h(), beyond, workspace)
}

fn factor_by_halves(kernels: &mut dyn Kernels, a: Block, t: Block, workspace: Block) -> Outcome {
    let (width, leaf) = (a.cols(), kernels.leaf_width(Leaf::Qr, &a));
    if width <= leaf {
        return kernels.qr_leaf(a, t);
    }
    let half = halve(width, leaf);
    let ((left, right), t_left, t_right) =
        (a.split_cols(half), t.part(..half, ..half), t.part(half.., half..));
    factor_by_halves(kernels, left, t_left, workspace)?;
    reflect(kernels, left, t_left.h(), right, workspace)?;
    factor_by_halves(kernels, right.part(half.., ..), t_right, workspace)?;
    join(kernels, a, t, half, workspace)
}

/// Completes a T that has only the squares of panels of this width on its diagonal.
pub(crate) fn join_panels(
    kernels: &mut dyn Kernels,
    v: Block,
    t: Block,
    width: usize,
    workspace: Block,
) -> Outcome {
    if v.cols() <= width {
        return Ok(());
    }
    let half = halve(v.cols(), width);
    join_panels(kernels, v.part(.., ..half), t.part(..half, ..half), width, workspace)?;
    join_panels(kernels, v.part(half.., half..), t.part(half.., half..), width, workspace)?;
    join(kernels, v, t, half, workspace)
}

/// Two block reflectors become one, whose T has −T₁(V₁ᴴV₂)T₂ in its corner.
fn join(kernels: &mut dyn Kernels, v: Block, t: Block, half: usize, workspace: Block) -> Outcome {
    let (width, (left, right)) = (v.cols(), v.split_cols(half));
    let (t_left, t_right) = (t.part(..half, ..half), t.part(half.., half..));
    let (corner, scaled) = (t.part(..half, half..), workspace.part(..half, half..width));
    let (top, below) = explicit(kernels, right.part(half.., ..), workspace)?;
    kernels.gemm(ONE, left.part(half..width, ..).h(), top, ZERO, corner)?;
    add_overlaps(kernels, left.part(width.., ..), below, corner, scaled)?;
    kernels.gemm(ONE, corner, t_right, ZERO, scaled)?;
    kernels.gemm(-ONE, t_left, scaled, ZERO, corner)
}

/// C ← (I − VTVᴴ)C, with V below the diagonal of `v`. Pass Tᴴ to apply Qᴴ.
pub(crate) fn reflect(
    kernels: &mut dyn Kernels,
    v: Block,
    t: Block,
    c: Block,
    workspace: Block,
) -> Outcome {
    if c.is_empty() {
        return Ok(());
    }
    let (width, cols) = (v.cols(), c.cols());
    let (projected, weighted) = workspace.part(..width, width..width + 2 * cols).split_cols(cols);
    let ((v_top, v_below), (c_top, c_below)) =
        (explicit(kernels, v, workspace)?, c.split_rows(width));
    kernels.gemm(ONE, v_top.h(), c_top, ZERO, projected)?;
    add_overlaps(kernels, v_below, c_below, projected, weighted)?;
    kernels.gemm(ONE, t, projected, ZERO, weighted)?;
    kernels.subtract_product(v_top, weighted, c_top)?;
    kernels.subtract_product(v_below, weighted, c_below)
}

/// The runs of rows that a sum over a tall matrix should take one by one, each from zero.
///
/// A product adds its terms to one running sum, so its error grows with their number. Runs of
/// about the square root keep both the sum in a run and the sum of the runs short.
pub(super) fn runs_of_rows(rows: usize) -> impl Iterator<Item = Range<usize>> {
    const SHORTEST: usize = 1 << 14;
    spans(rows, (16 * rows.isqrt()).max(SHORTEST).next_multiple_of(1024))
}

/// sum ← sum + VᴴC. It may overwrite `spare`, which has the sum's shape.
fn add_overlaps(
    kernels: &mut dyn Kernels,
    v: Block,
    c: Block,
    sum: Block,
    spare: Block,
) -> Outcome {
    for rows in runs_of_rows(v.rows()) {
        let is_first = rows.start == 0;
        let (v, c) = (v.part(rows.clone(), ..), c.part(rows, ..));
        if is_first {
            kernels.gemm(ONE, v.h(), c, ONE, sum)?;
        } else {
            kernels.gemm(ONE, v.h(), c, ZERO, spare)?;
            kernels.combine(ONE, spare, ONE, sum)?;
        }
    }
    Ok(())
}

/// V's top square with its ones and zeros written out, in the workspace's corner, and the rest.
fn explicit<'b>(
    kernels: &mut dyn Kernels,
    v: Block<'b>,
    workspace: Block<'b>,
) -> Result<(Block<'b>, Block<'b>), hybla_tile::DeviceError> {
    let (top, below) = v.with(Factors::UNIT_LOWER).split_rows(v.cols());
    let written_out = workspace.part(..v.cols(), ..v.cols());
    kernels.copy(top, written_out).map(|()| (written_out, below))
}
