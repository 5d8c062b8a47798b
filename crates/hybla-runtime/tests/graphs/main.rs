//! Task graphs on the CPU and on emulated devices, against sequential execution.

mod background_start;
mod device_faults;
mod layers;
mod panics;
mod program;
mod random_graphs;
mod residents;
mod simulated;

use std::sync::Arc;

use hybla_device::emulated::{Emulation, Monitor};
use hybla_runtime::{Devices, Engine, Settings};

/// An engine that schedules even the smallest graph.
fn engine(
    emulations: Vec<Emulation>,
    threads: usize,
    share: Option<f64>,
    device_memory: Option<usize>,
) -> Engine {
    let devices = if emulations.is_empty() { Devices::None } else { Devices::Emulated(emulations) };
    Engine::new(Settings {
        devices,
        threads,
        share,
        tile: Some(1),
        device_memory,
        ..Settings::default()
    })
    .unwrap()
}

fn emulations(count: usize, seed: u64) -> Vec<Emulation> {
    vec![Emulation { seed, ..Emulation::default() }; count]
}

fn monitored(count: usize, seed: u64) -> (Vec<Emulation>, Vec<Arc<Monitor>>) {
    let watch = |emulation| {
        let monitor = Arc::<Monitor>::default();
        (Emulation { monitor: Some(Arc::clone(&monitor)), ..emulation }, monitor)
    };
    emulations(count, seed).into_iter().map(watch).unzip()
}
