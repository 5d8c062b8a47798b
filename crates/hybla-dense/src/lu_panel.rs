//! The arithmetic inside LU's tasks, for any executor.

use hybla_tile::{Block, Coefficient, DeviceError, Diagonal, Kernels, Triangle};

/// LU of a block by halves, so that nearly all of its flops are level 3.
pub(crate) fn factor(
    kernels: &mut dyn Kernels,
    a: Block,
    pivots: Block,
) -> Result<(), DeviceError> {
    let (steps, narrow) = (pivots.rows(), kernels.narrow_width());
    if steps == a.cols() && steps <= narrow {
        return kernels.factor_narrow(a, pivots);
    }
    // The columns of a wide block beyond its last pivot are only updated.
    let half = if steps < a.cols() { steps } else { (steps / 2).next_multiple_of(narrow) };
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
pub(crate) fn update(
    kernels: &mut dyn Kernels,
    panel: Block,
    pivots: Block,
    columns: Block,
) -> Result<(), DeviceError> {
    kernels.swap_rows(columns, pivots)?;
    eliminate_below(kernels, panel.part(.., ..pivots.rows()), columns)
}

/// One block step of forward substitution with a unit lower trapezoid.
pub(crate) fn eliminate_below(
    kernels: &mut dyn Kernels,
    l: Block,
    columns: Block,
) -> Result<(), DeviceError> {
    let ((diagonal, below), (solved, rest)) =
        (l.split_rows(l.cols()), columns.split_rows(l.cols()));
    kernels.trsm(Triangle::Lower, Diagonal::Unit, diagonal, solved)?;
    kernels.gemm(-Coefficient::ONE, below, solved, Coefficient::ONE, rest)
}
