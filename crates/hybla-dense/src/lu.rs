//! PA = LU with partial pivoting, on full-height block columns.

use hybla_runtime::{Cost, Graph, Task, Tiling};
use hybla_tile::{Block, Kernels};

use crate::lu_panel;
use crate::shapes::column_width;

/// The multiply-adds in the LU of an `m` × `n` matrix.
pub fn lu_multiply_adds(m: usize, n: usize) -> f64 {
    let (short, long) = (m.min(n) as f64, m.max(n) as f64);
    short * short * (long / 2.0 - short / 6.0)
}

/// Overwrites `a` with its factors in LAPACK's form, and fills `pivots` with min(m, n) distances.
///
/// The order is left-looking: a column is first named when all before it can be finished, which
/// is the order in which they arrive on a device. Look-ahead comes from the dependencies.
pub fn lu_factor<'m>(graph: &mut Graph<'_, 'm>, matrix: Block<'m>, all_pivots: Block<'m>) {
    if matrix.is_empty() {
        return;
    }
    let width = column_width(graph.machine(), matrix.element(), matrix.rows(), matrix.cols());
    let a = graph.tile(matrix, [matrix.rows(), width]);
    let pivots = graph.tile(all_pivots, [width, 1]);
    let panels = pivots.down();
    for j in 0..a.across() {
        for k in 0..j.min(panels) {
            graph.submit(update_column(&a, &pivots, k, j).urgent_if(k + 1 == j));
        }
        if j < panels {
            graph.submit(factor_panel(&a, &pivots, j).urgent_if(true));
        }
    }

    // Columns went home as they were finished, so the later exchanges reach them there. Waiting
    // also keeps each L as the updates read it, for as long as a device could lose their results.
    graph.wait_until_home();
    let later_pivots = graph.whole(all_pivots.read_only());
    for k in 0..panels - 1 {
        let below = pivots.rows(k).end;
        graph.submit(Task::on_host(
            [a.at(0, k).update(), later_pivots.read()],
            move |cpu, [l, pivots]| cpu.swap_rows(l.part(below.., ..), pivots.part(below.., ..)),
        ));
    }
}

fn factor_panel(a: &Tiling, pivots: &Tiling, k: usize) -> Task {
    let top = pivots.rows(k).start;
    let cost =
        Cost::panel(lu_multiply_adds(a.rows(0).end - top, a.cols(k).len()), pivots.rows(k).len());
    Task::new(
        cost,
        [a.at(0, k).update(), pivots.at(k, 0).overwrite()],
        move |kernels, [column, pivots]| lu_panel::factor(kernels, column.part(top.., ..), pivots),
    )
}

fn update_column(a: &Tiling, pivots: &Tiling, k: usize, j: usize) -> Task {
    let (top, steps) = (pivots.rows(k).start, pivots.rows(k).len() as f64);
    let rows = (a.rows(0).end - top) as f64;
    let cost = Cost::parallel((rows - steps / 2.0) * steps * a.cols(j).len() as f64);
    let accesses = [a.at(0, k).read(), pivots.at(k, 0).read(), a.at(0, j).update()];
    Task::new(cost, accesses, move |kernels, [panel, pivots, column]| {
        lu_panel::update(kernels, panel.part(top.., ..), pivots, column.part(top.., ..))
    })
}
