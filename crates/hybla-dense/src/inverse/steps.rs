//! The arithmetic of L⁻¹ and LᴴL, in place on lower trapezoids.

use hybla_tile::{Block, Coefficient, Diagonal, Kernels, Structure, Triangle};

use crate::steps::{Outcome, halve};
use crate::structured::{self, leaf_order, multiply_into, multiply_step, set_to_identity};

const ONE: Coefficient = Coefficient::ONE;
pub(super) const LOWER: Structure = Structure::Triangular(Triangle::Lower, Diagonal::NonUnit);
pub(super) const UNIT_UPPER: Structure = Structure::Triangular(Triangle::Upper, Diagonal::Unit);
const HERMITIAN: Structure = Structure::Hermitian(Triangle::Lower);

/// The first step of LX = I on a block column that starts on the diagonal: its square is inverted,
/// and the rows below become the right-hand sides for the rest of L.
///
/// The workspace has the transpose's order, and room for a triangular product with the transpose.
pub(super) fn invert(kernels: &mut dyn Kernels, l: Block, workspace: Block) -> Outcome {
    let (width, leaf) = (l.cols(), leaf_order(kernels, &l));
    if l.rows() > width {
        let (square, below) = l.split_rows(width);
        invert(kernels, square, workspace)?;
        // A solve with the square would be as fast, but its condition would enter the residual.
        multiply_step(kernels, square.t(), below.t(), workspace)?;
        return kernels.scale(-ONE, below);
    }
    if width <= leaf {
        let inverse = workspace.part(..width, ..width).t();
        set_to_identity(kernels, inverse)?;
        kernels.trsm(l, inverse)?;
        return kernels.copy(inverse, l);
    }
    let half = halve(width, leaf);
    let rest = l.part(half.., half..);
    invert(kernels, l.part(.., ..half), workspace)?;
    kernels.trsm(rest, l.part(half.., ..half))?;
    invert(kernels, rest, workspace)
}

/// The workspace for [`gram`] and [`multiply_by_adjoint`] on block columns of this width.
pub(super) fn gram_workspace_shape(width: usize) -> [usize; 2] {
    structured::workspace_shape(width, width)
}

/// Overwrites the square at the top of such a block column with its part of LᴴL.
pub(super) fn gram(kernels: &mut dyn Kernels, l: Block, workspace: Block) -> Outcome {
    let (width, leaf) = (l.cols(), leaf_order(kernels, &l));
    if l.rows() > width {
        let (square, below) = l.split_rows(width);
        gram(kernels, square, workspace)?;
        return multiply_into(
            kernels,
            ONE,
            below.h(),
            below,
            ONE,
            square.with(HERMITIAN),
            workspace,
        );
    }
    if width <= leaf {
        let (full, spare) = workspace.part(..width, ..2 * width).split_cols(width);
        kernels.copy(l, full)?;
        let zero = Coefficient::ZERO;
        return multiply_into(kernels, ONE, full.h(), full, zero, l.with(HERMITIAN), spare);
    }
    let half = halve(width, leaf);
    let rest = l.part(half.., half..);
    gram(kernels, l.part(.., ..half), workspace)?;
    multiply_by_adjoint(kernels, rest, l.part(half.., ..half), workspace)?;
    gram(kernels, rest, workspace)
}

/// Overwrites the first rows of B with LᴴB, for a block column of L and the same rows of B.
pub(super) fn multiply_by_adjoint(
    kernels: &mut dyn Kernels,
    l: Block,
    b: Block,
    workspace: Block,
) -> Outcome {
    let ((square, below), (b_top, b_below)) = (l.split_rows(l.cols()), b.split_rows(l.cols()));
    multiply_step(kernels, square.h(), b_top, workspace)?;
    kernels.gemm(ONE, below.h(), b_below, ONE, b_top)
}

/// Fills a general square above its diagonal with the adjoint of what lies below.
pub(super) fn mirror(kernels: &mut dyn Kernels, a: Block) -> Outcome {
    kernels.copy(a.h(), a.with(UNIT_UPPER))
}
