//! Your own tasks on Hybla's scheduler. One kind turns two matrices of components into magnitudes,
//! with a CPU body and a CUDA kernel. The other finds each tile's peak, and has a CPU body only.
//!
//! Run it with `cargo run --release --example custom_task`.

use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering};

use hybla::ndarray::{Array2, ArrayRef2, Zip};
use hybla::tasks::{Launch, Task, TaskGraph, Tile};
use hybla::{ExecutorKind, Runtime};

const PTX: &str = include_str!("custom_task.ptx");
const THREADS_PER_BLOCK: u32 = 128;
const SHAPE: (usize, usize) = (2000, 3000);
const TILE: (usize, usize) = (512, 1024);

static LAUNCHES: AtomicUsize = AtomicUsize::new(0);

fn main() -> Result<(), Box<dyn Error>> {
    // So little arithmetic would not repay its transfers, and Hybla would keep it on the CPU.
    let runtime = Runtime::builder().gpu_share(1.0).build()?;

    let x = Array2::from_shape_fn(SHAPE, |(i, j)| i as f64 - 0.25 * j as f64);
    let mut y = Array2::from_shape_fn(SHAPE, |(i, j)| (i * j % 1009) as f64);
    let expected = Zip::from(&x).and(&y).map_collect(|&x, &y| magnitude(x, y));
    let mut peaks = Array2::zeros((SHAPE.0.div_ceil(TILE.0), SHAPE.1.div_ceil(TILE.1)));

    let mut graph = TaskGraph::new();
    let (xs, ys) = (graph.tiles(&x, TILE)?, graph.tiles_mut(&mut y, TILE)?);
    let peak_of = graph.tiles_mut(&mut peaks, (1, 1))?;
    for i in 0..ys.down() {
        for j in 0..ys.across() {
            let entries = ys.rows(i).len() * ys.cols(j).len();
            graph.submit(magnitudes(xs.at(i, j), ys.at(i, j)).flops(4.0 * entries as f64))?;
            // This reads what the last task writes, so it runs after it, wherever that ran.
            graph.submit(Task::new([ys.at(i, j)], [peak_of.at(i, j)], |[y], [mut out]| {
                out.fill(peak(&y));
            }))?;
        }
    }
    let report = graph.run_on(&runtime)?;
    let launches = LAUNCHES.load(Ordering::Relaxed);
    println!("{report}\nthe CUDA body ran for {launches} of {} tiles", peaks.len());

    if y != expected || peak(&peaks) != peak(&expected) {
        return Err("the result is wrong".into());
    }
    let has_gpu = report.executors().iter().any(|executor| executor.kind == ExecutorKind::Gpu);
    if has_gpu && launches == 0 {
        return Err("there is a GPU, but the CUDA body never ran".into());
    }
    println!("every magnitude is right, and the largest is {:.3}", peak(&peaks));
    Ok(())
}

/// Overwrites each entry of Y with the magnitude of (x, y).
fn magnitudes(x: Tile, y: Tile) -> Task<f64, 1, 1> {
    let task =
        Task::new([x], [y], |[x], [mut y]| y.zip_mut_with(&x, |y, &x| *y = magnitude(x, *y)));
    task.cuda(|stream, [x], [y]| {
        let grid = [(y.cols as u32).div_ceil(THREADS_PER_BLOCK), y.rows as u32, 1];
        let launch = Launch::new(PTX, "magnitude", grid, [THREADS_PER_BLOCK, 1, 1]);
        // SAFETY: the kernel takes two tiles of one shape, stays inside them and writes only Y.
        unsafe { stream.launch(launch, &[(&raw const x).cast(), (&raw const y).cast()]) }?;
        LAUNCHES.fetch_add(1, Ordering::Relaxed);
        Ok(())
    })
}

fn magnitude(x: f64, y: f64) -> f64 {
    (x * x + y * y).sqrt()
}

fn peak(magnitudes: &ArrayRef2<f64>) -> f64 {
    magnitudes.fold(0.0, |peak, &entry| entry.max(peak))
}
