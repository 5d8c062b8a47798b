//! Seeded random matrices.

use hybla_tile::{Block, Order, Scalar, try_zeros};
use ndarray::{Array2, ArrayRef2, Axis, ShapeBuilder};
use num_complex::Complex64;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::ENTRIES_PER_JOB;

/// A matrix as [`fill_random`] leaves it, or `None` when the system refuses the memory.
pub fn random_matrix<T: Scalar>(
    shape: (usize, usize),
    column_major: bool,
    seed: u64,
) -> Option<Array2<T>> {
    let entries = try_zeros(shape.0.checked_mul(shape.1)?)?;
    let mut matrix = Array2::from_shape_vec(shape.set_f(column_major), entries).ok()?;
    fill_random(&mut matrix, seed);
    Some(matrix)
}

/// Draws real and imaginary parts from [−1, 1). The same seed, shape and order give the same matrix.
pub fn fill_random<T: Scalar>(matrix: &mut ArrayRef2<T>, seed: u64) {
    let lines = Axis(usize::from(Block::of(matrix).order() == Order::ColumnMajor));
    let is_complex = size_of::<T>() > size_of::<T::Real>();
    let lines_per_job = ENTRIES_PER_JOB.div_ceil(matrix.len_of(Axis(1 - lines.0)).max(1));
    let lines = matrix.axis_iter_mut(lines).into_par_iter().with_min_len(lines_per_job);
    lines.enumerate().for_each(|(index, mut line)| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(32) ^ index as u64);
        let mut draw = || 2.0 * random.random::<f64>() - 1.0;
        line.map_inplace(|entry| {
            *entry =
                T::from_coefficient(Complex64::new(draw(), if is_complex { draw() } else { 0.0 }))
        });
    });
}

/// Gives a square matrix from [`fill_random`] a real diagonal well outside the spectrum of the rest,
/// so that either triangle is well conditioned, by itself or as half of a positive definite matrix.
pub fn strengthen_diagonal<T: Scalar>(matrix: &mut ArrayRef2<T>) {
    let pivot = strong_diagonal(matrix.nrows());
    matrix.diag_mut().fill(pivot);
}

/// The entry that [`strengthen_diagonal`] writes in a matrix of this order.
pub fn strong_diagonal<T: Scalar>(order: usize) -> T {
    T::from_coefficient((2.0 * (order as f64).sqrt() + 2.0).into())
}
