//! Calls and transfers from many threads.

use std::sync::Barrier;
use std::thread;

use hybla::Runtime;
use rayon::prelude::*;

use crate::gemm::check_exact;
use crate::harness::backend::TILE;
use crate::harness::{Backend, Layout, Rig};
use crate::lu;
use crate::panels::check_cheaply;

on_backends!(cpu_workers_fetch_what_the_device_worker_wrote: emulated_split; gpu_split);
on_backends!(many_threads_multiply_while_one_factors:
    inline, scheduled, emulated, emulated_split, emulated_automatic; gpu, gpu_split
);
on_backends!(many_threads_compete_for_device_memory: emulated_tight; gpu_tight);
on_backends!(calls_inside_a_rayon_pool: inline, scheduled, emulated_split; gpu_split);

const MULTIPLIERS: usize = 32;

/// With half of the updates on each side, block columns cross the link again and again.
fn cpu_workers_fetch_what_the_device_worker_wrote(backend: Backend) {
    const COLUMNS: usize = 48;
    let n = COLUMNS * TILE;
    for report in check_cheaply::<f64>(&Rig::new::<f64>(&backend), (n, n)) {
        let bytes: u64 = report.executors().iter().map(|device| device.bytes_downloaded).sum();
        let fetches = bytes as usize / (n * TILE * size_of::<f64>());
        assert!(fetches >= COLUMNS + 200, "{fetches} block columns came down:\n{report}");
        assert!(report.executors()[0].tasks >= 200, "{report}");
    }
}

/// Runs `body` on `count` threads that all start together.
fn at_once(count: usize, body: &(dyn Fn(usize) + Sync)) {
    let start = &Barrier::new(count);
    thread::scope(|scope| {
        for index in 0..count {
            scope.spawn(move || {
                start.wait();
                body(index);
            });
        }
    });
}

fn many_threads_multiply_while_one_factors(backend: Backend) {
    let rig = &Rig::new::<f64>(&backend);
    at_once(MULTIPLIERS + 1, &|index| {
        for round in 0..3 {
            let seed = (index * 3 + round) as u64;
            if index == MULTIPLIERS {
                lu::check_in_place::<f64>(rig, (150, 150), Layout::RowMajor, seed);
            } else {
                rig.assert_placement(&check_exact::<f64>(rig, [20 + index, 40, 33], seed), 0);
            }
        }
    });
}

/// A call that finds the memory taken runs on the CPU, so only the results are certain.
fn many_threads_compete_for_device_memory(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let runtime: &Runtime = &rig;
    at_once(MULTIPLIERS, &|index| drop(check_exact::<f64>(runtime, [50, 40, 70], index as u64)));
    rig.assert_placement(&check_exact::<f64>(runtime, [50, 40, 70], 0), 0);
}

fn calls_inside_a_rayon_pool(backend: Backend) {
    let rig = &Rig::new::<f64>(&backend);
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            (0..4).into_par_iter().for_each(|seed| {
                // Too large to run inline, so the pool's thread really waits.
                rig.assert_placement(&check_exact::<f64>(rig, [130, 130, 130], seed), 0);
                lu::check_in_place::<f64>(rig, (50, 50), Layout::ColumnMajor, seed);
            });
        });
    }
}
