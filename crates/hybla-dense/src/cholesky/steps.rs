//! Cholesky's panels and updates, on lower trapezoids.

use hybla_tile::{Block, Coefficient, Kernels, Leaf};

use crate::steps::{Outcome, halve};
use crate::structured::multiply_into;

/// Factors a block column that starts on the diagonal.
pub fn factor(kernels: &mut dyn Kernels, a: Block, workspace: Block) -> Outcome {
    let (width, leaf) = (a.cols(), kernels.leaf_width(Leaf::Cholesky, &a));
    if a.rows() > width {
        let (square, below) = a.split_rows(width);
        factor(kernels, square, workspace)?;
        return kernels.cholesky_below(square, below);
    }
    if width <= leaf {
        return kernels.cholesky_leaf(a);
    }
    let half = halve(width, leaf);
    factor(kernels, a.part(.., ..half), workspace)?;
    update(kernels, a.part(half.., ..half), a.part(half.., half..), workspace)?;
    factor(kernels, a.part(half.., half..), workspace)
}

/// Subtracts the share of `l`, the same rows of an earlier block column, from a trapezoid.
pub fn update(kernels: &mut dyn Kernels, l: Block, column: Block, workspace: Block) -> Outcome {
    multiply_into(
        kernels,
        -Coefficient::ONE,
        l,
        l.part(..column.cols(), ..).h(),
        Coefficient::ONE,
        column,
        workspace,
    )
}
