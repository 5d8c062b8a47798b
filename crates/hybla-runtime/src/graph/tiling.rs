//! A matrix cut into a grid of tiles.

use std::ops::Range;

use super::task::Tile;

/// The tiles of one matrix, of which the last in each direction may be smaller.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    first: usize,
    shape: [usize; 2],
    tile_shape: [usize; 2],
}

impl Tiling {
    /// Its tiles are numbered from `first`, column by column.
    pub fn new(first: usize, shape: [usize; 2], tile_shape: [usize; 2]) -> Self {
        Self {
            first,
            shape,
            tile_shape: [0, 1].map(|axis| tile_shape[axis].min(shape[axis]).max(1)),
        }
    }

    /// Tiles from top to bottom.
    pub fn down(&self) -> usize {
        self.shape[0].div_ceil(self.tile_shape[0])
    }

    /// Tiles from left to right.
    pub fn across(&self) -> usize {
        self.shape[1].div_ceil(self.tile_shape[1])
    }

    /// The tile in row `i` and column `j` of the grid.
    pub fn at(&self, i: usize, j: usize) -> Tile {
        assert!(i < self.down() && j < self.across());
        Tile(self.first + i + j * self.down())
    }

    /// The tiles in row `i` of the grid.
    pub fn row(&self, i: usize) -> Vec<Tile> {
        (0..self.across()).map(|j| self.at(i, j)).collect()
    }

    /// The matrix rows in row `i` of the grid.
    pub fn rows(&self, i: usize) -> Range<usize> {
        self.span(0, i)
    }

    /// The matrix columns in column `j` of the grid.
    pub fn cols(&self, j: usize) -> Range<usize> {
        self.span(1, j)
    }

    fn span(&self, axis: usize, index: usize) -> Range<usize> {
        let start = index.saturating_mul(self.tile_shape[axis]).min(self.shape[axis]);
        start..self.shape[axis].min(start + self.tile_shape[axis])
    }
}
