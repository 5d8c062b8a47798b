//! X ← A⁻¹X by an LU that nobody keeps, so that A only goes up to a device and nothing but X comes down.
//!
//! X is eliminated along with the columns, so the later exchanges need not reach L.

use std::ops::Range;

use hybla_runtime::{Graph, Task, Tile};
use hybla_tile::{Block, Diagonal, Structure, Triangle, spans};

use crate::left_looking::{self, Factorization};
use crate::lu::{panel_task, update_task};
use crate::shapes::BlockColumns;
use crate::{Factor, apply};

/// `scratch` has the shape of the square A, and `pivots` an entry for each row. Neither A nor X may
/// be empty. A zero pivot leaves infinity or NaN in its row of X. The factors never come home,
/// so a device's failure fails the graph.
pub fn lu_solve<'m>(
    graph: &mut Graph<'_, 'm>,
    a: Block<'m>,
    x: Block<'m>,
    [scratch, pivots]: [Block<'m>; 2],
) {
    graph.forgo_recovery();
    let (order, shape) = (a.rows(), BlockColumns::to_factor(graph.machine(), scratch));
    let mut columns_of = |matrix| graph.tile(matrix, [order, shape.width]).row(0);
    let (originals, columns) = (columns_of(a.read_only()), [scratch, x].map(columns_of).concat());
    let elimination = Elimination {
        order,
        originals,
        columns,
        spans: spans(order, shape.width).chain(spans(x.cols(), shape.width)).collect(),
        pivots: spans(order, shape.width).map(|rows| graph.whole(pivots.part(rows, ..))).collect(),
    };
    left_looking::factor(graph, &elimination, shape.capacity);

    graph.wait_until_home();
    let u = scratch.read_only().with(Structure::Triangular(Triangle::Upper, Diagonal::NonUnit));
    apply(graph, &[Factor::Triangular { a: u, inverted: true }], x);
}

struct Elimination {
    order: usize,
    /// A's block columns.
    originals: Vec<Tile>,
    /// The scratch's, and then X's.
    columns: Vec<Tile>,
    spans: Vec<Range<usize>>,
    pivots: Vec<Tile>,
}

impl Factorization for Elimination {
    fn columns(&self) -> &[Tile] {
        &self.columns
    }

    fn originals(&self) -> &[Tile] {
        &self.originals
    }

    fn panels(&self) -> usize {
        self.pivots.len()
    }

    fn rows_needed(&self, k: usize, _j: usize) -> usize {
        self.order - self.spans[k].start
    }

    fn factor_panel(&self, k: usize) -> Task {
        panel_task(self.columns[k], self.pivots[k], [self.rows_needed(k, k), self.spans[k].len()])
    }

    fn update_column(&self, panel: Tile, k: usize, j: usize) -> Task {
        let sizes = [self.rows_needed(k, j), self.spans[k].len(), self.spans[j].len()];
        update_task(panel, self.pivots[k], self.columns[j], sizes)
    }
}
