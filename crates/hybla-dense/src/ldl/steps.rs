//! LDLᵀ's panels and updates.

use std::ops::Range;

use hybla_tile::indefinite::runs_backwards;
use hybla_tile::{Block, Coefficient, HeldExceptions, Kernels, spans};

use crate::steps::Outcome;
use crate::structured::multiply_into;
use crate::tuning::ldl_panel_width;

/// The columns of each panel, in the order of elimination. Each has the last of the one before too.
pub(super) fn panels(order: usize, width: usize) -> impl Iterator<Item = Range<usize>> {
    spans(order, width).map(|cols| cols.start.saturating_sub(1)..cols.end)
}

/// Room for any of those panels. Its columns are an odd multiple of 16 entries apart, so that they
/// spread over all sets of a cache.
pub(super) fn workspace_shape(order: usize, width: usize) -> [usize; 2] {
    [(order.div_ceil(16) | 1) * 16, 2 * (width + 1).min(order) + 2]
}

/// What is left of the matrix when so many columns are eliminated.
pub(super) fn remainder(a: Block, eliminated: usize) -> Block {
    let rows = remaining_rows(&a, eliminated);
    a.part(rows.clone(), rows)
}

fn remaining_rows(a: &Block, eliminated: usize) -> Range<usize> {
    if runs_backwards(a) { 0..a.rows() - eliminated } else { eliminated..a.rows() }
}

/// All of the factorization, on the CPU.
pub(super) fn factor(kernels: &mut dyn Kernels, a: Block, pivots: Block, work: Block) -> Outcome {
    panels(a.rows(), ldl_panel_width(a.rows())).try_for_each(|cols| {
        let (a, no_square) = (remainder(a, cols.start), work.part(..0, ..0));
        factor_panel(kernels, a, pivots.part(cols.clone(), ..), work)?;
        Update::after(a, cols.len(), work).apply(kernels, no_square)
    })
}

/// The first columns of what is left.
pub(super) fn factor_panel(
    kernels: &mut dyn Kernels,
    a: Block,
    pivots: Block,
    workspace: Block,
) -> Outcome {
    // The compiler divides complex numbers in vectors, whose spare lanes would trap.
    let _exceptions = HeldExceptions::new();
    kernels.ldl_panel(a, pivots, workspace.part(..a.rows(), ..2 * pivots.rows() + 2))
}

/// C ← C − XYᵀ on the lower triangle of C.
pub(super) struct Update<'m> {
    pub(super) x: Block<'m>,
    pub(super) y: Block<'m>,
    pub(super) c: Block<'m>,
}

impl<'m> Update<'m> {
    /// What a panel of this width leaves to be done.
    pub(super) fn after(a: Block<'m>, width: usize, workspace: Block<'m>) -> Self {
        let columns = workspace.part(remaining_rows(&a, width), ..2 * width).read_only();
        let ((l, w), c) = (columns.split_cols(width), remainder(a, width));
        if runs_backwards(&a) { Self { x: w, y: l, c: c.t() } } else { Self { x: l, y: w, c } }
    }

    /// `square` is the workspace of [`multiply_into`].
    pub(super) fn apply(self, kernels: &mut dyn Kernels, square: Block) -> Outcome {
        let (Self { x, y, c }, one) = (self, Coefficient::ONE);
        if c.is_empty() { Ok(()) } else { multiply_into(kernels, -one, x, y.t(), one, c, square) }
    }
}
