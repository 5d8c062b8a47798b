//! The number of workers can change while a runtime is in use.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hybla::Error;

use crate::gemm::check_exact;
use crate::harness::{Backend, Rig, backend, in_own_process};

on_backends!(calls_survive_changes: inline, scheduled, emulated_split; gpu_split);

/// How often each worker has been scheduled, once they all sleep.
fn switches_at_rest() -> Vec<(String, String)> {
    let read = || {
        let tasks = fs::read_dir("/proc/self/task").unwrap();
        let statuses =
            tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
        let of_worker = |status: String| {
            let index = status.lines().next()?.strip_prefix("Name:\thybla-cpu-")?.to_owned();
            let lines = status
                .lines()
                .filter(|line| line.contains("ctxt_switches") || line.starts_with("State"));
            Some((index, lines.collect()))
        };
        let mut workers: Vec<(String, String)> = statuses.filter_map(of_worker).collect();
        workers.sort();
        workers
    };
    loop {
        let before = read();
        std::thread::sleep(Duration::from_millis(50));
        if before == read() && before.iter().all(|(_, lines)| lines.contains("sleeping")) {
            return before;
        }
    }
}

#[test]
fn workers_beyond_the_number_are_not_started_or_stay_asleep() {
    in_own_process(|| {
        let rig = Rig::unshared::<f64>(&backend::scheduled());
        let multiply_on = |threads| {
            rig.set_threads(threads).unwrap();
            check_exact::<f64>(&rig, [100, 100, 100], 1);
            switches_at_rest()
        };
        assert_eq!([1, 3].map(|threads| multiply_on(threads).len()), [1, 3]);
        let [before, after] = [1, 1].map(multiply_on);
        assert!(before[0] != after[0] && before[1..] == after[1..], "{before:?}\n{after:?}");
    });
}

#[test]
fn the_number_is_checked_and_capped() {
    let rig = Rig::unshared::<f64>(&Backend { threads: 1, ..backend::inline() });
    assert!(matches!(rig.set_threads(0), Err(Error::InvalidSetting { name: "threads", .. })));
    rig.set_threads(4096).unwrap();
    assert_eq!(rig.threads(), std::thread::available_parallelism().unwrap().get());
    check_exact::<f64>(&rig, [200, 200, 200], 1);
}

fn calls_survive_changes(backend: Backend) {
    let (rig, is_done) = (Rig::unshared::<f64>(&backend), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let callers = [1, 2].map(|seed| {
            let rig = &rig;
            scope.spawn(move || {
                (0..20).for_each(|_| drop(check_exact::<f64>(rig, [130, 90, 110], seed)))
            })
        });
        scope.spawn(|| {
            for threads in [1, 3, 2].into_iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
                rig.set_threads(threads).unwrap();
                std::thread::sleep(Duration::from_micros(300));
            }
        });
        let outcomes = callers.map(|caller| caller.join());
        is_done.store(true, Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
}
