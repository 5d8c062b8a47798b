//! Eliminates a front of a positive definite matrix.

use hybla_tile::{Block, Diagonal, Scalar, Structure, Triangle};

use super::Front;
use crate::Result;
use crate::factorization::dense::Dense;

/// Stops at the first pivot that is not safely positive, and the front is then of no use.
pub(super) fn eliminate<T: Scalar>(
    front: &mut Front<T>,
    border: Block,
    dense: &mut Dense,
) -> Result {
    let (summed, least) = (front.rows.len(), front.negligible.sqrt());
    dense.cholesky(front.panel.block_mut().part(..summed, ..))?;
    let is_safe = |&col: &usize| front.panel[[col, col]].to_coefficient().re > least;
    front.eliminated = (0..summed).take_while(is_safe).count();
    if front.eliminated < summed {
        return Ok(());
    }
    let (square, below) = front.panel.block_mut().split_rows(summed);
    // below ← below·L⁻ᴴ, transposed.
    dense.solve(
        square.with(Structure::Triangular(Triangle::Lower, Diagonal::NonUnit)).conj(),
        below.t(),
    )?;
    dense.subtract_square(below, border)
}
