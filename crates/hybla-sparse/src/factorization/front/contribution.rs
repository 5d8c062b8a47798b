//! What is left of a front for its parent.

use hybla_tile::{Buffer, Scalar};

use crate::Result;
use crate::support::buffer;

/// A square of the delayed rows and columns, and then the border.
pub(crate) struct Contribution<T> {
    pub(crate) front: usize,
    /// The delayed rows, in the tree's numbering.
    pub(crate) rows: Vec<u32>,
    /// For LU, the delayed columns. Otherwise it is not read.
    pub(crate) cols: Vec<u32>,
    /// Column-major. Of a symmetric one only the lower triangle means anything.
    pub(crate) values: Buffer<T>,
}

impl<T: Scalar> Contribution<T> {
    /// The arguments are as [`Problem::eliminate`](super::Problem::eliminate) left them, and `cols`
    /// is empty unless that was by LU.
    pub(crate) fn after(
        front: usize,
        eliminated: usize,
        values: &[T],
        [rows, cols]: [&[u32]; 2],
        border: Buffer<T>,
    ) -> Result<Self> {
        let (summed, delayed) = (rows.len(), rows.len() - eliminated);
        if delayed == 0 {
            return Ok(Self { front, rows: Vec::new(), cols: Vec::new(), values: border });
        }
        let rest = border.len().isqrt();
        let (height, order, is_symmetric) = (summed + rest, delayed + rest, cols.is_empty());
        let (panel, upper) = values.split_at(height * summed);
        let mut square = buffer([order; 2])?;
        for (col, target) in square.chunks_exact_mut(order).enumerate() {
            let top = if is_symmetric { col } else { 0 };
            let Some(beyond) = col.checked_sub(delayed) else {
                let column = &panel[(eliminated + col) * height..][eliminated..height];
                target[top..].copy_from_slice(&column[top..]);
                continue;
            };
            if !is_symmetric {
                target[..delayed].copy_from_slice(&upper[beyond * summed..][eliminated..summed]);
            }
            let top = top.max(delayed);
            target[top..].copy_from_slice(&border[beyond * rest..][top - delayed..rest]);
        }
        let [rows, cols] = [rows, cols].map(|all| all.get(eliminated..).unwrap_or(&[]).to_vec());
        Ok(Self { front, rows, cols, values: square })
    }
}
