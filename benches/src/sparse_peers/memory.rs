//! How far the process's resident size rises, as Linux counts it.

use hybla_benches::{MemoryStatus, return_freed_pages};

pub struct Baseline {
    bytes: f64,
}

impl Baseline {
    /// Forgets the peak so far. `None` where the system cannot.
    pub fn now() -> Option<Self> {
        // Freed memory that stayed resident would be reused without being counted.
        return_freed_pages();
        const RESET_PEAK: &str = "5";
        std::fs::write("/proc/self/clear_refs", RESET_PEAK).ok()?;
        Some(Self { bytes: MemoryStatus::read().ok()?.bytes("VmRSS")? })
    }

    pub fn peak_bytes_above(&self) -> Option<f64> {
        Some((MemoryStatus::read().ok()?.bytes("VmHWM")? - self.bytes).max(0.0))
    }
}
