//! Matrices as people assemble them, and the check of a solve against a known solution.

use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::sparse::{Factors, SparseMatrix};

use super::draws::Draws;
use super::{from_entries, largest};
use crate::harness::{Matrix, Number, widen};

/// Triplets, whose duplicates add up.
#[derive(Clone)]
pub struct Model {
    pub order: usize,
    pub entries: Vec<(usize, usize, Complex64)>,
}

impl Model {
    pub fn new<V: Into<Complex64>>(
        order: usize,
        entries: impl IntoIterator<Item = (usize, usize, V)>,
    ) -> Self {
        Self { order, entries: Vec::new() }.with(entries)
    }

    /// A periodic stencil, from the offset and the value of each point.
    pub fn ring<V: Into<Complex64> + Copy>(order: usize, stencil: &[(isize, V)]) -> Self {
        let row = |i: usize| {
            let col = move |offset| (i + order).wrapping_add_signed(offset) % order;
            stencil.iter().map(move |&(offset, value)| (i, col(offset), value))
        };
        Self::new(order, (0..order).flat_map(row))
    }

    /// The Laplacian of a grid with no boundary condition, and with weights that must be rounded.
    pub fn neumann([width, height]: [usize; 2]) -> Self {
        let entries = edges([width, height]).flat_map(|(i, j)| {
            let weight = ((3 * i + j) % 7 + 3) as f64 / 7.0;
            [(i, i, weight), (j, j, weight), (i, j, -weight), (j, i, -weight)]
        });
        Self::new(width * height, entries)
    }

    /// With more entries, and as many more unknowns as they need.
    pub fn with<V: Into<Complex64>>(
        mut self,
        more: impl IntoIterator<Item = (usize, usize, V)>,
    ) -> Self {
        for (row, col, value) in more {
            self.order = self.order.max(row.max(col) + 1);
            self.entries.push((row, col, value.into()));
        }
        self
    }

    /// With another one as a second diagonal block.
    pub fn beside(self, other: &Self) -> Self {
        let (first, order) = (self.order, self.order + other.order);
        let moved = other.entries.iter().map(|&(i, j, value)| (first + i, first + j, value));
        Self { order, ..self.with(moved) }
    }

    pub fn map(
        &self,
        change: impl Fn(usize, usize, Complex64) -> (usize, usize, Complex64),
    ) -> Self {
        Self::new(self.order, self.entries.iter().map(|&(i, j, value)| change(i, j, value)))
    }

    pub fn adjoint(&self) -> Self {
        self.map(|i, j, value| (j, i, value.conj()))
    }

    pub fn sparse<T: Number>(&self) -> SparseMatrix<T> {
        from_entries(self.order, self.entries.iter().map(|&(i, j, v)| (i, j, T::narrow(v))))
    }

    pub fn times(&self, x: &Matrix) -> Matrix {
        let mut product = Matrix::zeros(x.dim());
        for &(row, col, value) in &self.entries {
            product.row_mut(row).scaled_add(value, &x.row(col));
        }
        product
    }

    /// Solves with A and with Aᴴ for a known solution, whose error must be at most so many ε.
    #[track_caller]
    pub fn assert_solves<T: Number>(&self, factors: &Factors<T>, most: f64) {
        let x = known::<T>(self.order);
        let [b, adjoint_b] = [self, &self.adjoint()].map(|a| a.times(&x).mapv(T::narrow));
        for solution in [factors.solve(&b), factors.solve_adjoint(&adjoint_b)].map(Result::unwrap) {
            let error = largest(&(widen(&solution.x) - &x)) / T::EPSILON;
            assert!(error <= most, "{error} ε, {factors:?}");
            assert!(solution.componentwise_error <= 16.0 * T::EPSILON, "{factors:?}");
        }
    }
}

/// The pairs of neighbours in a grid.
pub fn edges([width, height]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
    (0..width * height).flat_map(move |i| {
        let right = (i % width + 1 < width).then_some((i, i + 1));
        right.into_iter().chain((i / width + 1 < height).then_some((i, i + width)))
    })
}

/// One column, whose entries are exact in any precision.
pub fn known<T: Number>(order: usize) -> Matrix {
    let mut draws = Draws::new(order);
    Array2::from_shape_simple_fn((order, 1), || draws.entry::<T>())
}
