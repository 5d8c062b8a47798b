//! Reductions to real tridiagonal and bidiagonal form, which run on the cores alone.
//!
//! A Hermitian matrix becomes QTQᴴ. A general square one becomes QBPᵀ with an upper bidiagonal B,
//! so that P is to Aᵀ what Q is to A. The result is *condensed* into two columns of `f64`: the
//! diagonal, and the entries beside it.

mod chase;
mod one_stage;
mod passes;
mod sweeps;
#[cfg(test)]
mod tests;

use super::Team;
use super::simd::with_vectors;
use crate::Block;

/// Reduces the lower triangle of a column-major A, as `sytd2`. The reflectors lie below the first
/// subdiagonal, and `tau` is a row for them.
pub fn tridiagonalize(a: Block, tau: Block, condensed: Block) {
    check_one_stage(&a, &condensed);
    with_vectors!(a.element(), one_stage::tridiagonalize(a, tau, condensed));
}

/// Reduces a square column-major A. Q's reflectors lie below its diagonal, and P's below the first
/// subdiagonal of Aᵀ. Each has a row of τ.
pub fn bidiagonalize(a: Block, taus: [Block; 2], condensed: Block) {
    check_one_stage(&a, &condensed);
    with_vectors!(a.element(), one_stage::bidiagonalize(a, taus, condensed));
}

/// Reduces a Hermitian band, whose columns each begin on the diagonal, as in LAPACK's lower form.
///
/// `storage` must hold zeros, and receives the [`Sweeps`](crate::Sweeps) of Q unless it is empty.
pub fn chase_to_tridiagonal(team: &dyn Team, band: Block, storage: Block, condensed: Block) {
    with_vectors!(band.element(), chase::to_tridiagonal(team, band, storage, condensed));
}

/// Reduces an upper band with a real first entry, whose columns each end on the diagonal, as in
/// LAPACK's upper form. The storages are those of Q and P.
pub fn chase_to_bidiagonal(team: &dyn Team, band: Block, storages: [Block; 2], condensed: Block) {
    with_vectors!(band.element(), chase::to_bidiagonal(team, band, storages, condensed));
}

fn check_one_stage(a: &Block, condensed: &Block) {
    assert!(a.rows() == a.cols() && a.is_column_major() && condensed.rows() == a.rows());
}
