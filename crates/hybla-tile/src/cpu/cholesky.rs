//! Unblocked Cholesky of a small lower triangle.

use num_traits::Float;

use crate::{Block, Scalar};

pub(super) const LEAF_WIDTH: usize = 16;

pub(super) fn cholesky_leaf<T: Scalar>(a: Block) {
    let (order, entries) = (a.rows(), a.entries_mut::<T>());
    let dot = |row: usize, col: usize| {
        (0..col).fold(entries.get(row, col), |sum, k| {
            sum - entries.get(row, k) * entries.get(col, k).conj()
        })
    };
    for col in 0..order {
        let root = Float::sqrt(dot(col, col).re());
        entries.set(col, col, T::from_real(root));
        for row in col + 1..order {
            entries.set(row, col, dot(row, col).times_real(Float::recip(root)));
        }
    }
}
