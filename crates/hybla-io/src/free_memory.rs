//! How much memory Linux could still give this process.

use std::fs;
use std::path::Path;

/// In bytes, the least of the machine's free memory, the room left in each enclosing control group
/// and that under the process's own limits, or `None` on a system that tells none of them.
pub fn available_memory() -> Option<u64> {
    available_bytes(Path::new("/"))
}

fn available_bytes(root: &Path) -> Option<u64> {
    let machine = named_value(&read_or_empty(&root.join("proc/meminfo")), "MemAvailable:")
        .map(|kib| kib.saturating_mul(1024));
    let memberships = read_or_empty(&root.join("proc/self/cgroup"));
    let groups = memberships.lines().filter_map(|membership| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
        let files = match controllers {
            "" => &CGROUP_V2,
            _ if controllers.split(',').any(|name| name == "memory") => &CGROUP_V1,
            _ => return None,
        };
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| files.room_in(&root.join(files.mount).join(group)))
            .min()
    });
    groups.chain(machine).chain(room_under_process_limits(root)).min()
}

/// The limits are those of `ulimit -v` and `ulimit -d`.
fn room_under_process_limits(root: &Path) -> Option<u64> {
    let [limits, status] =
        ["limits", "status"].map(|name| read_or_empty(&root.join("proc/self").join(name)));
    let room = |(limit, usage)| {
        let used = named_value(&status, usage)?.saturating_mul(1024);
        Some(named_value(&limits, limit)?.saturating_sub(used))
    };
    [("Max address space", "VmSize:"), ("Max data size", "VmData:")]
        .into_iter()
        .filter_map(room)
        .min()
}

struct CgroupFiles {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The usage counts the page cache, which the kernel gives up on demand.
    cache_statistics: [&'static str; 2],
}

const CGROUP_V1: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache_statistics: ["total_active_file", "total_inactive_file"],
};

const CGROUP_V2: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    cache_statistics: ["active_file", "inactive_file"],
};

impl CgroupFiles {
    fn room_in(&self, group: &Path) -> Option<u64> {
        let number = |name| read_or_empty(&group.join(name)).trim().parse::<u64>().ok();
        let (limit, usage) = (number(self.limit)?, number(self.usage)?);
        let statistics = read_or_empty(&group.join("memory.stat"));
        let cache =
            self.cache_statistics.iter().filter_map(|name| named_value(&statistics, name)).sum();
        Some(limit.saturating_sub(usage.saturating_sub(cache)))
    }
}

fn read_or_empty(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn named_value(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMINFO: (&str, &str) = ("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   8 kB\n");

    fn available_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        available_bytes(root.path())
    }

    #[test]
    fn without_control_groups_the_machine_decides() {
        assert_eq!(available_with(&[MEMINFO]), Some(8192));
        assert_eq!(available_with(&[]), None);
    }

    #[test]
    fn the_process_limits_count_less_what_is_in_use() {
        let status = ("proc/self/status", "VmSize:\t  2 kB\nVmData:\t  1 kB\n");
        for (limits, room) in [
            ("Max data size  unlimited  unlimited\nMax address space  5000  9000  bytes", 2952),
            ("Max data size  2000  unlimited\nMax address space  5000  9000  bytes", 976),
        ] {
            assert_eq!(
                available_with(&[MEMINFO, status, ("proc/self/limits", limits)]),
                Some(room)
            );
        }
    }

    #[test]
    fn a_parent_groups_limit_applies_and_its_page_cache_counts_as_free() {
        let available = available_with(&[
            MEMINFO,
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/step/memory.current", "10\n"),
            ("sys/fs/cgroup/job/memory.max", "1000\n"),
            ("sys/fs/cgroup/job/memory.current", "900\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n"),
        ]);
        assert_eq!(available, Some(400));
    }

    #[test]
    fn a_version_1_container_finds_its_limit_at_the_mount_point() {
        let available = available_with(&[
            MEMINFO,
            ("proc/self/cgroup", "5:cpu:/other\n4:memory:/hidden/by/container\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "300\n"),
        ]);
        assert_eq!(available, Some(700));
    }
}
