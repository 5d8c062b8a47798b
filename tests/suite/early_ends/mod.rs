//! Calls that are cancelled, fail or lack memory: they end cleanly, and harm no other call.

mod cancellation;
mod decompositions;
mod host_memory;
mod letting_go;
mod pages;
mod routines;

use std::thread;

use hybla::Runtime;
use hybla::ndarray::Array2;

/// A product that is large enough to be shared with the workers.
#[track_caller]
fn assert_in_service(runtime: &Runtime) {
    let ones = Array2::<f64>::ones((100, 100));
    assert_eq!(runtime.matmul(&ones, &ones), Ok(ones * 100.0));
}

/// Runs `work` while other calls use the same runtime, all of which must succeed.
fn beside_other_calls(runtime: &Runtime, work: impl FnOnce() + Send) {
    thread::scope(|scope| {
        let work = scope.spawn(work);
        while !work.is_finished() {
            assert_in_service(runtime);
        }
    });
}
