//! `hybla bench tasks`: what the scheduler costs for each task.

use hybla::Runtime;
use hybla::ndarray::Array2;
use hybla::tasks::{Task, TaskGraph};
use hybla_check::{Row, Run};
use serde_json::json;

use super::{Bench, Options};
use crate::console;
use crate::failure::Result;

/// Each pattern, and the tiles that its tasks write in turn. With more tiles than the scheduler has
/// tasks in flight, no task waits for another.
const PATTERNS: [(&str, usize); 2] = [("independent", 8192), ("chain", 1)];
/// Keeps each tile's counter on cache lines of its own.
const TILE_WIDTH: usize = 16;

pub fn run(options: &Options, counts: &[usize]) -> Result {
    let mut bench = Bench::start(options, counts.len() * PATTERNS.len(), "")?;
    let cases = PATTERNS.into_iter().flat_map(|pattern| counts.iter().map(move |&n| (pattern, n)));
    for ((pattern, tiles), n) in cases {
        if console::is_closed() {
            break;
        }
        let name = format!("{pattern} tasks with n = {n}");
        let all =
            bench.measure(&name, 0.0, 0.0, |runtime| Ok(stream(runtime, n, tiles.min(n))?))?;
        let (Run { seconds, gpu_share, residual, .. }, runs) = (all[0].median(), all[0].runs.len());
        let row = Row::new("pattern", 12, pattern)
            .cell("tasks", 11, n)
            .cell("seconds", 11, format!("{seconds:.6}"))
            .cell("us per task", 12, format!("{:.3}", 1e6 * seconds / n as f64))
            .cell("runs", 6, runs);
        let record = json!({
            "op": "tasks",
            "n": n,
            "seconds": seconds,
            "gflops": 0.0,
            "gpu_share": gpu_share,
            "residual": residual,
            "pattern": pattern,
            "seconds_per_task": seconds / n as f64,
            "runs": runs,
        });
        bench.output.result(row, &record)?;
    }
    Ok(())
}

/// Streams tasks that only count themselves. The residual is how far the counts are off.
fn stream(runtime: &Runtime, count: usize, tiles: usize) -> hybla::Result<Run> {
    let (mut counters, mut graph) = (Array2::<f64>::zeros((tiles, TILE_WIDTH)), TaskGraph::new());
    let grid = graph.tiles_mut(&mut counters, (1, TILE_WIDTH))?;
    let report = graph.stream_on(runtime, |tasks| {
        (0..tiles).cycle().take(count).try_for_each(|tile| {
            tasks.submit(Task::new([], [grid.at(tile, 0)], |[], [mut row]| row[[0, 0]] += 1.0))
        })
    })?;
    let error = |tile| (counters[[tile, 0]] - (count - tile).div_ceil(tiles) as f64).abs();
    Ok(Run::reported(&report, (0..tiles).map(error).sum()))
}
