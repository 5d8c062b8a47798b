//! The tiles that tasks name, and the rules for naming them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hybla_dense::MatrixRef;
use hybla_runtime::{Access, Graph, Tiling};
use smallvec::SmallVec;

use super::require;
use crate::Result;

/// A matrix in a [`TaskGraph`](super::TaskGraph), cut into a grid. The last tiles in each direction may be smaller.
#[derive(Clone, Copy, Debug)]
pub struct Tiles {
    graph: u64,
    matrix: usize,
    grid: Tiling,
}

/// One tile of a matrix in a [`TaskGraph`](super::TaskGraph).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    graph: u64,
    matrix: usize,
    position: (usize, usize),
}

impl Tiles {
    /// Tiles from top to bottom.
    pub fn down(&self) -> usize {
        self.grid.down()
    }

    /// Tiles from left to right.
    pub fn across(&self) -> usize {
        self.grid.across()
    }

    /// The tile in row `i` and column `j` of the grid. Submitting a task checks that it exists.
    pub fn at(&self, i: usize, j: usize) -> Tile {
        Tile { graph: self.graph, matrix: self.matrix, position: (i, j) }
    }

    /// The matrix rows in row `i` of the grid.
    pub fn rows(&self, i: usize) -> Range<usize> {
        self.grid.rows(i)
    }

    /// The matrix columns in column `j` of the grid.
    pub fn cols(&self, j: usize) -> Range<usize> {
        self.grid.cols(j)
    }
}

/// The matrices of one graph. Their tiles are numbered as the runtime will number them, so a task
/// takes its final form as soon as it is submitted.
pub(super) struct Matrices<'m> {
    id: u64,
    cuts: Vec<Cut<'m>>,
    tile_count: usize,
}

struct Cut<'m> {
    source: MatrixRef<'m>,
    tile_shape: [usize; 2],
    grid: Tiling,
}

impl<'m> Matrices<'m> {
    pub(super) fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), cuts: Vec::new(), tile_count: 0 }
    }

    pub(super) fn add(&mut self, source: MatrixRef<'m>, tile_shape: [usize; 2]) -> Result<Tiles> {
        require(!tile_shape.contains(&0), || {
            format!("tiles of {}×{} have no entries", tile_shape[0], tile_shape[1])
        })?;
        require(!source.block.is_conjugated(), || {
            "a body cannot be given a conjugated view".into()
        })?;
        let grid = Tiling::new(self.tile_count, source.shape(), tile_shape);
        let count = grid.down() * grid.across();
        require(count <= usize::MAX - self.tile_count, || "there are too many tiles".into())?;
        self.tile_count += count;
        self.cuts.push(Cut { source, tile_shape, grid });
        Ok(Tiles { graph: self.id, matrix: self.cuts.len() - 1, grid })
    }

    pub(super) fn sources(&self) -> Vec<MatrixRef<'m>> {
        self.cuts.iter().map(|cut| cut.source).collect()
    }

    /// Gives the tiles to a graph that has none yet.
    pub(super) fn declare(&self, graph: &mut Graph<'_, 'm>) {
        for Cut { source, tile_shape, grid } in &self.cuts {
            let declared = graph.tile(source.block, *tile_shape);
            assert!(source.block.is_empty() || declared.at(0, 0) == grid.at(0, 0));
        }
    }

    /// Checks a task's tiles, and lists those it reads before those it writes.
    pub(super) fn accesses(
        &self,
        reads: &[Tile],
        writes: &[Tile],
    ) -> Result<SmallVec<[Access; 8]>> {
        let mut accesses = SmallVec::new();
        for tile in reads {
            accesses.push(self.find(tile)?.read());
        }
        for (index, tile @ Tile { position, .. }) in writes.iter().enumerate() {
            accesses.push(self.find(tile)?.update());
            require(self.cuts[tile.matrix].source.block.is_writable(), || {
                format!("it writes tile {position:?} of a read-only matrix")
            })?;
            require(!reads.contains(tile) && !writes[..index].contains(tile), || {
                format!("it names tile {position:?} twice, and writes it")
            })?;
        }
        Ok(accesses)
    }

    fn find(&self, tile: &Tile) -> Result<hybla_runtime::Tile> {
        let position @ (i, j) = tile.position;
        require(tile.graph == self.id, || format!("tile {position:?} is from another graph"))?;
        let grid = &self.cuts[tile.matrix].grid;
        require(i < grid.down() && j < grid.across(), || {
            format!("tile {position:?} is outside a grid of {}×{}", grid.down(), grid.across())
        })?;
        Ok(grid.at(i, j))
    }
}
