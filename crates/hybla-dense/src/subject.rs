//! The matrix that a factorization overwrites, and where its values come from.

use hybla_runtime::{Graph, Task, Tile};
use hybla_tile::Block;

/// A matrix to factor. A plain block is factored in place.
#[derive(Clone, Copy)]
pub struct Subject<'m> {
    /// What the factors overwrite.
    pub matrix: Block<'m>,
    /// Its values, if it does not hold them yet. The first task that needs a column copies it, so
    /// on the way to a device it never passes through `matrix` on the host.
    pub original: Option<Block<'m>>,
}

impl<'m> From<Block<'m>> for Subject<'m> {
    fn from(matrix: Block<'m>) -> Self {
        Self { matrix, original: None }
    }
}

impl<'m> Subject<'m> {
    pub(crate) fn t(self) -> Self {
        Self { matrix: self.matrix.t(), original: self.original.map(Block::t) }
    }

    /// The original's full-height block columns, if there is one.
    pub(crate) fn original_columns(&self, graph: &mut Graph<'_, 'm>, width: usize) -> Vec<Tile> {
        self.original.map_or_else(Vec::new, |a| graph.tile(a, [a.rows(), width]).row(0))
    }

    /// Submits the one task that factors all of it.
    pub(crate) fn submit_whole(&self, graph: &mut Graph<'_, 'm>, task: impl FnOnce(Tile) -> Task) {
        let (tile, original) = (graph.whole(self.matrix), self.original.map(|a| graph.whole(a)));
        graph.submit(match original {
            Some(original) => task(tile).starting_from(original, tile),
            None => task(tile),
        });
    }
}
