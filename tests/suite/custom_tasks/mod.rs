//! Users' own tile tasks.

mod effects;
mod failures;
mod multiprocessors;
mod streams;

use hybla::ndarray::Array2;
use hybla::tasks::{Launch, Task, TaskGraph, Tile};
use hybla::{Operand, OperandMut, Report, Result, Runtime};

use crate::harness::small_integers;

const PTX: &str = include_str!("double_and_add.ptx");
const KERNEL: &str = "double_and_add";
const SHAPE: (usize, usize) = (21, 30);
/// The last tiles are ragged in both directions.
const TILE_SHAPE: (usize, usize) = (8, 12);

fn integers(seed: u64) -> Array2<f64> {
    small_integers(SHAPE, seed).mapv(|entry| entry.re)
}

/// B ← 2B + A. Two such tasks do not commute, so the result shows their order.
fn double_and_add(a: Tile, b: Tile) -> Task<f64, 1, 1> {
    Task::new([a], [b], |[a], [mut b]| b.zip_mut_with(&a, |b, a| *b = 2.0 * *b + a)).flops(200.0)
}

fn with_kernel(task: Task<f64, 1, 1>, ptx: &'static str, name: &'static str) -> Task<f64, 1, 1> {
    task.cuda(move |stream, [a], [b]| {
        let launch = Launch::new(ptx, name, [b.rows as u32, 1, 1], [b.cols as u32, 1, 1]);
        // SAFETY: the kernel takes two tiles of one shape, and has one thread for each entry.
        Ok(unsafe { stream.launch(launch, &[(&raw const a).cast(), (&raw const b).cast()]) }?)
    })
}

/// Runs one task for each pair of tiles.
fn run_on_each_tile(
    runtime: &Runtime,
    a: &impl Operand<Elem = f64>,
    b: &mut impl OperandMut<Elem = f64>,
    task: impl Fn(Tile, Tile) -> Task<f64, 1, 1>,
) -> Result<Report> {
    let mut graph = TaskGraph::new();
    let (from, to) = (graph.tiles(a, TILE_SHAPE)?, graph.tiles_mut(b, TILE_SHAPE)?);
    for i in 0..to.down() {
        for j in 0..to.across() {
            graph.submit(task(from.at(i, j), to.at(i, j)))?;
        }
    }
    graph.run_on(runtime)
}

fn with_both_bodies(a: Tile, b: Tile) -> Task<f64, 1, 1> {
    with_kernel(double_and_add(a, b), PTX, KERNEL)
}
