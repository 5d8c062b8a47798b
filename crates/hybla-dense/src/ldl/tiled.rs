//! LDLᵀ as tasks.
//!
//! A pivot may come from any column that is left, so a panel needs all of them in one place. Once
//! a device can hold them, they are one tile, with a task for each panel and its update. Until then
//! the host factors the panels, and only the updates are cut into tiles.

use hybla_runtime::{Cost, DeviceHandle, Graph, Steps, Task};
use hybla_tile::{Block, Order};

use super::steps::{self, Update, panels, remainder, workspace_shape};
use crate::cholesky::multiply_adds;
use crate::shapes::{BlockColumns, is_one_task};
use crate::structured;
use crate::tuning::{LDL_PANELS_ON_DEVICES, WIDEST_LDL_PANEL_ON_DEVICES, ldl_panel_width};

/// `workspace` lies on the host.
pub(super) fn factor<'m>(
    graph: &mut Graph<'_, 'm>,
    a: Block<'m>,
    pivots: Block<'m>,
    workspace: Block<'m>,
) {
    let (order, machine) = (a.rows(), graph.machine());
    if order == 0 {
        return;
    }
    if is_one_task(machine) {
        let [a, pivots, workspace] = [a, pivots, workspace].map(|block| graph.whole(block));
        return graph.submit(Task::new(
            Cost::panel(multiply_adds(order), Steps::Searched(order)),
            [a.update(), pivots.update(), workspace.overwrite()],
            |kernels, [a, pivots, workspace]| steps::factor(kernels, a, pivots, workspace),
        ));
    }
    let width = ldl_panel_width(order).min(machine.forced_tile.unwrap_or(usize::MAX));
    for cols in panels(order, width) {
        let (a, pivots) = (remainder(a, cols.start), pivots.part(cols.start.., ..));
        let narrower = width.min(WIDEST_LDL_PANEL_ON_DEVICES);
        if suits_one_tile(graph, &a, narrower) {
            return factor_as_one_tile(graph, a, pivots, narrower);
        }
        factor_panel_on_host(graph, a, pivots.part(..cols.len(), ..), workspace);
        graph.wait_until_home();
        update_in_tiles(graph, Update::after(a, cols.len(), workspace));
        graph.wait_until_home();
        if graph.failure().is_some() {
            return;
        }
    }
}

/// A forced split would carry the tile to and fro.
fn suits_one_tile(graph: &Graph, a: &Block, width: usize) -> bool {
    let machine = graph.machine();
    let workspaces = [workspace_shape(a.rows(), width), structured::workspace_shape(a.rows(), 0)]
        .map(|[rows, cols]| rows * cols * a.element().bytes());
    let matrix = if graph.is_mirrored(a) { None } else { Some(a.packed_bytes()) };
    let leases = workspaces.into_iter().chain(matrix).chain([a.rows() * size_of::<u64>()]);
    let bytes: usize = leases.map(DeviceHandle::lease_size).sum();
    LDL_PANELS_ON_DEVICES && !machine.forced_split && bytes + bytes / 64 <= machine.device_memory
}

fn factor_as_one_tile<'m>(
    graph: &mut Graph<'_, 'm>,
    a: Block<'m>,
    pivots: Block<'m>,
    width: usize,
) {
    let (order, by_columns) = (a.rows(), if a.order() == Order::ColumnMajor { a } else { a.t() });
    let accesses = [
        graph.whole(a).update(),
        graph.whole(pivots).update(),
        graph.workspace(&by_columns, workspace_shape(order, width)).overwrite(),
        graph.workspace(&a, structured::workspace_shape(order, 0)).overwrite(),
    ];
    for (index, cols) in panels(order, width).enumerate() {
        let work = multiply_adds(order - index * width) - multiply_adds(order - cols.end);
        let cost = Cost::panel(work, Steps::Searched(cols.len()));
        graph.submit(Task::new(cost, accesses, move |kernels, [a, pivots, workspace, square]| {
            let a = remainder(a, cols.start);
            steps::factor_panel(kernels, a, pivots.part(cols.clone(), ..), workspace)?;
            Update::after(a, cols.len(), workspace).apply(kernels, square)
        }));
    }
}

fn factor_panel_on_host<'m>(
    graph: &mut Graph<'_, 'm>,
    a: Block<'m>,
    pivots: Block<'m>,
    workspace: Block<'m>,
) {
    let (order, width) = (a.rows() as f64, pivots.rows());
    let cost = Cost::panel(order * (width as f64).powi(2) / 2.0, Steps::Searched(width));
    let [a, pivots, workspace] = [a, pivots, workspace].map(|block| graph.whole(block));
    let accesses = [a.update(), pivots.update(), workspace.overwrite()];
    let task = Task::new(cost, accesses, |kernels, [a, pivots, workspace]| {
        steps::factor_panel(kernels, a, pivots, workspace)
    });
    graph.submit(task.on_host_if(true));
}

fn update_in_tiles<'m>(graph: &mut Graph<'_, 'm>, Update { x, y, c }: Update<'m>) {
    if c.is_empty() {
        return;
    }
    let (side, depth) = (BlockColumns::to_apply(graph.machine(), c).width, x.cols());
    let [x, y] = [x, y].map(|block| graph.tile(block, [side, depth]));
    let tiles = graph.tile(c, [side, side]);
    for j in 0..tiles.across() {
        let width = tiles.cols(j).len();
        let square = graph.workspace(&c, structured::workspace_shape(width, 0));
        for i in j..tiles.down() {
            let entries = (tiles.rows(i).len() * width) as f64 / if i == j { 2.0 } else { 1.0 };
            let cost = Cost::parallel(entries * depth as f64);
            let (x, y, c) = (x.at(i, 0).read(), y.at(j, 0).read(), tiles.at(i, j).update());
            let task = if i == j {
                Task::new(cost, [x, y, c, square.overwrite()], |kernels, [x, y, c, square]| {
                    Update { x, y, c }.apply(kernels, square)
                })
            } else {
                Task::new(cost, [x, y, c], |kernels, [x, y, c]| {
                    kernels.subtract_product(x, y.t(), c)
                })
            };
            graph.submit(task.named("update"));
        }
    }
}
