//! Eliminates a front of a positive definite matrix.

use hybla_tile::{Block, Diagonal, Scalar, Structure, Triangle};
use ndarray::Array2;

use super::{Front, negligible};
use crate::Result;
use crate::dense::Dense;

/// Stops at the first pivot that is not safely positive, and the front is then of no use.
pub(super) fn eliminate<T: Scalar>(
    front: &mut Front<T>,
    border: &mut Array2<T>,
    dense: &mut Dense,
) -> Result {
    let summed = front.cols.len();
    dense.cholesky(Block::of_mut(&mut front.panel).part(..summed, ..))?;
    let is_safe = |root: &&T| root.to_coefficient().re > negligible::<T>().sqrt();
    front.eliminated = front.panel.diag().iter().take_while(is_safe).count();
    if front.eliminated < summed {
        return Ok(());
    }
    let (square, below) = Block::of_mut(&mut front.panel).split_rows(summed);
    // below ← below·L⁻ᴴ, transposed.
    dense.solve(
        square.with(Structure::Triangular(Triangle::Lower, Diagonal::NonUnit)).conj(),
        below.t(),
    )?;
    dense.subtract_square(below, Block::of_mut(border))
}
