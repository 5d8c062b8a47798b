//! The memory that the soak watches, with the GPUs' as nvidia-smi tells it.

use std::process::Command;
use std::sync::Arc;

use hybla_device::emulated::Monitor;

use crate::{Outcome, memory};

pub const KINDS: [&str; 4] = ["host", "heap", "pinned", "device"];
/// The bytes of each kind.
pub type Sample = [f64; KINDS.len()];

pub struct Gauges {
    /// An emulated device counts its own memory, which lies in the host's.
    emulated: Option<Arc<Monitor>>,
    on_gpus: fn() -> Option<f64>,
    pub device_source: &'static str,
}

impl Gauges {
    /// The GPUs must have been started.
    pub fn new(has_gpu: bool, emulated: Option<Arc<Monitor>>) -> Self {
        // In a container, the driver may list processes under numbers that they do not know.
        let (on_gpus, device_source): (fn() -> _, _) = if emulated.is_some() {
            (|| Some(0.0), "the emulated device's")
        } else if has_gpu && of_this_process().is_some() {
            (of_this_process, "this process's")
        } else if has_gpu && of_all_processes().is_some() {
            (of_all_processes, "that of all processes, since nvidia-smi does not list this one")
        } else {
            (|| Some(0.0), "not measured, for lack of a GPU or of nvidia-smi")
        };
        Self { emulated, on_gpus, device_source }
    }

    pub fn read(&self) -> Outcome<Sample> {
        let locked: f64 = ["VmPin", "VmLck"].into_iter().filter_map(memory::status).sum();
        let census = self.emulated.as_ref().map(|monitor| monitor.census()).unwrap_or_default();
        let emulated = census.device_bytes as f64;
        Ok([
            memory::resident().ok_or("the system does not tell the resident size")? - emulated,
            super::heap::bytes() - emulated,
            locked + (memory::driver_mappings()? + census.pinned_bytes) as f64,
            (self.on_gpus)().ok_or("nvidia-smi has stopped answering")? + emulated,
        ])
    }
}

fn of_this_process() -> Option<f64> {
    query("--query-compute-apps=pid,used_memory", &format!("{}, ", std::process::id()))
}

fn of_all_processes() -> Option<f64> {
    query("--query-gpu=memory.used", "")
}

/// The sum of the figures that follow `prefix` in the answer's lines, in bytes.
fn query(question: &str, prefix: &str) -> Option<f64> {
    let answer =
        Command::new("nvidia-smi").args([question, "--format=csv,noheader,nounits"]).output();
    let answer = String::from_utf8(answer.ok()?.stdout).ok()?;
    let figures = answer.lines().filter_map(|line| line.strip_prefix(prefix)?.parse::<f64>().ok());
    figures.map(|mebibytes| mebibytes * memory::MIB).reduce(|a, b| a + b)
}
