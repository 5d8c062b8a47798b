//! The process's memory, as Linux counts it.

/// A figure of `/proc/self/status`, such as `VmRSS`.
pub fn status_bytes(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    line.strip_suffix("kB").unwrap().trim().parse::<u64>().unwrap() << 10
}
