//! LU's panels and updates.

use hybla_tile::{Block, Kernels, Leaf};

use crate::Factors;
use crate::steps::{Outcome, halve};
use crate::structured::solve_step;

/// Factors a block column, with as many pivots as `pivots` has room for.
pub fn factor(kernels: &mut dyn Kernels, a: Block, pivots: Block) -> Outcome {
    let (steps, leaf) = (pivots.rows(), kernels.leaf_width(Leaf::Lu, &a));
    if steps == a.cols() && steps <= leaf {
        return kernels.lu_leaf(a, pivots);
    }
    // The columns of a wide block beyond its last pivot are only updated.
    let half = if steps < a.cols() { steps } else { halve(steps, leaf) };
    let ((left, right), (early, late)) = (a.split_cols(half), pivots.split_rows(half));
    factor(kernels, left, early)?;
    update(kernels, left, early, right)?;
    if !late.is_empty() {
        factor(kernels, right.part(half.., ..), late)?;
        kernels.swap_rows(left.part(half.., ..), late)?;
    }
    Ok(())
}

/// Applies a factored panel to columns on its right. Both start at the panel's first diagonal row.
pub fn update(kernels: &mut dyn Kernels, panel: Block, pivots: Block, columns: Block) -> Outcome {
    kernels.swap_rows(columns, pivots)?;
    let l = panel.part(.., ..pivots.rows()).with(Factors::UNIT_LOWER);
    solve_step(kernels, l, columns)
}
