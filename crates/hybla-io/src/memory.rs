//! Allocation that fails with an error instead of ending the process.
//!
//! `try_reserve` alone is not enough: Linux grants more than it has and kills the process when
//! the pages are touched. So large requests are first compared with the memory that is free.

use std::fs;
use std::path::Path;

use crate::ErrorKind;

/// Below this, asking the system would cost more than reading the file.
const SMALLEST_CHECKED_BYTES: u128 = 16 << 20;

/// An empty vector with room for `count` items.
pub(crate) fn reserve<T>(count: u64) -> Result<Vec<T>, ErrorKind> {
    ensure_available::<T>(count)?;
    let mut items = Vec::new();
    usize::try_from(count)
        .ok()
        .and_then(|count| items.try_reserve_exact(count).ok())
        .ok_or_else(|| refused::<T>(count))?;
    Ok(items)
}

/// Makes room for `additional` of the `declared` items that a header promised. Memory follows
/// the data that has really arrived, and an honest file ends with no spare capacity.
pub(crate) fn grow<T>(
    items: &mut Vec<T>,
    additional: usize,
    declared: usize,
) -> Result<(), ErrorKind> {
    if items.capacity() - items.len() >= additional {
        return Ok(());
    }
    let doubling = items.len().max(1024).min(declared - items.len());
    items.try_reserve_exact(doubling.max(additional)).map_err(|_| refused::<T>(declared as u64))
}

/// Fails if `count` items would not fit in free memory. Allocates nothing.
pub(crate) fn ensure_available<T>(count: u64) -> Result<(), ErrorKind> {
    let needed = bytes_of::<T>(count);
    if needed < SMALLEST_CHECKED_BYTES {
        return Ok(());
    }
    match available_memory() {
        available @ Some(bytes) if needed > bytes.into() => {
            Err(ErrorKind::OutOfMemory { needed, available })
        }
        _ => Ok(()),
    }
}

pub(crate) fn refused<T>(count: u64) -> ErrorKind {
    ErrorKind::OutOfMemory { needed: bytes_of::<T>(count), available: None }
}

fn bytes_of<T>(count: u64) -> u128 {
    u128::from(count) * size_of::<T>() as u128
}

/// In bytes, the least of the machine's free memory and the room left in each enclosing control
/// group, or `None` on a system that tells neither.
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
    groups.chain(machine).min()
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
    table.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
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

    #[test]
    fn growth_follows_the_data_and_stops_at_the_declared_size() {
        let mut items = Vec::<u64>::new();
        for item in 0..5000 {
            grow(&mut items, 1, 5000).unwrap();
            assert!(items.capacity() <= 2 * items.len() + 1024);
            items.push(item);
        }
        assert_eq!(items.capacity(), 5000);
    }
}
