//! Tells where the latest calls ran, since not every routine returns a report.

use std::collections::VecDeque;
use std::time::Instant;

use hybla_device::fork::PerProcess;
use hybla_device::sync::Mutex;
use pyo3::prelude::*;

use super::Work;

/// Far more than one replaced function makes.
const CALLS_KEPT: usize = 64;

/// With the time at which each ended.
static CALLS: PerProcess<Mutex<VecDeque<(Instant, Work)>>> =
    PerProcess::at_load(Mutex::new(VecDeque::new()));

#[pyfunction]
pub fn keep_recent_work() {
    hybla::internal::observe_calls(|report| {
        let on_devices = report.flops() * report.gpu_share();
        let work = (report.flops() - on_devices, on_devices, report.fallback().map(Into::into));
        let mut calls = CALLS.own().lock();
        calls.truncate(CALLS_KEPT);
        calls.push_front((Instant::now(), work));
    });
}

/// That of the calls which ended in the last `seconds`, on any thread.
#[pyfunction]
pub fn recent_work(seconds: f64) -> Vec<Work> {
    let calls = CALLS.own().lock();
    let recent = calls.iter().take_while(|(ended, _)| ended.elapsed().as_secs_f64() <= seconds);
    recent.map(|(_, work)| work.clone()).collect()
}
