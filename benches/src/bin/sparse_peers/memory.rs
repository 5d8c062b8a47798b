//! How far the process's resident size rises, as Linux counts it.

pub struct Baseline {
    bytes: f64,
}

impl Baseline {
    /// Forgets the peak so far. `None` where the system cannot.
    pub fn now() -> Option<Self> {
        // Freed memory that stayed resident would be reused without being counted.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it only returns unused pages to the system, and may be called at any time.
        unsafe {
            libc::malloc_trim(0);
        }
        const RESET_PEAK: &str = "5";
        std::fs::write("/proc/self/clear_refs", RESET_PEAK).ok()?;
        Some(Self { bytes: status_bytes("VmRSS:")? })
    }

    pub fn peak_bytes_above(&self) -> Option<f64> {
        Some((status_bytes("VmHWM:")? - self.bytes).max(0.0))
    }
}

fn status_bytes(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
}
