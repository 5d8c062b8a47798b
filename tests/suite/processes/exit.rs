//! A process may end while its threads are calling, and may call as it ends.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hybla::ndarray::{Array1, Array2, s};
use hybla::num_complex::Complex64;
use hybla::{Devices, Runtime};

use super::set_deadline;
use super::workload::{DENSE, product};
use crate::gemm::check_exact;
use crate::harness::{Backend, backend, in_own_process, start_run, this_run};

on_backends!(while_eight_threads_are_calling: inline, emulated_split; gpu_split, gpu_default_tiles);
on_backends!(while_the_devices_start: emulated_default_tiles; gpu_default_tiles);

const LAST_WORDS: &str = "about to exit";

/// Even runs return from `main` after `prepare`, and odd ones call `exit` on another thread.
fn exits_silently(runs: usize, prepare: impl FnOnce(usize)) {
    if let Some(run) = this_run() {
        set_deadline();
        prepare(run);
        println!("{LAST_WORDS}");
        if run % 2 == 1 {
            drop(thread::spawn(|| std::process::exit(0)).join());
        }
        return;
    }
    for run in 0..runs {
        let child = start_run(run).wait_with_output().unwrap();
        let [output, errors] =
            [child.stdout, child.stderr].map(|text| String::from_utf8(text).unwrap());
        let is_clean = child.status.success() && output.contains(LAST_WORDS) && errors.is_empty();
        assert!(is_clean, "run {run}: {}\n{output}{errors}", child.status);
    }
}

fn while_eight_threads_are_calling(backend: Backend) {
    exits_silently(40, |run| {
        let runtime = backend.builder(8).build().unwrap();
        let n = match backend.tile {
            Some(_) => 40,
            None if backend.is_gpu() => 1500,
            None => 150,
        };
        let (announce, calls) = mpsc::channel();
        for routine in DENSE.into_iter().cycle().take(8) {
            let (runtime, announce) = (runtime.clone(), announce.clone());
            thread::spawn(move || {
                loop {
                    routine(&runtime, n, &|| _ = announce.send(()));
                }
            });
        }
        assert_eq!(calls.iter().take(9 + run).count(), 9 + run);
    });
}

fn while_the_devices_start(backend: Backend) {
    exits_silently(16, |run| {
        let (devices, step) = match backend.is_gpu() {
            true => (Devices::Auto, Duration::from_millis(50)),
            false => (backend.devices.clone(), Duration::from_micros(100)),
        };
        let runtime = backend.builder(8).devices(devices).build().unwrap();
        thread::spawn(move || product(&runtime, 300, &|| {}));
        thread::sleep(step * run as u32);
    });
}

/// The CPU's kernels choose their loops by which of these operands are contiguous.
fn multiply_by_strided_vectors(runtime: &Runtime) {
    let (a, x) = (Array2::<f64>::ones((100, 200)), Array1::ones(200));
    for a in [a.slice(s![.., ..100]), a.slice(s![.., ..100]).reversed_axes(), a.slice(s![.., ..;2])]
    {
        let mut y = Array1::zeros(200);
        runtime.gemm(1.0, &a, &x.slice(s![..;2]), 0.0, &mut y.slice_mut(s![..;2])).unwrap();
        assert_eq!(y, Array1::from_iter([100.0, 0.0].into_iter().cycle().take(200)));
    }
}

/// This destructor runs after those of the kernels' own thread-locals.
#[test]
fn a_destructor_of_a_thread_local_may_call() {
    struct Last(Runtime, mpsc::Sender<()>);
    impl Drop for Last {
        fn drop(&mut self) {
            check_exact::<Complex64>(&self.0, [37, 41, 35], 2);
            product(&self.0, 150, &|| {});
            multiply_by_strided_vectors(&self.0);
            self.1.send(()).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::Cell<Option<Last>> = const { std::cell::Cell::new(None) });
    in_own_process(|| {
        let (announce, done) = mpsc::channel();
        thread::spawn(|| {
            let runtime = backend::inline().builder(8).build().unwrap();
            LAST.set(Some(Last(runtime.clone(), announce)));
            check_exact::<Complex64>(&runtime, [37, 41, 35], 1);
            product(&runtime, 150, &|| {});
        });
        done.recv().unwrap();
    });
}
