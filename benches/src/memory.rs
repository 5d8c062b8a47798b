//! The process's memory in bytes, as Linux counts it.

use std::fs;

pub const MIB: f64 = (1 << 20) as f64;

/// A figure of `/proc/self/status`, such as `VmLck`. `None` where the system does not tell it.
pub fn status(name: &str) -> Option<f64> {
    figure(&fs::read_to_string("/proc/self/status").ok()?, name)
}

fn figure(status: &str, name: &str) -> Option<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
}

/// The resident size, without what the allocator keeps for reuse.
pub fn resident() -> Option<f64> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only returns unused pages to the system, and may be called at any time.
    unsafe {
        libc::malloc_trim(0);
    }
    status("VmRSS")
}

/// The highest resident size so far.
pub fn peak() -> f64 {
    // SAFETY: all zeros is a `rusage`, which the call only fills.
    status("VmHWM").unwrap_or_else(|| unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage.ru_maxrss as f64 * 1024.0
    })
}

/// Lowers the peak to the resident size, and gives that. `None` where the system cannot.
pub fn reset_peak() -> Option<f64> {
    const RESET_PEAK: &str = "5";
    resident().filter(|_| fs::write("/proc/self/clear_refs", RESET_PEAK).is_ok())
}

/// The pinned memory that CUDA allocates, which the kernel does not count as locked.
pub fn driver_mappings() -> std::io::Result<usize> {
    let size = |line: &str| {
        let mut fields = line.split_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let (access, file) = (fields.next()?, fields.nth(3)?);
        let is_drivers =
            access == "rw-s" && (file == "/dev/zero" || file.starts_with("/dev/nvidia"));
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        is_drivers.then_some(end? - start?)
    };
    Ok(fs::read_to_string("/proc/self/maps")?.lines().filter_map(size).sum())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_figure_is_found_by_its_whole_name_and_given_in_bytes() {
        let figure = |name| super::figure("VmHWM:\t    2048 kB\nVmRSS:\t       3 kB\n", name);
        assert_eq!(["VmRSS", "VmHWM", "Vm"].map(figure), [Some(3072.0), Some(2097152.0), None]);
    }
}
