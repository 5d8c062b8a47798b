//! How long things are expected to take, and how much is queued.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hybla_device::DeviceInfo;
use hybla_tile::Element;

use crate::Cost;

/// What one core copies between pageable and pinned memory, and what the link carries at most.
const CORE_BYTES_PER_SECOND: f64 = 5e9;
const LINK_BYTES_PER_SECOND: f64 = 40e9;
/// From the release of a transfer to its first byte.
const TRANSFER_LATENCY: f64 = 30e-6;
const DEVICE_TASK_LATENCY: f64 = 20e-6;
const DEVICE_STEP_LATENCY: f64 = 2.5e-6;
/// A CPU task keeps one more core busy for each this many flops.
const FLOPS_PER_EXTRA_CORE: f64 = 4e6;
/// A CPU panel reaches about this many cores' worth of level-3 speed.
const PANEL_CORES: f64 = 0.4;

/// A task, as far as its duration depends on it.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub(crate) cost: Cost,
    pub(crate) element: Element,
    /// The size of its tiles.
    pub(crate) bytes: usize,
}

impl Demand {
    pub(crate) fn flops(&self) -> f64 {
        self.cost.multiply_adds * self.element.flops_per_multiply_add()
    }
}

/// The speeds that follow from a number of CPU workers.
#[derive(Clone, Copy)]
pub(crate) struct Rates {
    cores: f64,
    core_double_rate: f64,
}

impl Rates {
    pub(crate) fn new(threads: usize) -> Self {
        Self { cores: threads as f64, core_double_rate: core_double_rate() }
    }

    pub(crate) fn team_rate(&self, element: Element) -> f64 {
        self.cores * self.core_double_rate * if element.is_single_precision() { 2.0 } else { 1.0 }
    }

    pub(crate) fn device_rate(device: &DeviceInfo, element: Element) -> f64 {
        if element.is_single_precision() { device.single_rate } else { device.double_rate }
    }

    pub(crate) fn team_seconds(&self, demand: Demand) -> f64 {
        let busy = match demand.cost.serial_steps {
            0 if demand.cost.single_core => 1.0,
            0 => (demand.flops() / FLOPS_PER_EXTRA_CORE).clamp(1.0, self.cores),
            _ => PANEL_CORES,
        };
        let arithmetic = demand.flops() / self.team_rate(demand.element) * self.cores / busy;
        // Reading a tile where it lies is half the traffic of staging it.
        arithmetic.max(demand.bytes as f64 / (2.0 * self.link_rate()))
    }

    pub(crate) fn device_seconds(device: &DeviceInfo, demand: Demand) -> f64 {
        DEVICE_TASK_LATENCY
            + demand.cost.serial_steps as f64 * DEVICE_STEP_LATENCY
            + demand.flops() / Self::device_rate(device, demand.element)
    }

    /// Without the latency, which overlaps with other transfers.
    pub(crate) fn link_seconds(&self, bytes: usize) -> f64 {
        bytes as f64 / self.link_rate()
    }

    pub(crate) fn transfer_seconds(&self, bytes: usize) -> f64 {
        TRANSFER_LATENCY + self.link_seconds(bytes)
    }

    fn link_rate(&self) -> f64 {
        LINK_BYTES_PER_SECOND.min(self.cores * CORE_BYTES_PER_SECOND)
    }
}

fn core_double_rate() -> f64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return 45e9;
    }
    30e9
}

/// The predicted seconds of the unfinished operations on one resource, from all calls.
#[derive(Clone, Default)]
pub(crate) struct Backlog(Arc<AtomicU64>);

impl Backlog {
    pub(crate) fn seconds(&self) -> f64 {
        self.0.load(Ordering::Relaxed) as f64 * 1e-9
    }

    pub(crate) fn charge(&self, seconds: f64) -> Charge {
        let nanoseconds = (seconds * 1e9) as u64;
        self.0.fetch_add(nanoseconds, Ordering::Relaxed);
        Charge { backlog: self.clone(), nanoseconds }
    }
}

/// One operation's part of a backlog.
pub(crate) struct Charge {
    backlog: Backlog,
    nanoseconds: u64,
}

impl Charge {
    pub(crate) fn settle(&self) {
        self.backlog.0.fetch_sub(self.nanoseconds, Ordering::Relaxed);
    }
}
