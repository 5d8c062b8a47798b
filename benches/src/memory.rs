//! What the benchmark programs share: the process's memory, as Linux counts it.

use std::{fs, io};

/// The figures of `/proc/self/status` at one moment.
pub struct MemoryStatus(String);

impl MemoryStatus {
    /// It fails on systems other than Linux.
    pub fn read() -> io::Result<Self> {
        fs::read_to_string("/proc/self/status").map(Self)
    }

    /// For a name such as `VmRSS`. `None` where the system does not tell it.
    pub fn bytes(&self, name: &str) -> Option<f64> {
        let line = self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
    }
}

/// Takes what the allocator keeps for reuse out of the resident size.
pub fn return_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only returns unused pages to the system, and may be called at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use super::MemoryStatus;

    #[test]
    fn a_figure_is_found_by_its_whole_name_and_given_in_bytes() {
        let status = MemoryStatus("VmHWM:\t    2048 kB\nVmRSS:\t       3 kB\n".into());
        assert_eq!(status.bytes("VmRSS"), Some(3072.0));
        assert_eq!(status.bytes("VmHWM"), Some(2097152.0));
        assert_eq!(status.bytes("Vm"), None);
    }
}
