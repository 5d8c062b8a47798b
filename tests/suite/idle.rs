//! An idle runtime uses no CPU.

use std::fs;
use std::time::Duration;

use crate::gemm::Product;
use crate::harness::{Backend, Layout, Rig, in_own_process};

on_backends!(every_thread_goes_to_sleep: scheduled, emulated_split; gpu_split);

/// For each of the runtime's threads, its state and how often it has been scheduled.
fn activity() -> Vec<Vec<String>> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let is_relevant = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches:");
    statuses
        .filter(|status| status.starts_with("Name:\thybla-"))
        .map(|status| status.lines().filter(is_relevant).map(Into::into).collect())
        .collect()
}

/// A thread that spun would never be asleep, and one that polled would keep being scheduled.
fn every_thread_goes_to_sleep(backend: Backend) {
    in_own_process(|| {
        let rig = Rig::unshared::<f64>(&backend);
        Product::new([70, 53, 100], [Layout::RowMajor; 3]).check::<f64>(&rig);
        let is_still = || {
            let before = activity();
            std::thread::sleep(Duration::from_millis(300));
            assert_eq!(before.len(), backend.threads + backend.device_count());
            before == activity() && before.iter().all(|thread| thread[0].contains("sleeping"))
        };
        assert!((0..100).any(|_| is_still()), "{:?}", activity());
    });
}
