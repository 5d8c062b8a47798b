//! The loop that inverses and the explicit Q share.
//!
//! A block column of the result starts from the factor's column in the same place, and then takes
//! one step with each later column of the factor. So it needs none of the earlier ones, and the
//! result may overwrite the factor. A finished column goes home while the next is computed.

use std::ops::Range;

use hybla_runtime::{Access, Cost, Graph, Task, Tile};
use hybla_tile::{Block, Kernels, Structure, spans};

use crate::Outcome;
use crate::shapes::{BlockColumns, slabs};

/// A column's steps follow each other, so one column's small kernels run beside another's products.
const ABREAST: usize = 2;

/// The block columns of X that are computed together. A factor that fits on a device stays there
/// while they pass in pairs. Otherwise as many as fit stay, and the factor streams past them.
pub(crate) fn groups(graph: &Graph, x: Block, width: usize, factor: Block) -> Vec<Range<usize>> {
    let (machine, count) = (graph.machine(), x.cols().div_ceil(width));
    let room = BlockColumns::with_width(machine, x, width).capacity;
    let needed = match factor.structure() {
        _ if graph.is_mirrored(&factor) => 0,
        Structure::General => factor.cols().div_ceil(width),
        _ => factor.cols().div_ceil(width).div_ceil(2),
    };
    // The rest is for the columns that are under way, and for workspaces.
    let room = room - room / 4;
    match needed + 2 * ABREAST <= room {
        true => spans(count, ABREAST).collect(),
        false => slabs(count, room).collect(),
    }
}

/// Each column `k` of the factor, with each column `j` of a group that needs it. A column's own
/// step comes last, since it may overwrite what the others read.
pub(crate) fn steps_of(group: Range<usize>, count: usize) -> impl Iterator<Item = (usize, usize)> {
    let Range { start, end } = group;
    (start..count).flat_map(move |k| (start..end.min(k + 1)).map(move |j| (k, j)))
}

/// A task that works in place on a column. If there is an original, it first copies that into the
/// column's bottom left corner, and the body must write the rest.
pub(crate) fn first_task(
    cost: Cost,
    column: Tile,
    original: Option<Tile>,
    others: &[Access],
    body: impl Fn(&mut dyn Kernels, Block, &[Block]) -> Outcome + Send + Sync + 'static,
) -> Task {
    let own = if original.is_some() { column.overwrite() } else { column.update() };
    let accesses: smallvec::SmallVec<[Access; 5]> =
        [own].into_iter().chain(others.iter().copied()).chain(original.map(Tile::read)).collect();
    let count = others.len();
    Task::with_slice(cost, &accesses, move |kernels, blocks| {
        let (column, (others, original)) = (blocks[0], blocks[1..].split_at(count));
        if let [original] = *original {
            let corner = column.part(column.rows() - original.rows().., ..original.cols());
            kernels.copy(original, corner)?;
        }
        body(kernels, column, others)
    })
}
