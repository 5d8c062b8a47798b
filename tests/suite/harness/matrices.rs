//! Seeded test matrices.

use hybla::ndarray::{Array2, s};
use hybla::num_complex::Complex64;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::backend::TILE;

pub type Matrix = Array2<Complex64>;

pub const fn complex(re: f64, im: f64) -> Complex64 {
    Complex64::new(re, im)
}

pub fn real(values: Array2<f64>) -> Matrix {
    values.mapv(Complex64::from)
}

pub fn filled(shape: (usize, usize), value: f64) -> Matrix {
    Matrix::from_elem(shape, value.into())
}

/// Both parts lie in [−1, 1).
pub fn random(shape: (usize, usize), seed: u64) -> Matrix {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut draw = || random.random_range(-1.0..1.0);
    Matrix::from_shape_simple_fn(shape, || complex(draw(), draw()))
}

/// Products of these are exact in every precision and every order of summation.
pub fn small_integers(shape: (usize, usize), seed: u64) -> Matrix {
    random(shape, seed).mapv(|entry| complex((4.0 * entry.re).round(), (4.0 * entry.im).round()))
}

/// A matrix of full rank whose elimination is exact, and in which all candidate pivots tie.
///
/// Rows that are each one run of ones make it totally unimodular, so every Schur complement holds
/// only 0 and ±1. Shuffling, and scaling by ±1 or ±i, keep that. Most rows of a tall one are zero,
/// so that the tied rows lie far apart.
pub fn full_of_ties((rows, cols): (usize, usize), is_complex: bool, seed: u64) -> Matrix {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let steps = rows.min(cols);
    let (mut row_order, mut col_order) = (Vec::from_iter(0..rows), Vec::from_iter(0..cols));
    row_order.shuffle(&mut random);
    col_order[..steps].shuffle(&mut random);

    let units = [complex(1.0, 0.0), complex(-1.0, 0.0), Complex64::I, -Complex64::I];
    let units = &units[..if is_complex { 4 } else { 2 }];
    let mut matrix = Matrix::zeros((rows, cols));
    for (index, &row) in row_order.iter().take(3 * steps).enumerate() {
        let (start, unit) = (index % steps, units[random.random_range(0..units.len())]);
        for &col in &col_order[start..=random.random_range(start..cols)] {
            matrix[[row, col]] = unit * units[col % units.len()];
        }
    }
    matrix
}

/// Where a small case lies on the diagonal of a matrix of some order.
#[derive(Clone, Copy, Debug)]
pub struct Embedding {
    pub order: usize,
    pub at: usize,
}

impl Embedding {
    /// The identity, with `case` in its place.
    pub fn embed(self, case: &Matrix) -> Matrix {
        let (mut matrix, span) = (Matrix::eye(self.order), self.at..self.at + case.nrows());
        matrix.slice_mut(s![span.clone(), span]).assign(case);
        matrix
    }

    /// Zeros, with the rows of `case` in their place.
    pub fn embed_rows(self, case: &Matrix) -> Matrix {
        let mut matrix = Matrix::zeros((self.order, case.ncols()));
        matrix.slice_mut(s![self.at..self.at + case.nrows(), ..]).assign(case);
        matrix
    }
}

/// A case alone; in the first tile, across a border, in a middle tile and in the ragged last one.
pub fn embeddings(case_order: usize) -> [Embedding; 5] {
    let order = 3 * TILE + case_order + 2;
    let within = |at| Embedding { order, at };
    let alone = Embedding { order: case_order, at: 0 };
    [alone, within(1), within(TILE - 1), within(TILE + 5), within(order - case_order)]
}
